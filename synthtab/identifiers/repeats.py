"""How a column's values recur, go blank, and go with those of other identifiers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.cells import Ints
from synthtab.identifiers import names
from synthtab.identifiers.evidence import Evidence, pooled, spread
from synthtab.identifiers.headers import plain

_PERSON_KINDS = ("name", "first_name", "last_name", "email", "username")
_HALVES = {"first_name", "last_name"}
_WORD = r"[^\W\d_]{3,}|[\u3040-\ud7af]+"
_PART_WORDS = re.compile(
    rf"\b({names.USERNAME_HEADER}|{names.FIRST_HEADER}|{names.LAST_HEADER}|{names.NAME_HEADER}"
    r"|first|last|full|e ?mail|address)\b"
)


@dataclass(frozen=True)
class Repeats:
    """Each value covers some units: rows, or the values of the column that this one follows.

    An order covers a few rows, a customer a few orders, and a name one customer.
    """

    follows: str | None
    same_person: bool  # it is another part of the person in the column that it follows
    sizes: tuple[tuple[float, float], ...]  # (units, share of values); empty for one unit each
    blanks: dict[str, float]  # each way to write a blank, with its share
    alone: float  # how often it is filled where the column that it follows is blank


def learn_repeats(
    columns: Mapping[str, Evidence], kinds: Mapping[str, str], subject: str | None
) -> dict[str, Repeats]:
    codes = {name: column.codes for name, column in columns.items()}
    repeats = {}
    for lead, *others in same_people(columns, kinds):
        codes[lead] = joint_codes([columns[name] for name in (lead, *others)])
        for name in others:
            repeats[name] = _repeats(columns[name], codes.pop(name), lead, codes[lead], True)
    # A column can follow only an earlier one. Keys lead, for one customer has one name even
    # where a few were misspelt.
    slack = {name: 1.1 if kinds[name] == "key" else 1 for name in codes}
    order = sorted(codes, key=lambda n: (-_count(codes[n]) * slack[n], n != subject))
    leaders: list[str] = []
    for name in order:
        follows = next((n for n in reversed(leaders) if determines(codes[n], codes[name])), None)
        units = np.arange(len(codes[name])) if follows is None else codes[follows]
        repeats[name] = _repeats(columns[name], codes[name], follows, units, False)
        if kinds[name] != "text" and (follows is None or repeats[name].sizes):
            leaders.append(name)
    return repeats


def same_people(columns: Mapping[str, Evidence], kinds: Mapping[str, str]) -> list[list[str]]:
    """Name and e-mail columns, grouped by whom they describe, the best filled first."""
    groups: list[list[str]] = []
    for kind in _PERSON_KINDS:
        for name in (name for name in columns if kinds[name] == kind):
            ties = [[_tie(columns[name], columns[other], kinds) for other in g] for g in groups]
            scores = [0 if min(tie) < 0 else max(tie) for tie in ties]
            if any(scores):
                groups[scores.index(max(scores))].append(name)
            else:
                groups.append([name])
    return [sorted(group, key=lambda name: -columns[name].filled) for group in groups]


def joint_codes(columns: list[Evidence]) -> Ints:
    """A code for each combination of values, blank where the first column is."""
    codes = columns[0].codes.copy()
    filled = codes >= 0
    for column in columns[1:]:
        codes[filled] = pd.factorize((codes * (column.distinct + 1) + column.codes + 1)[filled])[0]
    return codes


def determines(leader: Ints, follower: Ints) -> bool:
    """Whether rows that share a value of `leader` nearly always share one of `follower`."""
    both = (leader >= 0) & (follower >= 0)
    leader, follower = leader[both], follower[both]
    recurrences = len(leader) - len(pd.unique(leader))
    if recurrences < max(2, 0.01 * len(leader)):
        return False
    pairs = len(pd.unique(leader * _count(follower) + follower))
    return len(leader) - pairs >= 0.9 * recurrences


def twins(key: Evidence, person: Evidence) -> bool:
    """Whether the two tell apart about the same people."""
    alike = 0.8 * person.distinct <= key.distinct <= 1.25 * person.distinct
    return alike and determines(key.codes, person.codes)


def goes_with(key: Evidence, other: Evidence) -> bool:
    """Whether `other` changes within a value of `key` far less often than it would by chance."""
    rows = spread(np.flatnonzero((key.codes >= 0) & (other.codes >= 0)), 100_000)
    keys, values = key.codes[rows], other.codes[rows]
    changes, by_chance = (
        len(pd.unique(keys * other.distinct + dealt)) - len(pd.unique(keys))
        for dealt in (values, np.random.default_rng(0).permutation(values))
    )
    return by_chance >= 8 and changes <= 0.2 * by_chance


def _tie(one: Evidence, other: Evidence, kinds: Mapping[str, str]) -> int:
    """How surely two columns describe one person; -1 where they cannot."""
    rows = spread(np.flatnonzero((one.codes >= 0) & (other.codes >= 0)), 200)
    pairs = list(zip(one.texts.iloc[rows], other.texts.iloc[rows], strict=True))
    both = {kinds[one.name], kinds[other.name]}
    # Relatives share a surname, so two columns of one kind must agree in every word.
    enough = all if len(both) == 1 else any
    echoes = sum(enough(_echoes(a, b)) or enough(_echoes(b, a)) for a, b in pairs)
    echoed = echoes > (0.7 if len(both) == 1 else 0.3) * len(rows)
    if not echoed and (len(both) == 1 or ("name" in both and both & _HALVES)):
        return -1
    for whole, part in ((one, other), (other, one)):
        recurs = kinds[whole.name] not in _HALVES and whole.variety < 0.5
        if recurs and not echoed and not determines(whole.codes, part.codes):
            return -1
    whose = [_PART_WORDS.sub("", column.header).split() for column in (one, other)]
    unclaimed = not all(whose) and "staff" not in (one.topic, other.topic)
    return 4 * (whose[0] == whose[1]) + 2 * echoed + unclaimed


def _echoes(value: str, other: str) -> list[bool]:
    """For each word of a name, or of an address's local part, whether the other value has it."""
    words = re.findall(_WORD, " ".join(names.name_words(value.lstrip("@").split("@")[0])))
    return [word in plain(other) for word in words] or [False]


def _repeats(
    column: Evidence, codes: Ints, follows: str | None, units: Ints, same_person: bool
) -> Repeats:
    led, filled = units >= 0, codes >= 0
    sizes = np.zeros(0, dtype=np.int64)
    if not same_person:
        one_per_unit = ~pd.Series(units[led & filled]).duplicated().to_numpy()
        sizes = np.bincount(codes[led & filled][one_per_unit])
    sizes = sizes[sizes > 0]
    # Namesakes among customers are chance, and need no copying.
    one_each = not len(sizes) or sizes.mean() <= (1.05 if follows else 1)
    return Repeats(
        follows=follows,
        same_person=same_person,
        sizes=() if one_each else pooled(sizes, column.min_count),
        blanks=_blanks(column.texts[led & ~filled], int(led.sum()), column.min_count),
        alone=0.0 if led.all() else float(filled[~led].mean()),
    )


def _blanks(texts: pd.Series, rows: int, min_count: int) -> dict[str, float]:
    shares: dict[str, float] = {}
    for text, count in sorted(texts.value_counts().items()):
        spelling = text if count >= min_count else ""
        shares[spelling] = shares.get(spelling, 0.0) + count / rows
    return shares


def _count(codes: Ints) -> int:
    return int(codes.max(initial=-1)) + 1
