"""Making up labels in a column's style, from nothing but the parts that enough subjects share."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from string import ascii_lowercase, ascii_uppercase, digits
from typing import TypeVar

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, count_subjects
from synthtab.identifiers.detection.evidence import mask

SAMPLE = 50_000  # rows
TRIES = 20  # for one label, in each way of making it
ROOM = 20  # possible codes for each real one, so that leaving out the real ones does not show them
LONGEST_STEM = 24
FEWEST_NAMES = 12
NAMES = (
    *("Alderon", "Belmar", "Corvale", "Dunley", "Elmora", "Farwick", "Galden", "Halbrook"),
    *("Iverton", "Kelsard", "Lorimer", "Marden", "Norvell", "Ostrand", "Penfold", "Selwin"),
)
ALPHABETS = {"9": digits, "A": ascii_uppercase, "a": ascii_lowercase}
EVERY_GROUP = -1

T = TypeVar("T")
Stem = tuple[str, str]
"""How a code begins, and the mask of the rest."""


@dataclass
class _Tally:
    """Of one way to make labels. Were nearly all of them made, the gaps would be the rare ones."""

    new: int = 0
    repeats: int = 0
    has_met_rare: bool = False

    @property
    def is_spent(self) -> bool:
        return self.has_met_rare and self.repeats > 2 + self.new / 4


class Style:
    """`groups` has each row's siblings, such as its state. It adds to the `taken` labels."""

    def __init__(
        self,
        cells: Cells,
        groups: Ints,
        subjects: Ints,
        least: int,
        rng: np.random.Generator,
        taken: set[str] | None = None,
    ) -> None:
        rows = rng.permutation(np.flatnonzero(cells.labels.codes >= 0))[:SAMPLE]
        # Each row counts once in its own group, and once in the whole column.
        owners = np.append(groups[rows], np.full(len(rows), EVERY_GROUP))
        pairs = pd.MultiIndex.from_arrays([owners, np.tile(np.asarray(cells.labels[rows]), 2)])
        self._of_rows, distinct = pairs.factorize()
        self._pairs: list[tuple[int, str]] = distinct.tolist()
        self._subjects, self._least = subjects[np.tile(rows, 2)], least
        self._labels = [label for group, label in self._pairs if group == EVERY_GROUP]
        self._longest = max(map(len, self._labels))
        self._taken, self._rng = set() if taken is None else taken, rng
        self._taken.update(map(_folded, cells.labels.categories))
        self._rare = set(map(_folded, cells.labels.categories)) - set(map(_folded, self._common))
        self._tallies = defaultdict[object, _Tally](_Tally)

    def invent(self, group: int) -> str:
        ways = [(make, own) for make in self._makers for own in (group, EVERY_GROUP)]
        for attempt in count():
            make, own = ways[min(attempt // TRIES, len(ways) - 1)]
            tally = self._tallies[make, EVERY_GROUP if make == self._name else own]
            if tally.is_spent and attempt < TRIES * len(ways):
                continue
            label = make(own)
            if make != self._code and len(label) > self._longest:
                label = label[: self._longest * (attempt >= TRIES)].strip()
            if attempt >= TRIES * len(ways):
                label += str(self._rng.integers(10 ** (attempt // TRIES - len(ways) + 1)))
            if label and _folded(label) not in self._taken:
                break
            tally.repeats += bool(label)
            tally.has_met_rare |= bool(label) and _folded(label) in self._rare
        tally.new += attempt < TRIES * len(ways)
        self._taken.add(_folded(label))
        return label

    @cached_property
    def _makers(self) -> list[Callable[[int], str]]:
        if np.median([len(label.split()) for label in self._labels]) >= 3:
            return [self._phrase, self._name]
        are_codes = [re.search(r"\d|^[A-Z]{1,4}$", label) is not None for label in self._labels]
        return [self._code if np.mean(are_codes) > 0.5 else self._name]

    def _code(self, group: int) -> str:
        if group not in self._stems and group != EVERY_GROUP:
            return ""
        start, rest = self._any(self._stems.get(group) or [("", "999999")])
        end = "".join(self._any(ALPHABETS.get(place, place)) for place in rest)
        return "" if end.startswith("0") and not start else start + end

    def _phrase(self, group: int) -> str:
        first, middle, last = (self._words.get((group, place), []) for place in range(3))
        if not middle + last:
            return ""
        words = [self._any(first) if first else self._name(group)]
        words += [self._any(middle) for _ in range(self._rng.integers(1, 4) * bool(middle))]
        return " ".join(dict.fromkeys([*words, self._any(last or middle)]))

    def _name(self, group: int) -> str:
        """The start of one common label, and the end of another."""
        first, second = self._any(self._names), self._any(self._names)
        if first.split()[1:] and second.split()[1:]:
            return f"{first.split()[0]} {second.split(maxsplit=1)[-1]}"
        return self._halves(first)[0].rstrip() + self._halves(second)[1]

    def _halves(self, name: str) -> tuple[str, str]:
        """Cut between a consonant and a vowel, if it has those."""
        cuts = [found.end() for found in re.finditer(r"(?i)(?<=\w\w)[^\Waeiou](?=[aeiou]\w)", name)]
        cut = self._any(cuts or [(len(name) + 1) // 2])
        return name[:cut], name[cut:]

    @cached_property
    def _common(self) -> list[str]:
        holders = count_subjects(self._of_rows, self._subjects, len(self._pairs))
        common = (
            pair for pair, held in zip(self._pairs, holders, strict=True) if held >= self._least
        )
        return [label for group, label in common if group == EVERY_GROUP]

    @cached_property
    def _names(self) -> list[str]:
        if len(self._common) >= FEWEST_NAMES:
            return self._common
        cases = str.title, str.lower, str.upper
        case = max(cases, key=lambda case: sum(case(label) == label for label in self._labels))
        return list(map(case, NAMES))

    @cached_property
    def _stems(self) -> dict[int, list[Stem]]:
        """For each label, the longest start that is common in its group and leaves room."""
        found: dict[int, Stem] = {}
        masks = [mask(label) for _, label in self._pairs]
        for cut in range(min(self._longest, LONGEST_STEM) + 1):
            stems = [
                (group, label[:cut], shape[cut:])
                for (group, label), shape in zip(self._pairs, masks, strict=True)
            ]
            codes, distinct = pd.factorize(pd.Series(stems))
            holders = count_subjects(codes[self._of_rows], self._subjects, len(distinct))
            room = np.array([_room(rest) for _, _, rest in distinct])
            is_safe = (holders >= self._least) & (room >= ROOM * np.bincount(codes))
            found |= {place: stems[place][1:] for place in np.flatnonzero(is_safe[codes]).tolist()}
            if not cut:  # where codes are crowded, new ones are longer
                crowded = np.flatnonzero((holders >= self._least)[codes] & ~is_safe[codes])
                found |= {place: ("", f"{masks[place]}9") for place in crowded.tolist()}
        by_group = defaultdict(list)
        for place, stem in found.items():
            by_group[self._pairs[place][0]].append(stem)
        return dict(by_group)

    @cached_property
    def _words(self) -> dict[tuple[int, int], list[str]]:
        """The common words of each group that come first, in the middle and last in a label."""
        placed = [
            [
                (group, bool(place) + (0 < place == len(words) - 1), word.strip(","))
                for place, word in enumerate(words)
            ]
            for group, words in ((group, label.split()) for group, label in self._pairs)
        ]
        each = pd.Series(placed).take(self._of_rows).reset_index(drop=True).explode().dropna()
        codes, distinct = pd.factorize(each)
        holders = count_subjects(codes, self._subjects[each.index], len(distinct))
        found = defaultdict(list)
        for group, place, word in distinct[holders >= self._least]:
            if re.fullmatch(r"[^\W\d_][\w'-]+", word):
                found[group, place].append(word)
        return dict(found)

    def _any(self, choices: Sequence[T]) -> T:
        return choices[int(self._rng.integers(len(choices)))]


def _room(shape: str) -> float:
    """How many codes have this mask, or else very many."""
    return 10.0 ** min(shape.count("9"), 20) * 26.0 ** min(shape.lower().count("a"), 20)


def _folded(label: str) -> str:
    """Labels that differ only in case, spaces or signs count as the same."""
    return re.sub(r"[\W_]+", "", label).casefold()
