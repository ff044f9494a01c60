"""One stage's rows as its network learns them."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec
from synthtab.codecs.field import Field
from synthtab.codecs.given import Given
from synthtab.core.cells import Ints, Measure, Rows
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked
from synthtab.database.planning.briefing import known_to, measures_of
from synthtab.database.planning.steps import Stage
from synthtab.model.history_examples import HistoryExamples, NestedTable

GIVEN_ROWS = 10_000  # from which a given column's scores are found


class StageExamples(HistoryExamples):
    """Only the lowest level is drawn, and no row stands alone."""

    alone_share = 0.0

    def __init__(
        self,
        stage: Stage,
        linked: Linked,
        layout: Layout,
        people: Ints,
        min_count: int,
        open_columns: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        self._stage, self._given = stage, stage.given_cells(linked, layout)
        rows = {name: linked[stage.table].rows[name] for name in stage.own}
        nested = stage.hierarchy, stage.nesting(linked, layout), rows, stage.own
        table = NestedTable(*nested, people, stage.rules, min_count, stage.quasi, open_columns)
        super().__init__(table, rng)

    def _with_context(self, rows: Rows) -> Rows:
        return {**self._given, **super()._with_context(rows)}

    def _above(self, settled: Rows) -> Rows:
        return super()._above({name: self._given[name] for name in self._stage.known})

    def _told(self, depth: int) -> tuple[list[str], dict[str, Measure]]:
        return known_to(self._stage), measures_of(self._stage)

    def _levels(self) -> Iterator[tuple[int, Ints, Ints]]:
        rows = np.arange(len(self._nesting))
        yield len(self._hierarchy.levels) - 1, rows, rows

    def _codec(self, columns: dict[str, Codec]) -> TableCodec:
        stage, codec = self._stage, super()._codec(columns)
        given = dict.fromkeys(codec.counts, Given(Field()))
        for name in stage.given:
            cells, rows = self._given[name], self._rng.permutation(len(self._nesting))
            rows = rows[: None if len(cells.labels.categories) else GIVEN_ROWS]
            context = self._people[rows], self._table.min_count, self._rng
            gain = stage.gains.get(name, 0.0)
            given[name] = Given.fit(cells[rows], gain, *context, quasi=name in stage.quasi)
        return replace(codec, given=given)
