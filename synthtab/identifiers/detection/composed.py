"""Full names that are made of other columns of their row, however unfamiliar the names are."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from synthtab.identifiers.detection.evidence import ColumnEvidence, subsample
from synthtab.identifiers.detection.links import NAME_KINDS, NAME_PARTS
from synthtab.identifiers.detection.names import TITLE, spelt_as_names

_SPACED_LETTER = re.compile(r"[^\W\d\u3040-\ud7af]")
_ROWS = 60
_MOSTLY = 0.8
_MANY = 10  # different values: fewer are titles or suffixes


def find_composed_names(
    columns: Mapping[str, ColumnEvidence], kinds: Mapping[str, str], declared: Collection[str]
) -> dict[str, tuple[str, str]]:
    """The kind and the reason for each whole and its parts. One of them is a name already."""
    if set(kinds.values()).isdisjoint(NAME_KINDS):
        return {}
    wordy = [c for c in columns.values() if _may_be_name(c, kinds.get(c.name))]
    found = {}
    for whole in wordy:
        parts = _parts_of(whole, [c for c in wordy if kinds.get(c.name) != "name"])
        if len(parts) < 2 or not any(kinds.get(n) in NAME_KINDS for n in (whole.name, *parts)):
            continue
        found[whole.name] = "name", f"it is made of {' and '.join(map(repr, parts))}"
        for name, kind in _roles(parts, kinds).items():
            found[name] = kind, f"it is a part of the names in {whole.name!r}"
    return {
        n: match for n, match in found.items() if n not in declared and match[0] != kinds.get(n)
    }


def around(name: str, part: str) -> tuple[str, str] | None:
    """What stands before and after a part, which is whole words unless its script has no spaces."""
    folded, part, start = name.lower(), part.lower(), -1
    while part and len(folded) == len(name) and (start := folded.find(part, start + 1)) >= 0:
        before, after = name[:start], name[start + len(part) :]
        if not _SPACED_LETTER.search(before[-1:] + after[:1]):
            return before, after
    return None


def _may_be_name(column: ColumnEvidence, kind: str | None) -> bool:
    if kind in NAME_KINDS or kind not in (None, "text"):
        return kind in NAME_KINDS
    is_free = column.measure == "category" and column.topic not in ("thing", "quantity")
    return is_free and column.distinct >= _MANY and spelt_as_names(column)


def _parts_of(whole: ColumnEvidence, others: list[ColumnEvidence]) -> list[str]:
    """Given names first. There are none unless together they leave little of the whole."""
    rows = subsample(np.flatnonzero(whole.codes >= 0), _ROWS)
    names = [TITLE.sub("", name) for name in whole.texts.iloc[rows]]
    places = {}
    for other in (other for other in others if other is not whole):
        cells = other.texts.iloc[rows].tolist()
        found = [rest for rest in map(around, names, cells) if rest and any(rest)]
        if len(found) >= max(3, _MOSTLY * sum(map(bool, cells))):
            places[other.name] = np.mean([_place(*rest) for rest in found]).item()
    parts = [other.texts.iloc[rows].tolist() for other in others if other.name in places]
    left = [_words_left(name, cells) for name, *cells in zip(names, *parts, strict=True)]
    return sorted(places, key=places.__getitem__) if left and np.mean(left) < 1.2 else []


def _place(before: str, after: str) -> float:
    """How far along the name a part is. What stands before a comma comes last."""
    return len(before) / len(before + after) + ("," in after)


def _words_left(name: str, parts: list[str]) -> int:
    for part in parts:
        name = " ".join(around(name, part) or [name])
    return len(re.findall(r"[^\W\d]{2,}", name))


def _roles(parts: list[str], kinds: Mapping[str, str]) -> dict[str, str]:
    """Each part keeps its kind if no earlier one has it. The others take what is left, in order."""
    roles, seen = {}, Counter[str | None]()
    for name in parts:
        seen[kind := kinds.get(name)] += 1
        if kind in NAME_PARTS and (seen[kind] == 1 or kind == "last_name"):
            roles[name] = str(kind)
    free = [kind for kind in NAME_PARTS if kind not in roles.values()]
    rest = [name for name in parts if name not in roles]
    if len(rest) < len(free) and "middle_name" in free:
        free.remove("middle_name")
    return roles | dict(zip(rest, free, strict=False))
