"""Which columns determine each other, and which describe the same person."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints
from synthtab.identifiers.detection import names
from synthtab.identifiers.detection.evidence import ColumnEvidence, subsample
from synthtab.identifiers.detection.headers import fold

NAME_PARTS = ("first_name", "middle_name", "last_name")
NAME_KINDS = ("name", *NAME_PARTS)
PERSON_PARTS = (*NAME_KINDS, "email", "username")
NAME_HALVES = {"first_name", "last_name"}
_WORD = r"[^\W\d_]{3,}|[\u3040-\ud7af]+"
_PART_WORDS = re.compile(
    rf"\b({names.USERNAME_HEADER}|{names.MIDDLE_HEADER}|{names.FIRST_HEADER}|{names.LAST_HEADER}"
    rf"|{names.NAME_HEADER}|first|middle|mi|last|full|e ?mail|address)\b"
)


def same_people(columns: Mapping[str, ColumnEvidence], kinds: Mapping[str, str]) -> list[list[str]]:
    """Name and e-mail columns, grouped by whom they describe, the best filled first."""
    groups: list[list[str]] = []
    for kind in PERSON_PARTS:
        for name in (name for name in columns if kinds[name] == kind):
            pairs = [[_affinity(columns[name], columns[n], kinds) for n in g] for g in groups]
            scores = [0 if min(each) < 0 else max(each) for each in pairs]
            if any(scores):
                groups[scores.index(max(scores))].append(name)
            else:
                groups.append([name])
    return [sorted(group, key=lambda name: -columns[name].filled) for group in groups]


def joint_codes(columns: list[ColumnEvidence]) -> Ints:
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
    pairs = len(pd.unique(leader * count_codes(follower) + follower))
    return len(leader) - pairs >= 0.9 * recurrences


def one_to_one(key: ColumnEvidence, person: ColumnEvidence) -> bool:
    """Whether the key determines the other column, and both have about as many values."""
    alike = 0.8 * person.distinct <= key.distinct <= 1.25 * person.distinct
    return alike and determines(key.codes, person.codes)


def goes_with(key: ColumnEvidence, other: ColumnEvidence) -> bool:
    """Whether `other` changes within a value of `key` far less often than it would by chance."""
    rows = subsample(np.flatnonzero((key.codes >= 0) & (other.codes >= 0)), 100_000)
    keys, values = key.codes[rows], other.codes[rows]
    changes, by_chance = (
        len(pd.unique(keys * other.distinct + assigned)) - len(pd.unique(keys))
        for assigned in (values, np.random.default_rng(0).permutation(values))
    )
    return by_chance >= 8 and changes <= 0.2 * by_chance


def _affinity(one: ColumnEvidence, other: ColumnEvidence, kinds: Mapping[str, str]) -> int:
    """A score for two columns describing the same person; -1 where they cannot."""
    rows = subsample(np.flatnonzero((one.codes >= 0) & (other.codes >= 0)), 200)
    pairs = list(zip(one.texts.iloc[rows], other.texts.iloc[rows], strict=True))
    both = {kinds[one.name], kinds[other.name]}
    # Relatives share a surname, so two columns of one kind must agree in every word.
    enough = all if len(both) == 1 else any
    matching = sum(enough(_shared_words(a, b)) or enough(_shared_words(b, a)) for a, b in pairs)
    alike = matching > (0.7 if len(both) == 1 else 0.3) * len(rows)
    if not alike and (len(both) == 1 or ("name" in both and both & NAME_HALVES)):
        return -1
    for whole, part in ((one, other), (other, one)):
        recurs = kinds[whole.name] not in NAME_PARTS and whole.uniqueness < 0.5
        if recurs and not alike and not determines(whole.codes, part.codes):
            return -1
    whose = [_PART_WORDS.sub("", column.header).split() for column in (one, other)]
    unclaimed = not all(whose) and "staff" not in (one.topic, other.topic)
    return 4 * (whose[0] == whose[1]) + 2 * alike + unclaimed


def _shared_words(value: str, other: str) -> list[bool]:
    """For each word of a name, or of an address's local part, whether the other value has it."""
    words = re.findall(_WORD, " ".join(names.name_words(value.lstrip("@").split("@")[0])))
    return [word in fold(other) for word in words] or [False]


def count_codes(codes: Ints) -> int:
    return int(codes.max(initial=-1)) + 1
