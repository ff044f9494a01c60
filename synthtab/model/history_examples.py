"""Histories as the network learns them. Each row is an example that is told its past.

A parent's cells have a loss in its first row alone. Some rows are learned again with no past, so
that the network can also draw, complete and score a row that stands alone.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from synthtab.codecs import HistoryEncoder, Inventor, TableCodec, hide_rare_labels, surplus
from synthtab.codecs.columns import Codec, Single
from synthtab.codecs.context import LevelContext
from synthtab.codecs.field import Field
from synthtab.codecs.pace import Pace
from synthtab.codecs.scheduled import with_limits
from synthtab.core.cells import Bools, Cells, Floats, Ints, Measure, Rows, take
from synthtab.model.examples import (
    MOST_TRAINING_ROWS,
    MOST_VALIDATION_ROWS,
    VALIDATION_SHARE,
    Examples,
    masks_at,
    modelled,
)
from synthtab.nn import Batch, Network, log_probs
from synthtab.relational import (
    Hierarchy,
    Nesting,
    context_measures,
    known_at,
    owned_by,
    with_context,
    witnesses,
)
from synthtab.relational.diary import scheduled_cells
from synthtab.relational.finding.schedules import find_schedule
from synthtab.relational.habits import find_habits
from synthtab.relational.recurrence import Recurrence
from synthtab.relational.rules import narrowing
from synthtab.relational.schedule import SINCE, Schedule
from synthtab.rules import AnyRule
from synthtab.rules.implied import implied_lookups
from synthtab.rules.terms import previous_of
from synthtab.runtime.pool import WorkerPool, worker_pool
from synthtab.sampling import sample_encoded
from synthtab.schema import Schema
from synthtab.schema.profile import TableProfile, set_aside
from synthtab.training import Scored
from synthtab.training.objective import Draw

SCORED_SUBJECTS, SCORED_ROWS = 600, 4000  # on each side
LEAST_SHARE = 0.05  # of the examples, for the first rows of subjects
MOST_REPEATS = 12  # of a first row, to come near that share
MMD_CONTEXTS = 4096


@dataclass(frozen=True, eq=False)
class NestedTable:
    """All in history order."""

    hierarchy: Hierarchy
    nesting: Nesting
    rows: Rows
    measures: dict[str, Measure]
    people: Ints
    rules: Sequence[AnyRule]
    min_count: int
    quasi: Collection[str]
    open_columns: Collection[str] = ()  # that take invented labels


def nested_table(profile: TableProfile) -> tuple[NestedTable, Schema]:
    """With the flags of its identifiers, and a schema that invents those level by level."""
    schema, nesting, least = profile.schema, profile.nesting, profile.min_count
    assert schema.hierarchy
    recurrence = Recurrence(
        schema.hierarchy, schema.identifiers, profile.texts, nesting, profile.people, least
    )
    rows, measures = modelled(profile)
    measures |= dict.fromkeys(recurrence.flags, "category")
    rows, people = nesting.ordered(rows) | recurrence.flags, profile.people[nesting.source]
    table = NestedTable(
        schema.hierarchy, nesting, rows, measures, people, profile.rules, least, profile.quasi
    )
    table = replace(table, open_columns=schema.open_columns)
    return table, schema.with_identifiers(recurrence.by_level())


class HistoryExamples(Examples):
    """The examples are the rows in history order, and after them the same rows standing alone."""

    alone_share = 0.1

    def __init__(self, table: NestedTable, rng: np.random.Generator) -> None:
        self._table, self._rng, self.real = table, rng, table.rows
        self._hierarchy, self._nesting, self._people = table.hierarchy, table.nesting, table.people
        self._inventor = Inventor(
            table.rows, table.open_columns, table.rules, table.min_count, table.quasi, rng
        )
        self.common = self._with_context(self._without_rare())
        self._table = table = replace(table, rules=self._inventor.rules(self.common, table.people))
        measures, depth = table.measures, len(self._hierarchy.levels) - 1
        lowest = {n: measures[n] for n in owned_by(self._hierarchy, depth, measures) if depth}
        self._habits = tuple(
            find_habits(self._nesting, self.common, lowest, self._people, table.min_count)
        )
        self._schedule = self._find_schedule(lowest)
        self._repeated: dict[str, Bools] = {}
        self.codec = self._codec(dict(self._codecs(measures)))
        self.codec = self.codec.scheduled(self._schedule) if self._schedule else self.codec
        with worker_pool(torch.device("cpu")) as pool:
            self._encoder = HistoryEncoder(self.codec, self._nesting, self.common, pool)
        self._split()

    def scored(self, pool: WorkerPool) -> tuple[Scored, Scored]:
        def of(which: Ints) -> Scored:
            owners = np.unique(self._nesting.units(0)[which], return_inverse=True)[1]
            batch = Batch.joined(self.encoded(which, pool)).to(pool.device)
            return Scored(batch, torch.tensor(owners))

        return of(self._seen), of(self.validation)

    def drawer(self, device: torch.device) -> Draw:
        which = self.training[self.training < len(self._nesting)][:MMD_CONTEXTS]
        contexts = self._encoder.context(which, device)
        return lambda network, count, rng: sample_encoded(network, self.codec, count, rng, contexts)

    def log_likelihoods(self, network: Network, validation: Scored, pool: WorkerPool) -> Floats:
        """Each row bears its parents' cells too, as it does when it is scored."""
        return log_probs(network, self._encoder.encode(self.validation), pool).numpy()

    def _with_context(self, rows: Rows) -> Rows:
        return with_context(self._hierarchy, self._nesting, rows)

    def _told(self, depth: int) -> tuple[list[str], dict[str, Measure]]:
        """What a unit at this depth knows before it is drawn, and the measures of all columns."""
        hierarchy, measures = self._hierarchy, self._table.measures
        return known_at(hierarchy, depth, measures), context_measures(hierarchy, measures)

    def _codec(self, columns: dict[str, Codec]) -> TableCodec:
        labels = {name: None if c.span else c.fields[0].labels for name, c in columns.items()}
        rules = (*self._table.rules, *implied_lookups(self._table.rules, labels))
        return TableCodec(columns, rules, self._hierarchy, self._habits, pools=self._inventor.pools)

    def _find_schedule(self, lowest: Mapping[str, Measure]) -> Schedule | None:
        levels = self._hierarchy.levels
        if len(levels) != 2 or levels[1].order in self._table.quasi:
            return None
        rules, holders = self._table.rules, (self._people, self._table.min_count)
        found = find_schedule(self._nesting, self.common, lowest, levels[1], rules, *holders)
        return found and with_limits(found, self.common, *holders)

    def _levels(self) -> Iterator[tuple[int, Ints, Ints]]:
        """Each level's depth, the rows that it is learned from, and each row's among those."""
        nesting = self._nesting
        for depth in range(len(self._hierarchy.levels)):
            rows = witnesses(self._hierarchy, nesting, depth, self._table.min_count)
            yield depth, rows, np.searchsorted(rows, nesting.firsts(depth))[nesting.units(depth)]

    def _without_rare(self) -> dict[str, Cells]:
        """A unit's first row settles its cells, so that no dirty row is learned."""
        common, least = dict[str, Cells](), self._table.min_count
        for depth, rows, of_rows in self._levels():
            own = {n: c for n, c in self.real.items() if self._hierarchy.depth_of(n) == depth}
            above, people = take(self._above(common), rows), self._people[rows]
            units = hide_rare_labels(
                take(own, rows), people, least, self._rng, self._inventor, above
            )
            common |= take(units, of_rows)
        return {name: common[name] for name in self.real}

    def _above(self, settled: Rows) -> Rows:
        """The columns of a row's parents that its labels may fix."""
        return {name: cells for name, cells in settled.items() if len(cells.labels.categories)}

    def _codecs(self, measures: dict[str, Measure]) -> Iterator[tuple[str, Codec]]:
        hierarchy, table, rng = self._hierarchy, self._table, self._rng
        fit = partial(TableCodec.fit, min_count=table.min_count, quasi=table.quasi, rng=rng)
        fit = partial(fit, invented=self._inventor.pools.labels)
        for depth, rows, of_rows in self._levels():
            own, (known, told) = owned_by(hierarchy, depth, measures), self._told(depth)
            units, people = {n: self.common[n][rows] for n in (*known, *own)}, self._people[rows]
            for name in own:
                repeated = surplus(
                    units[name].numbers, people, units[name].threshold(table.min_count)
                )
                self._repeated[name] = repeated[of_rows]
            # Every cell needs a state in a row that stands alone, too.
            with_past = np.where(
                rng.random(len(rows)) >= self.alone_share, np.arange(len(rows)), -1
            )
            for name in (n for n in known if n not in measures and not self._is_count(n)):
                units[name] = units[name].at(with_past)
            context = self._level_context(depth, own, known, with_past)
            fitted = fit(units, told, narrowing(table.rules, own, known), people, level=context)
            for name, codec in fitted.columns.items():
                yield name, _counting(codec, units[name]) if self._is_count(name) else codec

    def _level_context(
        self, depth: int, own: Collection[str], known: Sequence[str], with_past: Ints
    ) -> LevelContext:
        habits = defaultdict[str, dict[str, Cells]](dict)
        for habit in (habit for habit in self._habits if habit.column in own):
            habits[habit.column][habit.name] = habit.cells(self._nesting, self.common).at(with_past)
        level, pace = self._hierarchy.levels[depth], None
        if depth == 1 and level.order and self._table.measures[level.order] == "time":
            pace = Pace(previous_of(level.order), level.place, level.count)
        if not (depth and (schedule := self._schedule)):
            return LevelContext(known, habits, pace, order=level.order)
        cells = scheduled_cells(schedule, self._nesting, self.common)
        if_due = np.where(schedule.term_of(cells, SINCE) >= 0, with_past, -1)
        due = {n: cells[n].at(with_past) for n in schedule.numbers}
        due |= {n: cells[n].at(if_due) for n in schedule.recalled}
        return LevelContext(known, habits, pace, schedule, due, level.order)

    def _is_count(self, name: str) -> bool:
        return any(level.count == name for level in self._hierarchy.levels[1:])

    def _split(self) -> None:
        """By whole subjects. No subject brings more units than the model can give one."""
        nesting, rng, subjects = self._nesting, self._rng, self._nesting.units(0)
        rows, longest = len(nesting), self.codec.longest
        usable = np.full(rows, True)
        for depth in range(1, len(longest)):
            usable &= nesting.places(depth) < longest[depth]
        mean = usable.sum() / (subjects[-1] + 1)
        wanted = min(
            VALIDATION_SHARE * usable.sum(), max(MOST_VALIDATION_ROWS, SCORED_SUBJECTS * mean)
        )
        aside = np.zeros(rows, bool)
        aside[usable] = set_aside(subjects[usable], math.ceil(wanted), rng)
        trained = usable & ~aside

        seen = rng.permutation(np.unique(subjects[trained]))[:SCORED_SUBJECTS]
        stride = math.ceil(min(wanted, SCORED_SUBJECTS * mean) / SCORED_ROWS)
        is_scored = nesting.places(len(longest) - 1, within=0) % stride == 0
        self.validation = np.flatnonzero(aside & is_scored)
        self._seen = np.flatnonzero(trained & is_scored & np.isin(subjects, seen))

        is_alone = trained & (rng.random(rows) < self.alone_share)
        self._opens = np.append(nesting.opens, np.zeros(rows, np.int64))
        self._opens[rows:][is_alone] = nesting.only(is_alone).opens.clip(min=1)
        # Where histories are long, a batch would seldom hold a subject's own cells.
        firsts = np.flatnonzero(trained & (nesting.opens == 0))
        repeats = min(int(LEAST_SHARE * mean), MOST_REPEATS) * (self.codec.slots[0].depth == 0)
        examples = [np.flatnonzero(trained), rows + np.flatnonzero(is_alone), *[firsts] * repeats]
        self.training = rng.permutation(np.concatenate(examples))[:MOST_TRAINING_ROWS]

    def _encode(self, which: Ints) -> Batch:
        rows, encoder, parts = len(self._nesting), self._encoder, []
        for is_alone, encode in (False, encoder.encode), (True, encoder.encode_alone):
            if len(own := which[(which >= rows) == is_alone]):
                parts.append(encode(own % rows, self._masks(own, is_alone)))
        return Batch.joined(parts)

    def _masks(self, which: Ints, is_alone: bool) -> dict[str, Bools]:
        rows = which % len(self._nesting)
        masks = masks_at(self._repeated, rows)
        for name, source in () if is_alone else self.codec.recalled.items():
            # That a subject repeats a number tells nothing of the number, and so is learned.
            masks[source] &= (
                self._encoder.rows[name].numbers[rows] != self.common[source].numbers[rows]
            )
        # Large units have more rows that stand alone, and would seem more common than they are.
        masks |= {name: np.full(len(rows), True) for name in self.codec.counts if is_alone}
        opens = self._opens[which]
        return {name: m | (opens > self._hierarchy.depth_of(name)) for name, m in masks.items()}


def _counting(codec: Codec, counts: Cells) -> Codec:
    """Where too few subjects show how many units they have, all get about the median."""
    if codec.span:
        return codec
    usual = float(np.round(2 ** (np.round(3 * np.log2(np.median(counts.numbers))) / 3)))
    return Single(Field(points=(usual,), span=(usual, usual)))
