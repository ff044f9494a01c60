"""Finding the shape of some cells. It has no key, form or length that few subjects have."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count, takewhile
from typing import Any, Literal

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, count_subjects, headcount
from synthtab.identifiers.detection.details import DETAILS, holds_details
from synthtab.identifiers.detection.detect import DETECTORS
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.schema import scalars
from synthtab.schema.documents.shapes import (
    Items,
    Node,
    Part,
    Record,
    Scalar,
    by_form,
    entries_of,
    sort_key,
)
from synthtab.schema.documents.syntax import ABSENT, SCALARS

DEEPEST = 8
MOST_PLACES = 24
MOST_FIELDS = 200
_ROOMY = 60  # fields, beyond which lists get fewer places
_SELDOM = 0.05  # of the lists that have any item: fewer do not earn a place
_NEARLY_ALL = 0.99
_LAYOUTS_READ = 200
_LISTS_READ = 5000
_PERSONAL = tuple(name for name in DETAILS if name != "runs of digits")


class ShapeSearch:
    """`people` has each row's, in one or more ways. No field gets a name that is `taken`."""

    def __init__(self, people: Ints, min_count: int, taken: Iterable[str]) -> None:
        self._people, self._min_count, self._taken = people, min_count, set(taken)
        self.left_out = 0  # members, for their keys or their depth

    def node(self, path: str, rows: Ints, values: Sequence[Any], depth: int = 0) -> Node:
        found = list(by_form(rows, values))
        common = [each for each in found if self._is_common(each[1])]
        if not common:
            return Node(((next((f for f, _, _ in found if f != "absent"), "absent"), None),))
        field = self._named(f"{path}:type") if len(common) > 1 else None
        forms = ((form, self._part(path, form, own, alike, depth)) for form, own, alike in common)
        return Node(tuple(forms), field)

    def _part(self, path: str, form: str, rows: Ints, values: list[Any], depth: int) -> Part | None:
        if form in SCALARS:
            word = "numeric" if form == "number" else form  # a header ending in number is a key's
            return Scalar(form, self._named(f"{path}:{word}" if path in self._taken else path))
        if form not in ("object", "list"):
            return None
        if depth == DEEPEST:
            self.left_out += sum(map(len, values))
            return None
        if form == "list":
            return self._items(path, rows, values, values, depth)
        if (keys := self._keys(rows, values)) is None:
            entries, keyed = list(map(entries_of, values)), list(map(list, values))
            return replace(self._items(path, rows, entries, keyed, depth), is_map=True, is_set=True)
        members = (
            (key, self.node(f"{path}.{key}", rows, [v.get(key, ABSENT) for v in values], depth + 1))
            for key in keys
        )
        return Record(tuple(members))

    def _keys(self, rows: Ints, objects: list[dict[str, Any]]) -> list[str] | None:
        """Those that name fields, in their usual order. None if the keys are data, such as ids."""
        held = pd.Series([scalars.to_text(key) for each in objects for key in each], dtype=object)
        holders = self._people[np.repeat(rows, list(map(len, objects)))]
        codes, keys = pd.factorize(held)
        uses, filled = np.bincount(codes), sum(map(bool, objects))
        is_common = count_subjects(codes, holders, len(keys)) >= self._min_count
        plain = [at for at in np.flatnonzero(is_common) if _is_plain(keys[at], uses[at] / filled)]
        if uses[plain].sum() < len(held) / 2:
            return None
        if len(held) < len(keys) * filled / 2:  # most objects lack most keys
            evidence = ColumnEvidence("", held, "category", self._min_count, holders)
            if len(plain) > MOST_FIELDS or any(detect(evidence) for detect in DETECTORS.values()):
                return None
        plain = sorted(plain, key=lambda at: -uses[at])[:MOST_FIELDS]
        self.left_out += len(held) - uses[plain].sum()
        return _in_order(list(keys[plain]), objects)

    def _items(
        self, path: str, rows: Ints, lists: list[Any], compared: list[Any], depth: int
    ) -> Items:
        """`compared` has what may be sorted, or may never repeat: the items, or a map's keys."""
        lengths, places = np.fromiter(map(len, lists), int), list[Node]()
        is_fixed = lengths.min() == lengths.max()
        length = int(lengths[0]) if is_fixed else self._named(f"{path}:length")
        for at in range(MOST_PLACES):
            long = np.flatnonzero(lengths > at)
            if not self._is_common(rows[long]) or len(long) < _SELDOM * np.count_nonzero(lengths):
                break
            items = [lists[which][at] for which in long.tolist()]
            places.append(self.node(f"{path}[{at + 1}]", rows[long], items, depth + 1))
        several = np.flatnonzero(lengths > 1)
        if not self._is_common(rows[several]):
            return Items(length, tuple(places))
        sample = [compared[which] for which in several[:: len(several) // _LISTS_READ + 1]]
        is_set = _nearly_all(len(set(map(repr, items))) == len(items) for items in sample)
        return Items(
            length, tuple(places), False, is_set, _order(sample), all(map(_is_grid, sample))
        )

    def _is_common(self, rows: Ints) -> bool:
        return len(rows) >= self._min_count and headcount(self._people[rows]) >= self._min_count

    def _named(self, wanted: str) -> str:
        names = (f"{wanted}.{repeat}" if repeat else wanted for repeat in count())
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name


def _is_plain(key: str, share: float) -> bool:
    """A key that points to someone is data, however many have it. So is a seldom one of digits."""
    return not holds_details(key, _PERSONAL) and (share > 0.5 or not re.search(r"\d{3}", key))


def _in_order(keys: list[str], objects: list[dict[str, Any]]) -> list[str]:
    """Next comes the key that least often follows one of those that are left."""
    left, ordered, follows = dict.fromkeys(keys), [], defaultdict[str, Counter[str]](Counter)
    for layout, uses in Counter(map(tuple, objects)).most_common(_LAYOUTS_READ):
        for first, second in combinations([key for key in layout if key in left], 2):
            follows[second][first] += uses
    while left:
        ordered.append(min(left, key=lambda key: follows[key].total()))
        del left[ordered[-1]]
        for key in left:
            del follows[key][ordered[-1]]
    return ordered


def _order(lists: list[Any]) -> Literal["rising", "falling"] | None:
    if any(isinstance(item, dict | list) for items in lists for item in items):
        return None
    if _nearly_all(items == sorted(items, key=sort_key) for items in lists):
        return "rising"
    is_falling = _nearly_all(each == sorted(each, key=sort_key, reverse=True) for each in lists)
    return "falling" if is_falling else None


def _is_grid(items: list[Any]) -> bool:
    return all(isinstance(item, list) and len(item) == len(items[0]) for item in items)


def _nearly_all(truths: Iterable[bool]) -> bool:
    return bool(np.mean(list(truths)) >= _NEARLY_ALL)


def bounded(
    shape: Node, learned: Collection[str] = (), thin: Collection[str] = ()
) -> tuple[Node, bool]:
    """Within the limit on fields, and whether that cost any keys. Lists give way first.

    A field that is `learned` needs no other to say when it is missing. A list's places end
    where one has a field that is too `thin` to learn.
    """
    limits = [(places, MOST_FIELDS, _ROOMY) for places in (MOST_PLACES, 12, 8, 6, 4)]
    limits += [(places, MOST_FIELDS, MOST_FIELDS) for places in (3, 2)]
    limits += [(1, keys, MOST_FIELDS) for keys in range(MOST_FIELDS, -1, -1)]
    for places, keys, most in limits:
        if len(list(_Pruning(places, keys).node(shape).fields())) <= most:
            break
    return _Pruning(places, keys, learned, thin).node(shape), keys < MOST_FIELDS


@dataclass(frozen=True)
class _Pruning:
    places: int
    keys: int
    learned: Collection[str] = ()
    thin: Collection[str] = ()

    def node(self, node: Node) -> Node:
        is_told = (scalar := node.optional_scalar) and scalar.field in self.learned
        forms = tuple((form, self._part(part)) for form, part in node.forms)
        return Node(forms, None if is_told else node.field)

    def _part(self, part: Part | None) -> Part | None:
        if isinstance(part, Record):
            return Record(tuple((key, self.node(n)) for key, n in part.members[: self.keys]))
        if isinstance(part, Items):
            places = list(map(self.node, part.places[: self.places]))
            return replace(part, places=(*places[:1], *takewhile(self._is_full, places[1:])))
        return part

    def _is_full(self, place: Node) -> bool:
        return not any(name in self.thin for name, _ in place.fields())
