"""Finding whose rows a table's are, from a uniform sample in which few of them meet again."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints, Measure
from synthtab.identifiers.detection.evidence import codes_of, subsample
from synthtab.relational.finding.evidence import ENOUGH, Trait, Units, numbered, whole
from synthtab.relational.finding.series import clocks_of, may_be_part
from synthtab.schema.inference.infer import FEWEST_ROWS, find_subject, infer_schema
from synthtab.schema.inference.levels import FEWEST_SERIES
from synthtab.schema.overrides import Overrides
from synthtab.schema.parsed import ParsedTable

_ROWS = 100_000  # that any one search looks at
_RECURRING = 0.01  # of the table's rows, the share that must repeat a key for it to be tried
_MOST_PARTS = 12  # columns that are tried in combination
_LONGEST_KEY = 3


class ThinnedSearch:
    """`share` is that of the table's rows which the sample has."""

    def __init__(
        self, sample: pd.DataFrame, share: float, overrides: Overrides, min_count: int
    ) -> None:
        self._share, self._overrides, self._min_count = share, overrides, min_count
        some = sample.iloc[subsample(np.arange(len(sample)), _ROWS)]
        self._table = ParsedTable(sample, infer_schema(some, overrides, min_count=min_count))

    def key(self) -> tuple[str, ...]:
        """That of the subject or the series, if the sample shows one."""
        schema = self._table.schema
        if schema.hierarchy:
            return schema.hierarchy.levels[0].key
        subject = schema.subject or next(filter(self._is_subject, schema.identifiers), None)
        return (subject,) if subject else ()

    def likely_series(self) -> tuple[str, ...]:
        """The shortest key that never comes twice at one time, though by chance it often would.

        A sample cannot show whether the steps are regular, so this is only a guess.
        """
        keys = (next(self._unique_at(clock), ()) for clock in clocks_of(self._traits))
        return min(filter(None, keys), key=len, default=())

    def _is_subject(self, name: str) -> bool:
        """Judged on the rows in which it recurs, however few of the sample's those are."""
        values = whole(len(self._table)).split(codes_of(self._table.texts[name]))
        if values.recurrences < max(FEWEST_ROWS, _RECURRING * self._share * len(self._table)):
            return False
        recurring = self._table.frame.iloc[_rows_of(values, values.sizes > 1)]
        return find_subject(recurring, self._overrides, None, self._min_count)[0] == (name,)

    def _unique_at(self, clock: list[Trait]) -> Iterator[tuple[str, ...]]:
        ticks = Units(numbered([dial.codes for dial in clock]))
        if ticks.recurrences < ENOUGH:
            return
        rows = _rows_of(ticks, ticks.sizes > 0)
        times, table = ticks.of_row[rows], whole(len(rows))
        parts = [each.at(rows) for each in self._traits if may_be_part(each, rows)]
        parts = [each for each in parts if 0 < table.repeats(each.codes) < len(rows) - 1]
        for length in range(1, _LONGEST_KEY + 1):
            for key in combinations(parts[:_MOST_PARTS], length):
                series = Units(numbered([part.codes for part in key]))
                is_many = len(series) >= FEWEST_SERIES and series.recurrences >= ENOUGH
                if is_many and series.beats_chance(series.repeats, times, table):
                    yield tuple(part.name for part in key)

    @cached_property
    def _traits(self) -> list[Trait]:
        table, keys = self._table, self._table.schema.identifiers
        return [
            *(_key(name, table.texts[name]) for name in keys if keys[name].kind == "key"),
            *(_modelled(name, of, table.rows[name]) for name, of in table.schema.measures.items()),
        ]


def _key(name: str, texts: pd.Series) -> Trait:
    return Trait(name, None, codes_of(texts), lambda: np.full(len(texts), np.nan), is_key=True)


def _modelled(name: str, measure: Measure, cells: Cells) -> Trait:
    return Trait(name, measure, cells.factorise()[0], lambda: cells.numbers)


def _rows_of(units: Units, wanted: Bools) -> Ints:
    """All the rows of the first wanted units, as many as a search looks at."""
    sizes = units.sizes * wanted
    return np.flatnonzero((wanted & (sizes.cumsum() - sizes < _ROWS))[units.of_row])
