"""Finding the subject, the column that says whose row it is, and numbering the people."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, count_subjects
from synthtab.identifiers.detection import links
from synthtab.identifiers.detection.evidence import ColumnEvidence, codes_of
from synthtab.identifiers.detection.headers import header_words, topic_of
from synthtab.identifiers.detection.keys import KEY_HEADER
from synthtab.identifiers.detection.links import NAME_HALVES, NAME_KINDS, determines, one_to_one

PERSONAL_KINDS = ("national_id", "email", "username", "name", "phone", "iban", "card")
_SHARED_KINDS = ("last_name", "address", "ip", "first_name")  # strangers may have one in common
_ENOUGH = 4  # times `min_count`; with fewer subjects, hardly any value would be common
_PLENTY = 20  # the same, for staff and unexplained keys, whom the rows may not be about
_MANY = 20  # distinct values: fewer birth dates or first names are a cohort or a list of labels

PersonKey = tuple[str, ...]
"""The columns whose cells together say who a row's person is."""


def identifies_people(header: str, kind: str | None) -> bool:
    """Whether a column of this kind of identifier, or of none, gives each person a value."""
    words = header_words(header)
    is_key = kind == "key" or words.endswith((" id", " key", " no", " nr", " number"))
    own = "email", "username", "phone", "national_id", "card", "iban"
    return kind in own or (is_key and topic_of(words) == "person")


def number_subjects(columns: Iterable[pd.Series], rows: int) -> Ints:
    """Each row's subject, from 0: by the first column, and where that is blank by the next.

    A row that every column leaves blank is a subject of its own.
    """
    subjects = np.full(rows, -1)
    for texts in columns:
        codes = codes_of(texts)
        owners = subjects.max(initial=-1) + 1 + np.arange(codes.max(initial=-1) + 1)
        known = np.flatnonzero((subjects >= 0) & (codes >= 0))
        seen, first = np.unique(codes[known], return_index=True)
        owners[seen] = subjects[known[first]]
        found = (subjects < 0) & (codes >= 0)
        subjects[found] = owners[codes[found]]
        if (subjects >= 0).all():
            break
    return pd.factorize(np.where(subjects < 0, -1 - np.arange(rows), subjects))[0]


def number_people(subjects: Ints, keys: Iterable[Iterable[pd.Series]]) -> Ints:
    """[rows, ways]: the subjects, then each row's person by each key, which may span columns.

    Case is ignored. A row in which a key is wholly blank counts as its subject.
    """
    ways = [subjects]
    for columns in keys:
        codes = pd.DataFrame({i: codes_of(texts.str.lower()) for i, texts in enumerate(columns)})
        people = codes.groupby(list(codes)).ngroup().where(codes.max(axis=1) >= 0, -1 - subjects)
        ways.append(pd.factorize(people)[0])
    return np.stack(ways, axis=1)


