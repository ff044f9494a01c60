"""Codes such as `CG-12520`: learning their shapes, and writing new ones that never collide."""

import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints
from synthtab.core.counter_rng import LARGEST, CounterRNG
from synthtab.core.records import stored
from synthtab.identifiers.detection.evidence import ColumnEvidence, mask
from synthtab.identifiers.generation.pools import WriteContext

_ALPHABETS = {
    "9": digits,
    "A": ascii_uppercase,
    "a": ascii_lowercase,
    "H": digits + "ABCDEF",
    "h": digits + "abcdef",
    "X": digits + ascii_uppercase,
    "x": digits + ascii_lowercase,
    "z": digits + ascii_uppercase + ascii_lowercase,
}
_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_UUID_MASK = "hhhhhhhh-hhhh-4hhh-vhhh-hhhhhhhhhhhh"
_RANDOM_UUID = {"h": _ALPHABETS["h"], "v": "89ab"}
_FREE_DIGITS = 8  # a shared prefix is kept only while this many places are left to vary
_INTEGER_BITS = (7, 8, 15, 16, 31, 32, 53, 63, 64)  # 53 is what a float holds exactly


@stored("Shape")
class Shape:
    slots: tuple[str, ...]  # the characters that each place may hold
    share: float

    @property
    def capacity(self) -> int:
        return min(math.prod(map(len, self.slots)), LARGEST)

    def spell(self, numbers: Ints, rng: CounterRNG) -> Ints:
        """Code points, [number, place]. Distinct numbers below the capacity get distinct rows."""
        left = rng.shuffle(numbers, self.capacity)
        points = np.empty((len(numbers), len(self.slots)), dtype=np.int64)
        space = 1
        for place, slot in reversed(list(enumerate(self.slots))):
            if space * len(slot) > LARGEST:
                left, space = left + rng.named(f"more {place}").below(numbers, LARGEST), 1
            left, choice = np.divmod(left, len(slot))
            points[:, place] = np.array([ord(character) for character in slot])[choice]
            space *= len(slot)
        return points


@stored("Shapes")
class Shapes:
    """Shapes that have no value in common."""

    shapes: tuple[Shape, ...]

    @property
    def capacity(self) -> int:
        return sum(shape.capacity for shape in self.shapes)

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        places = context.shuffled(numbers) - context.first
        texts = np.empty(len(numbers), dtype=object)
        start, quotas = 0, zip(self._quotas(context.first), self._quotas(context.end), strict=True)
        for index, (used, quota) in enumerate(quotas):
            shape, rng = self.shapes[index], context.rng.named(f"{index}")
            mine = (places >= start) & (places < start + quota - used)
            points = self.finish(shape.spell(places[mine] - start + used, rng))
            texts[mine] = points.astype(np.uint32).view(f"U{len(shape.slots)}").ravel()
            start += quota - used
        return texts.tolist()

    def finish(self, points: Ints) -> Ints:
        """Where a subclass puts in its check digits."""
        return points

    def precedence(self, shape: Shape) -> float:
        return shape.capacity

    def _quotas(self, size: int) -> list[int]:
        """How many values each shape supplies, which never falls as `size` grows.

        Any overflow goes to those of higher precedence, and last to those with no share, in turn.
        """
        ranks = [
            (bool(shape.share), self.precedence(shape) if shape.share else -index)
            for index, shape in enumerate(self.shapes)
        ]
        quotas, room = [0] * len(ranks), self.capacity
        shares = sum(Fraction(shape.share) for shape in self.shapes)
        for index in sorted(range(len(ranks)), key=ranks.__getitem__):
            shape, share = self.shapes[index], Fraction(self.shapes[index].share)
            fair, room = size * share // (shares or 1), room - shape.capacity
            quotas[index] = min(max(fair, size - room), shape.capacity)
            size, shares = size - quotas[index], shares - share
        return quotas


