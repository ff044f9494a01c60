"""A user's own histories, as `score` and `impute` take them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from synthtab.codecs import HistoryEncoder, TableCodec
from synthtab.codecs.histories import standing_alone
from synthtab.core.cells import Bools, Cells, Ints, Rows, replaced, take
from synthtab.relational import Nesting, with_context
from synthtab.relational.recurrence import AGAIN, NEW, blank_or_new, flags_of
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling import Partial, ParticleFilter
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns

MOST_PASSES = 20  # each fills one more row of a run that has blanks


def has_histories(schema: Schema, table: pd.DataFrame) -> bool:
    """Without the key of each level, rows stand alone."""
    return bool(schema.hierarchy) and not lacking_keys(schema, table)


def lacking_keys(schema: Schema, table: pd.DataFrame) -> list[str]:
    levels, names = schema.hierarchy.levels if schema.hierarchy else (), named_columns(table)
    return [name for level in levels for name in level.key if name not in names]


def nested(
    schema: Schema, codec: TableCodec, table: pd.DataFrame, rows: Rows
) -> tuple[Nesting, Rows]:
    """The rows in history order, with all the codec's columns but the hidden ones."""
    assert schema.hierarchy
    nesting, texts = schema.nesting(table, schema.subjects(table), rows), schema.texts(table)
    cells, new = nesting.ordered(rows), Cells.of_labels([NEW] * len(table))
    for name in (name for name in schema.identifiers if name in codec.columns):
        depth = schema.hierarchy.depth_of(name)
        flags = flags_of(texts[name], nesting, depth) if name in texts else new
        cells[name] = (
            flags if AGAIN in codec.columns[name].fields[0].labels else blank_or_new(flags)
        )
    return nesting, {name: cells[name] for name in codec.columns if name not in codec.hidden}


class HistoryImputation:
    """Fills rows in passes, so that each is drawn after the row before it has been."""

    def __init__(
        self, particle_filter: ParticleFilter, schema: Schema, table: pd.DataFrame, partial: Partial
    ) -> None:
        assert schema.hierarchy
        self.filter, self.codec = particle_filter, particle_filter.codec
        self.hierarchy = schema.hierarchy
        self.nesting, rows = nested(schema, self.codec, table, partial.rows)
        self.rows, source = dict(rows), self.nesting.source
        self.known = {n: partial.known[n][source] | (n not in schema.measures) for n in rows}
        self._share()
        self.given = dict(self.known)

    def complete(self, generator: torch.Generator) -> Rows:
        """In the table's order."""
        for _ in range(MOST_PASSES):
            if not (lacking := self._lacking()).any():
                break
            self._fill(lacking & ~(np.roll(lacking, 1) & (self.nesting.opens > 0)), generator)
            self._take_back()
        for depth in range(len(self.hierarchy.levels)):  # what is left of long runs stands alone
            lacking = self._lacking()
            lacking[lacking] = self.nesting.only(lacking).opens <= depth
            self._fill(lacking, generator, alone=True)
        self._take_back()
        return take(self.rows, np.argsort(self.nesting.source))

    def _lacking(self) -> Bools:
        lacking: Bools = ~np.all(list(self.known.values()), axis=0)
        return lacking

    def _fill(self, chosen: Bools, generator: torch.Generator, *, alone: bool = False) -> None:
        if not chosen.any():
            return
        subjects = self.nesting.units(0)
        concerned = np.isin(subjects, subjects[chosen])
        nesting, which = self.nesting.only(concerned), np.flatnonzero(chosen[concerned])
        told = with_context(self.hierarchy, nesting, take(self.rows, concerned))
        particle_filter, context = self.filter, None
        if alone:
            rows = standing_alone(self.codec, told)
            particle_filter = replace(particle_filter, codec=self.codec.alone)
        else:
            encoder = HistoryEncoder(self.codec, nesting, told, WorkerPool(torch.device("cpu")))
            rows, context = encoder.rows, encoder.context(which, self.filter.network.device)
        known = {name: self.known.get(name, chosen)[chosen] for name in rows}
        partial = Partial(take(rows, which), known, context)
        completed = particle_filter.complete(partial, generator)
        self.rows = replaced(self.rows, np.flatnonzero(chosen), completed)
        self.known = {name: known | chosen for name, known in self.known.items()}
        self._share()

    def _share(self) -> None:
        """What one row of a unit has of its constants, the others get too."""
        for name, known in self.known.items():
            units = self._units(name)
            holders = np.full(len(units), -1)
            holders[units[known][::-1]] = np.flatnonzero(known)[::-1]
            source = np.where(known, np.arange(len(units)), holders[units])
            self.rows[name], self.known[name] = self.rows[name].at(source), source >= 0

    def _take_back(self) -> None:
        """Empty the cells that were filled and break a rule, also with the row after them."""
        told = with_context(self.hierarchy, self.nesting, self.rows)
        given = Partial(self.rows, self.given)
        for rule in self.codec.rules:
            is_known = [self.known[name] for name in rule.columns if name in self.known]
            broken = np.flatnonzero(np.all([given.broken(rule, told), *is_known], axis=0))
            for column in rule.columns if len(broken) else ():
                if (name := self.codec.previous.get(column, column)) in self.known:
                    self._empty(name, broken if name == column else self._before(name, broken))

    def _empty(self, name: str, rows: Ints) -> None:
        units = self._units(name)
        kept = self.given[name] | ~np.isin(units, units[rows])
        self.rows[name] = self.rows[name].where(kept, Cells.of_numbers(np.full(len(kept), np.nan)))
        self.known[name] = self.known[name] & kept

    def _before(self, name: str, rows: Ints) -> Ints:
        earlier = self.nesting.earlier(self.hierarchy.depth_of(name), np.array([1]), rows)[:, 0]
        return earlier[earlier >= 0]

    def _units(self, name: str) -> Ints:
        return self.nesting.units(self.hierarchy.depth_of(name))