@dataclass(eq=False)
class SubjectCandidates:
    """A table's identifiers, weighed as ways to tell whose row it is."""

    columns: Mapping[str, ColumnEvidence]  # all of the table's
    kinds: Mapping[str, str]  # of the identifiers

    def choose(self) -> str | None:
        """The subject column, or None where each row is its own subject."""
        one_row_each = False
        for name in self._ranked:
            column = self.columns[name]
            if column.filled < 0.2 * len(column.codes):
                continue
            if self._is_counterparty(name) or re.search(r"\[\d+\]", name):  # or one of a list
                continue
            personal = name in self._personal
            # Once each row is known to be one person, a shared manager or address is no subject.
            if one_row_each and not (personal or self._is_surname(name)):
                continue
            if column.distinct >= _ENOUGH * column.min_count and self._describes_rows(name):
                return name
            if not self._recurs(name):
                one_row_each = one_row_each or personal
            elif not one_row_each and 0 < self._needed(name) <= column.distinct:
                return name
        return None

    def fallbacks(self, subject: str) -> tuple[str, ...]:
        """The columns that say whose row it is where the subject is blank, best first."""
        codes = self.columns[subject].codes
        return tuple(
            name
            for name in self._ranked
            if name != subject
            if name in self._personal
            or self._is_surname(name)
            or determines(self.columns[name].codes, codes)  # as an order has one customer
        )

    def person_keys(self, subjects: Ints, birth_dates: Sequence[str]) -> tuple[PersonKey, ...]:
        """The other ways to count people: the keys by which some subjects are one person."""
        keys: list[PersonKey] = [(n,) for n in self._personal if not self._is_surname(n)]
        halves = (group for group in self._names if group.keys() >= NAME_HALVES)
        keys += [(group["first_name"], group["last_name"]) for group in halves]
        keys = [key for key in keys if self.columns[key[0]].topic != "staff"]
        # Without a whole name or a key, parts of a name and a birth date still tell people apart.
        parts = (n for n in self._of("first_name", "last_name") if self.columns[n].topic != "staff")
        if not keys and (key := (*parts, *birth_dates)):
            keys = [key] if max(self.columns[name].distinct for name in key) >= _MANY else []
        people = number_people(subjects, ([self.columns[n].texts for n in key] for key in keys))
        joins = [count_subjects(way, subjects, len(way)).max() > 1 for way in people.T[1:]]
        return tuple(compress(keys, joins))

    def notices(
        self, subject: str | None, counted: Collection[PersonKey], is_used: bool
    ) -> list[str]:
        """What is counted, and which identifiers recur without being counted by."""
        notices = []
        recurring = [name for name in self._ranked if self._recurs(name)]
        if subject is not None or any(not self._recurs(name) for name in self._personal):
            recurring = [name for name in recurring if not self._has_namesakes(name)]
        also = [key for key in counted if not set(key).isdisjoint(recurring)]
        recurring = [name for name in recurring if not any(name in key for key in counted)]
        if subject is not None:
            codes = self.columns[subject].codes
            own = (subject, *self.fallbacks(subject))
            recurring = [name for name in recurring if name not in own or self._spans(name, codes)]
            notices.append(
                f"{subject!r} is the subject, so thresholds count its values, not rows."
                if is_used
                else f"{subject!r} looks like the subject, but none was asked for, so thresholds "
                "count rows, and what belongs to one subject may pass as common."
            )
        notices += [
            f"{' with '.join(map(repr, key))} recurs, so a value is also hidden unless enough "
            'people hold it by that count. To count rows alone, pass --subject "".'
            for key in also
        ]
        for name in recurring:
            column = self.columns[name]
            few = column.distinct < (self._needed(name) or _ENOUGH * column.min_count)
            why = f", as its {column.distinct} are too few to count by" if few else ""
            notices.append(
                f"{name!r} recurs but is not the subject{why}, so what belongs to just one of its "
                "values may pass as common. If the rows are about them, name it with --subject."
            )
        return notices

    @cached_property
    def _people(self) -> dict[str, int]:
        """How many people each identifier tells apart. A surname counts with the first name."""
        people = {name: self.columns[name].distinct for name in self.kinds}
        for group in self._split_names:
            halves = (name for kind, name in group.items() if kind in NAME_HALVES)
            codes = links.joint_codes([self.columns[name] for name in halves])
            people[group["last_name"]] = int(codes.max()) + 1
        return people

    @cached_property
    def _names(self) -> list[dict[str, str]]:
        """For each person whom a row names, their columns by kind."""
        groups = links.same_people({name: self.columns[name] for name in self.kinds}, self.kinds)
        return [{self.kinds[name]: name for name in group} for group in groups]

    @property
    def _split_names(self) -> list[dict[str, str]]:
        return [group for group in self._names if group.keys() - {"middle_name"} == NAME_HALVES]

    @cached_property
    def _personal(self) -> list[str]:
        """The identifiers that stand for one person each, staff aside, likeliest first."""
        columns = self.columns
        # Grouping by surname joins a few people, which only makes thresholds stricter.
        named = self._of(*PERSONAL_KINDS) + [group["last_name"] for group in self._split_names]
        named = [name for name in named if columns[name].topic != "staff"]
        named.sort(key=lambda name: columns[name].topic != "person")
        keys = sorted(
            (key for key in self._of("key") if columns[key].topic == "person"),
            key=lambda key: columns[key].header_has("account|acct|loyalty|employee|emp|host|owner"),
        )
        paired = [
            k for k in self._unexplained if any(one_to_one(columns[k], columns[n]) for n in named)
        ]
        return [*keys, *paired, *named]

    @cached_property
    def _unexplained(self) -> list[str]:
        """The keys whose headers do not say what they number."""
        keys = (key for key in self._of("key") if self.columns[key].topic is None)
        return sorted(keys, key=self._people.__getitem__)

    @cached_property
    def _ranked(self) -> list[str]:
        shared, rest = self._of(*_SHARED_KINDS), self._of("key", *PERSONAL_KINDS, "url")
        staff = [name for name in (*rest, *shared) if self.columns[name].topic == "staff"]
        shared = [name for name in shared if name not in staff]
        rest.sort(key=self._people.__getitem__)
        return list(dict.fromkeys([*self._personal, *shared, *staff, *self._unexplained, *rest]))

    def _of(self, *kinds: str) -> list[str]:
        return [name for kind in kinds for name in self.kinds if self.kinds[name] == kind]

    def _is_counterparty(self, name: str) -> bool:
        """Whether it is in only some rows of another key's, as a payee is in an account's."""
        column = self.columns[name]
        owners = (self.columns[key] for key in self._of("key") if key in self._personal)
        for owner in (each for each in owners if each.filled > column.filled):
            codes = owner.codes[
                np.isin(owner.codes, owner.codes[column.codes >= 0]) & (owner.codes >= 0)
            ]
            if len(codes) > 1.5 * column.filled and determines(column.codes, owner.codes):
                return True
        return False

    def _is_surname(self, name: str) -> bool:
        return self.kinds[name] == "last_name" and self.columns[name].topic != "staff"

    def _recurs(self, name: str) -> bool:
        # Some people share a name by chance.
        most = 0.9 if self.kinds[name] in NAME_KINDS else 0.99
        return self._people[name] < most * self.columns[name].filled

    def _has_namesakes(self, name: str) -> bool:
        """Whether this name may recur just because different people share it."""
        column, kind = self.columns[name], self.kinds[name]
        by_chance = kind != "name" or column.uniqueness > 0.5
        return kind in NAME_KINDS and column.topic != "staff" and by_chance

    def _needed(self, name: str) -> int:
        """How many values it needs to be the subject on its own evidence; 0 if it cannot be."""
        column, kind = self.columns[name], self.kinds[name]
        unexplained = name in self._unexplained
        if name in self._personal or (unexplained and (column.header == "id" or column.unnamed)):
            return _ENOUGH * column.min_count
        staff = column.topic == "staff" and kind in ("key", "last_name", *PERSONAL_KINDS)
        possible = staff or (unexplained and column.header_has(KEY_HEADER))
        return _PLENTY * column.min_count if possible else 0

    def _describes_rows(self, name: str) -> bool:
        """Whether it recurs and another column goes with it, as a salary does with a person."""
        column = self.columns[name]
        if column.topic in ("thing", "quantity") or column.uniqueness == 1:
            return False
        # Namesakes share a sex, and the parts of their name, without being one person.
        given = self.kinds[name] in ("name", "first_name")
        parts = NAME_KINDS if self.kinds[name] in NAME_KINDS else ()
        return any(
            links.goes_with(column, other)
            for other in self.columns.values()
            if other is not column
            and other.distinct > (3 if given else 1)
            and self.kinds.get(other.name) not in parts
        )

    def _spans(self, name: str, subjects: Ints) -> bool:
        """Whether its values are each shared by several subjects, as a household's are."""
        codes = self.columns[name].codes
        both = (codes >= 0) & (subjects >= 0)
        most = 0.5 if self.kinds[name] in NAME_KINDS else 0.8
        return len(pd.unique(codes[both])) < most * len(pd.unique(subjects[both]))