def learn_shapes(column: ColumnEvidence) -> Shapes:
    """The shapes that enough subjects share, or failing that a code of about the usual length."""
    examples = column.examples
    best: list[pd.DataFrame] = []
    for masker in _maskers(column):
        masked = examples.assign(mask=examples["value"].map(masker))
        groups = list(column.common(masked, masked["mask"]).values())
        if sum(map(len, groups)) > sum(map(len, best)):
            best = groups
        if sum(map(len, best)) >= 0.7 * len(examples):
            break
    if not best and column.share(_UUID) > 0.5:
        return Shapes((Shape(tuple(_RANDOM_UUID.get(c, c) for c in _UUID_MASK), 1.0),))
    if not best:
        width = 4 * math.ceil(np.median([len(value) for value in column.sample] or [8]) / 4)
        kinds = (kind for kind in "Hh" if set("".join(column.sample)) <= set(_ALPHABETS[kind]))
        rest = _ALPHABETS["9" if column.share(str.isdigit) > 0.5 else next(kinds, "X")]
        return Shapes((Shape((rest[1:], *[rest] * (width - 1)), 1.0),))
    parts = [part for group in best for part in _by_stem(column, group)]
    return Shapes(tuple(Shape(slots_of(part), len(part) / len(examples)) for part in parts))


def slots_of(group: pd.DataFrame) -> tuple[str, ...]:
    """What each place may hold, for values of one mask: its whole class, or what all share."""
    classes, values = group["mask"].iloc[0], group["value"].tolist()
    seen = [set(place) for place in zip(*values, strict=True)]
    slots = [_ALPHABETS.get(symbol, symbol) for symbol in classes]
    free = sum(len(characters) > 1 for characters in seen)
    for run in re.finditer(r"9+|[^\W9]+", classes) if free else ():
        places = range(*run.span())
        fixed = [p for p in places if len(seen[p]) == 1 and seen[p] <= set(slots[p])]
        if run[0][0] == "9" and len(fixed) < len(places):
            slots[places[0]] = digits if "0" in seen[places[0]] else digits[1:]
            fixed = fixed[: max(0, free + len(fixed) - _FREE_DIGITS)]
        for place in fixed:
            slots[place] = values[0][place]
    if re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", classes) and seen[19] <= set("89abAB"):
        slots[19] = slots[19][8:12] or slots[19]  # a UUID's variant
    if whole := re.fullmatch(r"-?(9+)(\.9)?", classes):
        span = slice(*whole.span(1))
        slots[span] = _within_type(slots[span], max(value[span] for value in values), classes[0])
    return tuple(slots)


def _within_type(slots: list[str], largest: str, sign: str) -> list[str]:
    """Narrow the leading digits, so that no integer outgrows the least type that held them all."""
    limits = (str(2**bits - (sign != "-")) for bits in _INTEGER_BITS)
    limit = next((n for n in limits if len(n) == len(largest) and largest <= n), None)
    if limit is None or "0" in slots[0]:
        return slots
    for place, slot in enumerate(slots):
        if lower := "".join(digit for digit in slot if digit < limit[place]):
            return [*limit[:place], lower, *slots[place + 1 :]]
    return list(limit)


def _maskers(column: ColumnEvidence) -> list[Callable[[str], str]]:
    """Ways to mask a value, finest first. In a hash, digits and letters share their places."""

    def merged(symbol: str) -> Callable[[str], str]:
        return lambda value: re.sub(r"[^\W_]", symbol, value)

    for symbol, letters in (("h", "a-f"), ("H", "A-F")):
        if column.share(rf"(?=.*[{letters}].*\d.*[{letters}])[\d{letters}:{{}}-]{{16,}}") > 0.5:
            return [merged(symbol)]
    return [mask, merged({"upper": "X", "lower": "x", "mixed": "z"}[column.case])]


def _by_stem(column: ColumnEvidence, group: pd.DataFrame) -> list[pd.DataFrame]:
    """Split by the text before the last number, where that is a short list: `CA-`, `US-`."""
    stems = group["value"].map(lambda value: re.sub(r"\d+\D*$", "", value))
    parts = list(column.common(group, stems).values())
    listed = len(parts) <= min(40, len(group) / 20) and sum(map(len, parts)) >= 0.9 * len(group)
    # Parts stay disjoint only if `slots_of` writes each stem out in full.
    is_literal = stems.map(str.isascii).all() and set(group["mask"].iloc[0]).isdisjoint("HhXxz")
    return parts if listed and is_literal else [group]
