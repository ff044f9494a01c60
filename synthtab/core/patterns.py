"""Texts that match a regular expression."""

import re
from collections.abc import Iterable
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from string import ascii_letters, ascii_lowercase, digits
from typing import Any

import numpy as np

_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z"}
_CLASSES |= {"lower": "a-z", "space": r"\s", "blank": " ", "xdigit": "0-9a-fA-F", "word": r"\w"}
_POOLS = (ascii_lowercase, ascii_letters + digits, "".join(map(chr, range(32, 127))))
_SPARE, _LONGEST = 6, 4096  # repeats beyond those that are needed, and in all


def flaw_of(pattern: str) -> str | None:
    """Why an `example` might not match, or might be too long to write."""

    def longest(items: Any) -> int:
        return sum(one(str(operation), argument) for operation, argument in items)

    def one(operation: str, argument: Any) -> int:
        if operation == "SUBPATTERN":
            return longest(argument[-1])
        if operation == "BRANCH":
            return max(map(longest, argument[1]))
        if operation in ("MAX_REPEAT", "MIN_REPEAT"):
            return _most_repeats(*argument[:2], plain=False) * max(longest(argument[2]), 1)
        if operation == "AT" and "BOUNDARY" not in str(argument):
            return 0
        if operation in ("LITERAL", "IN", "ANY", "NOT_LITERAL"):
            return 1
        raise ValueError("it may hold only characters, classes, groups, | and repeats")

    try:
        length = longest(_parser.parse(_without_posix(pattern)))
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        return str(error)
    return None if 0 < length <= _LONGEST else f"its texts must have 1 to {_LONGEST:,} characters"


def example(pattern: str, rng: np.random.Generator, filler: str = "", *, plain: bool = True) -> str:
    """It is likely to match, and no more. `filler` takes the place of the first `.*`.

    A `plain` one is short, and has small letters where they will do.
    """
    fillers = [filler] if filler else []

    def spell(items: Any) -> str:
        return "".join(one(str(operation), argument) for operation, argument in items)[:_LONGEST]

    def one(operation: str, argument: Any) -> str:
        if operation == "LITERAL":
            return chr(argument)
        if operation == "SUBPATTERN":
            return spell(argument[-1])
        if operation == "BRANCH":
            return spell(argument[1][rng.integers(len(argument[1]))])
        if operation.endswith("_REPEAT"):
            fewest, most, items = argument
            if fillers and most > _LONGEST and [str(item[0]) for item in items] == ["ANY"]:
                return fillers.pop()
            least = min(max(fewest, most > 1 and plain), most)
            count = rng.integers(least, _most_repeats(fewest, most, plain=plain) + 1)
            return "".join(spell(items) for _ in range(min(count, _LONGEST)))
        if operation in ("IN", "ANY", "NOT_LITERAL"):
            members = tuple(argument) if operation == "IN" else argument
            symbols = _symbols(operation, members, plain)
            return symbols[int(rng.random() * len(symbols))]
        return ""

    return spell(_parsed(pattern))


def _most_repeats(fewest: int, most: int, *, plain: bool) -> int:
    return min(most, fewest + _SPARE) if plain or most == _parser.MAXREPEAT else most


def _without_posix(pattern: str) -> str:
    return re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], "!-/"), pattern)


@lru_cache(256)
def _parsed(pattern: str) -> Any:
    try:
        return _parser.parse(_without_posix(pattern))
    except re.error:
        return []


@lru_cache(256)
def _symbols(operation: str, argument: Any, plain: bool) -> str:
    """The plainest characters that will do, or else all that a class lists."""
    if operation != "IN":
        return ascii_lowercase.replace(chr(argument or 0), "")
    spans = [
        (a, a) if str(o) == "LITERAL" else a for o, a in argument if str(o) in ("LITERAL", "RANGE")
    ]
    kinds = [str(a).removeprefix("CATEGORY_") for o, a in argument if str(o) == "CATEGORY"]
    escapes = "".join(f"\\{k[4]}" if k.startswith("NOT_") else f"\\{k[0].lower()}" for k in kinds)
    ranges = "".join(f"{re.escape(chr(low))}-{re.escape(chr(high))}" for low, high in spans)
    one = re.compile(f"[{'^' * (str(argument[0][0]) == 'NEGATE')}{ranges}{escapes}]")
    pools: Iterable[str] = _POOLS
    if not plain:
        listed = {chr(n) for low, high in spans for n in range(low, high + 1)}
        pools = "".join(sorted(filter(str.isprintable, listed.union(_POOLS[1])))), _POOLS[2]
    found = ("".join(one.findall(pool)) for pool in pools)
    return next(filter(None, found), chr(spans[0][0]) if spans else "a")
