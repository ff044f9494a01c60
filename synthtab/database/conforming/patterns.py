"""SQL's patterns as regular expressions, and texts that match one."""

import re
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from string import ascii_letters, ascii_lowercase, digits
from typing import Any

import numpy as np

_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z"}
_CLASSES |= {"lower": "a-z", "space": r"\s", "blank": " ", "xdigit": "0-9a-fA-F", "word": r"\w"}
_POOLS = (ascii_lowercase, ascii_letters + digits, "".join(map(chr, range(32, 127))))
_SPARE, _LONGEST = 6, 4096  # repeats beyond those that are needed, and in all


def of_like(pattern: str, escape: str | None) -> str:
    pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    return _whole("".join({"%": ".*", "_": "."}.get(p) or re.escape(p[-1]) for p in pieces))


def of_glob(pattern: str) -> str:
    pieces = re.findall(r"\[\^?\]?[^\]]*\]|.", pattern, re.DOTALL)
    signs = {"*": ".*", "?": "."}
    return _whole("".join(p if p[1:] else signs.get(p) or re.escape(p) for p in pieces))


def of_similar(pattern: str) -> str:
    pieces = re.findall(r"\\.|\[[^\]]*\]+|.", pattern, re.DOTALL)
    return _whole("".join({"%": ".*", "_": ".", ".": r"\."}.get(p, p) for p in pieces))


def _whole(pattern: str) -> str:
    return f"^(?s:{pattern})$"


def example(pattern: str, rng: np.random.Generator, filler: str = "") -> str:
    """It is likely to match, and no more. `filler` takes the place of the first `.*`."""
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
            count = rng.integers(min(max(fewest, most > 1), most), min(most, fewest + _SPARE) + 1)
            return "".join(spell(items) for _ in range(min(count, _LONGEST)))
        if operation in ("IN", "ANY", "NOT_LITERAL"):
            symbols = _symbols(operation, tuple(argument) if operation == "IN" else argument)
            return symbols[int(rng.random() * len(symbols))]
        return ""

    return spell(_parsed(pattern))


@lru_cache(256)
def _parsed(pattern: str) -> Any:
    plain = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], "!-/"), pattern)
    try:
        return _parser.parse(plain)
    except re.error:
        return []


@lru_cache(256)
def _symbols(operation: str, argument: Any) -> str:
    """The plainest characters that will do."""
    if operation != "IN":
        return ascii_lowercase.replace(chr(argument or 0), "")
    spans = [
        (a, a) if str(o) == "LITERAL" else a for o, a in argument if str(o) in ("LITERAL", "RANGE")
    ]
    kinds = [str(a).removeprefix("CATEGORY_") for o, a in argument if str(o) == "CATEGORY"]
    escapes = "".join(f"\\{k[4]}" if k.startswith("NOT_") else f"\\{k[0].lower()}" for k in kinds)
    ranges = "".join(f"{re.escape(chr(low))}-{re.escape(chr(high))}" for low, high in spans)
    one = re.compile(f"[{'^' * (str(argument[0][0]) == 'NEGATE')}{ranges}{escapes}]")
    found = ("".join(one.findall(pool)) for pool in _POOLS)
    return next(filter(None, found), chr(spans[0][0]) if spans else "a")
