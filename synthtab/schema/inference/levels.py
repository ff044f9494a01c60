"""Deciding whose rows a table's are, and handing its columns to the search for its levels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from synthtab.core.cells import Floats, Ints
from synthtab.core.errors import SynthtabError
from synthtab.identifiers import IdentifierSearch
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.keys import KEY_HEADER
from synthtab.identifiers.detection.subject import PERSONAL_KINDS, identifies_people
from synthtab.relational import Hierarchy, Level
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.relational.finding.evidence import Trait, numbered, whole
from synthtab.relational.finding.ordering import is_clock
from synthtab.relational.finding.search import fewest_histories, find_hierarchy, has_histories
from synthtab.relational.finding.series import Series, find_series
from synthtab.schema.kinds.format import Decision, Format
from synthtab.schema.overrides import Overrides
from synthtab.schema.values import Values

FEWEST_SERIES = 20
_GROUP_KINDS = ("key", "card", "iban")
_INDEPENDENT = "generated independently: one subject's history is not reproduced."


@dataclass(eq=False)
class LevelSearch:
    """`overrides` has the flags in it too, so its subject is the one that the user asked for."""

    values: Mapping[str, Values]
    decisions: Mapping[str, Decision[Format]]
    found: IdentifierSearch
    overrides: Overrides
    min_count: int

    def unnoticed_subject(self) -> str | None:
        """A key that stands for no person, but whose rows are histories: a store's, a ticket's."""
        if not self._is_open:
            return None
        if series := self._series:
            keys = [name for name in series.key if name in self.found.kinds or len(series.key) == 1]
            return next(filter(self._may_be_subject, keys), None)
        records = filter(self._may_be_subject, filter(self._has_records, self._traits))
        return min(records, key=lambda name: self.found.columns[name].distinct, default=None)

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The columns that say whose row it is: the subject, those of a series, or none."""
        if self.found.subject:
            return (self.found.subject,)
        if len(self._declared_key) > 1:
            if unlearned := [n for n in self._declared_key if not self._traits[n].measure]:
                raise SynthtabError(
                    f"The schema file makes {unlearned[0]!r} part of the key of a series, but it "
                    "is invented or dropped. Set identifier = false for it, or make it the subject."
                )
            return self._declared_key
        if not (series := self._series) or len(series.key) < 2 or series.count < FEWEST_SERIES:
            return ()
        return series.key if all(self._traits[name].measure for name in series.key) else ()

    @cached_property
    def subjects(self) -> Ints:
        if len(self.key) > 1:
            return numbered([self._traits[name].codes for name in self.key])
        return self.found.people[:, 0]

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        if self.overrides.independent_rows or not has_histories(self.subjects, self.min_count):
            return None
        is_declared = self._declared_key == self.key
        levels = self.overrides.levels if is_declared else [DeclaredLevel(self.key)]
        hierarchy = find_hierarchy(list(self._traits.values()), self.subjects, levels)
        added = [name for level in hierarchy.levels[1:] for name in (level.count, level.place)]
        if taken := [name for name in added if name in self._traits or added.count(name) > 1]:
            name = taken[0] if taken[0] in self._traits else Level().name
            raise SynthtabError(
                f"The column {name!r} has a name that histories need for their own counts. "
                "Rename it, or pass --independent-rows."
            )
        return hierarchy

    def notices(self) -> Iterator[str]:
        if self._declared_key not in ((), self.key):
            subject = repr(self.found.subject or "")
            wanted = self._declared_key[0] if len(self._declared_key) == 1 else ""
            yield (
                f"The schema file's levels were not used: they begin with "
                f"{Level(self._declared_key).name!r}, but the subject is {subject}. To use them, "
                f'set subject = "{wanted}".'
            )
        if self.hierarchy and len(self.key) > 1:
            yield (
                f"Each {Level(self.key).name!r} is a series. Those columns are learned, not "
                "invented, and thresholds count rows."
            )
        elif self.key and self.overrides.independent_rows:
            yield f"As asked, rows are {_INDEPENDENT}"
        elif self.key and not self.hierarchy and self.subjects.max() + 1 < len(self.subjects):
            yield f"Too few subjects have several rows to learn from, so rows are {_INDEPENDENT}"
        elif not self.key and (series := self._series):
            declare = ", or declare the key in a schema file's [[levels]]" * (len(series.key) > 1)
            yield (
                f"The rows look like {series.count:,} series, one for each "
                f"{Level(series.key).name!r}, but are generated independently. With "
                f"{fewest_histories(self.min_count)} or more, whole series can be learned: pass "
                f"--subject {series.key[0]!r}, which invents that column's values{declare}."
            )

    @cached_property
    def _traits(self) -> dict[str, Trait]:
        return {name: self._trait(column) for name, column in self.found.columns.items()}

    def _trait(self, column: ColumnEvidence) -> Trait:
        name, kind = column.name, self.found.kinds.get(column.name)
        is_dropped = bool(self.overrides.columns.get(name, {}).get("drop"))
        decision = self.decisions[name]
        measure = None if kind or is_dropped else decision.format.measure
        read = partial(_ranks, column)
        if measure and decision.numbers is not None:
            read = partial(self.values[name].per_row, decision.numbers, np.nan)
        return Trait(name, measure, column.codes, read, kind in _GROUP_KINDS, is_dropped)

    @property
    def _declared_key(self) -> tuple[str, ...]:
        return self.overrides.levels[0].key if self.overrides.levels else ()

    @cached_property
    def _is_open(self) -> bool:
        """Whether nobody has said whose rows these are, and they are not one for each person."""
        said = self.overrides.subject is not None or self.overrides.independent_rows
        if said or self._declared_key or self.found.subject:
            return False
        return not any(
            (kind in PERSONAL_KINDS or identifies_people(name, kind))
            and self.found.columns[name].distinct > 0.9 * len(self.found.people)
            for name, kind in self.found.kinds.items()
        )

    @cached_property
    def _series(self) -> Series | None:
        if not self._is_open:
            return None
        rows, traits = whole(len(self.found.people)), self._traits
        series = find_series(rows, list(traits.values()), longest=3)
        # An income or a height may tell series apart by chance, where their real key is longer.
        if series and len(series.key) == 1 and not self._may_be_subject(*series.key):
            others = [trait for name, trait in traits.items() if name not in series.key]
            longer = traits[series.key[0]].is_numeric and find_series(rows, others, longest=3)
            series = longer or series
        return series if series and series.key else None

    def _may_be_subject(self, name: str) -> bool:
        """Whether it has many numbers or codes, which lose nothing by being invented."""
        column = self.found.columns[name]
        if name in self.found.cleared or column.distinct < FEWEST_SERIES:
            return False
        if name in self.found.kinds:
            return self.found.kinds[name] == "key"
        is_code = (
            self._traits[name].measure in ("category", "number") and column.topic != "quantity"
        )
        return is_code and column.share(r"\D*\d\w*([-_/]\w+)*") > 0.9

    def _has_records(self, name: str) -> bool:
        """As an order has its lines, and a ticket its events: together, or with a clock."""
        column, topics = self.found.columns[name], ("record", *[None] * (name in self.found.kinds))
        if column.topic not in topics or not column.header_has(KEY_HEADER):
            return False
        if name not in self.found.kinds and not column.header.endswith(" id"):
            return False
        units = whole(len(column.codes)).split(column.codes)
        if units.recurrences < len(column.codes) / 5:
            return False
        others = (each for each in self._traits.values() if each.name != name)
        return units.are_runs() or any(is_clock(each, units) for each in others)


def _ranks(column: ColumnEvidence) -> Floats:
    """The shorter of two keys ranks first, so that 9 comes before 10."""
    distinct = column.texts[column.codes >= 0].drop_duplicates()
    ranks = distinct.rank() + distinct.str.len() * len(distinct)
    return np.append(ranks.to_numpy(float), np.nan)[column.codes]
