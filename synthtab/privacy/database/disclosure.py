"""Spending a database's budget: on sizes, on blanks, on each stage's states, and on training.

The entries of all tables add up, whichever root they lie below. So the guarantee holds for a
subject of every root at once. Each table's share follows from the noised sizes alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec
from synthtab.core.cells import Floats, Value, take
from synthtab.database.planning.planner import Planner
from synthtab.database.planning.steps import Birth
from synthtab.nn import Architecture
from synthtab.privacy import frequencies
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.codec import most_parts, most_thresholds, released_of
from synthtab.privacy.database.findings import MOST_WANTED, StatedFindings
from synthtab.privacy.database.stages import PrivateStage
from synthtab.privacy.database.tables import PrivateDatabase
from synthtab.privacy.database.wording import taken_as_public
from synthtab.privacy.dpsgd import private_plan_for
from synthtab.privacy.examples import counted_rows
from synthtab.privacy.histograms import SCORES
from synthtab.privacy.ledger import Budget
from synthtab.relational.recurrence import AGAIN, NEW
from synthtab.training import Plan

# Shares of the budget. Training gets the rest.
SIZES, BLANKS, FREQUENCIES = 0.02, 0.03, 0.1
STATES = (5_000, 30_000, 200_000), (0.7, 0.4, 0.25)  # by the subjects times ε
MOST_FAVOUR, LEAST_FAVOUR = 4.0, 0.01  # of a small table's columns, beside the largest table's
HOPELESS = 10  # deviations of the noise: fewer subjects would pass hardly any threshold
LEAST_STRENGTH = 300  # of a stage's subjects times its ε, for training to beat its noise
FLAGS = NEW, AGAIN, None


@dataclass(frozen=True, eq=False)
class StageDisclosure:
    """`rows` are the real ones. All else is released."""

    rows: PrivateStage
    codec: TableCodec
    counts: tuple[float, ...]  # of all states
    architecture: Architecture
    training: Plan | None  # None where the stage keeps to its frequencies


class DatabaseDisclosure:
    """All that is settled before training. `subjects` is how many have a row in each table."""

    def __init__(self, real: PrivateDatabase, budget: Budget, architecture: str) -> None:
        self._real, self._accountant = real, Accountant(budget, _most_thresholds(real))
        self.subjects = {table: self._count(table) for table in real.public}
        self.hopeless: set[str] = set()  # the tables that are given next to nothing
        common = {table: dict(self._common_flags(table)) for table in real.public}
        flags = {
            table: {name: tuple(dict.fromkeys([NEW, *each])) for name, each in own.items()}
            for table, own in common.items()
        }
        schema, births = real.schema_with(flags), dict(self._births(common))
        plan = Planner(StatedFindings(schema, real.asked, births, real.numberings)).plan()
        linked = plan.completed(real.linked, schema.layout)
        stages = [PrivateStage(stage, plan, real, linked, flags) for stage in plan.stages]
        self.stages = list(self._trainings(list(self._states(stages)), architecture))

        sized = self._sized(births)
        steps = (sized[step.table] if isinstance(step, Birth) else step for step in plan.steps)
        self.plan, self.schema = replace(plan, steps=tuple(steps)), real.holding(schema, self._held)
        roots = tuple(schema.layout.roots)
        count = max(sum(self.subjects[root] for root in roots), 1)
        ledger = self._accountant.ledger(None, count, taken_as_public(real))
        self.ledger = replace(ledger, roots=roots)

    def _on(self, table: str) -> Accountant:
        self._accountant.table = table
        return self._accountant

    def _count(self, table: str) -> int:
        """A table that is lost in the noise is given a few rows, since others may point to it."""
        if table in self._real.empty:
            return 0
        size, share = np.array([len(self._real.units(table))]), SIZES / len(self._real.public)
        (noised,) = self._on(table).counts("size of the table", None, size, share)
        return max(round(noised), round(self._accountant.noise_for(share) / 4), 1)

    def _common_flags(self, table: str) -> Iterator[tuple[str, dict[str | None, int]]]:
        """Whether enough subjects leave a link or an identifier blank, or use one again."""
        real = self._real
        share = BLANKS / max(sum(len(real.flags(each)) for each in real.public), 1)
        for name, cells in take(real.flags(table), real.units(table).batch(1)).items():
            column, keys = name.removeprefix(f"{table}."), cells.find(FLAGS)
            common = self._on(table).common("blanks and repeats", column, keys, share)
            yield name, {FLAGS[key]: common[key] for key in sorted(common)}

    def _births(
        self, flags: Mapping[str, Mapping[str, Mapping[str | None, int]]]
    ) -> Iterator[tuple[str, Birth]]:
        """As yet with a row for each subject."""
        for table, subjects in self.subjects.items():
            owner = self._real.layout.owner(table)
            ownerless = flags[table][owner.name].get(None, 0) if owner else 0
            yield table, Birth(table, subjects, ownerless)

    def _states(
        self, stages: Sequence[PrivateStage]
    ) -> Iterator[tuple[PrivateStage, TableCodec, tuple[float, ...]]]:
        strength = max(self.subjects.values()) * self._accountant.budget.epsilon
        states = float(np.interp(strength, *STATES))
        shares, released = self._shares(stages, states), dict[tuple[str, str], Codec]()
        for rows, share in zip(stages, shares.tolist(), strict=True):
            accountant = self._on(table := rows.stage.table)
            codec = rows.codec(accountant, states * share, released)
            released |= {(table, name): each for name, each in codec.columns.items()}
            counted = take(rows.rows, counted_rows(rows))
            yield (
                rows,
                codec,
                frequencies.find_counts(accountant, codec, counted, FREQUENCIES * share),
            )

    def _shares(self, stages: Sequence[PrivateStage], states: float) -> Floats:
        """A table of fewer subjects needs less noise, unless no share would be enough."""
        parts = np.array([most_parts(each) for each in stages])
        subjects = np.array([self.subjects[each.stage.table] for each in stages])
        favours = np.minimum(subjects.max(initial=0) / subjects, MOST_FAVOUR)
        for smallest in np.unique(subjects)[:-1]:
            part = states * favours[subjects == smallest].max() / (favours @ parts)
            if smallest < HOPELESS * self._accountant.noise_for(part):
                favours[subjects == smallest] = LEAST_FAVOUR
                self.hopeless |= {t for t, count in self.subjects.items() if count == smallest}
        return np.asarray(favours * parts / (favours @ parts))

    def _trainings(
        self, found: Sequence[tuple[PrivateStage, TableCodec, tuple[float, ...]]], name: str
    ) -> Iterator[StageDisclosure]:
        """What is left goes to the stages by their slots. The weakest give theirs up."""
        epsilon, left = self._accountant.budget.epsilon, self._accountant.left
        subjects = np.array([self.subjects[rows.stage.table] for rows, _, _ in found])
        slots = np.array([len(c.slots) * (len(c.slots) + len(c.cues) > 1) for _, c, _ in found])
        for weakest in np.argsort(subjects**2 * slots, kind="stable"):
            own = epsilon * np.sqrt(left * slots[weakest] / max(slots.sum(), 1))
            slots[weakest] *= subjects[weakest] * own >= LEAST_STRENGTH
        for place, (rows, codec, counts) in enumerate(found):
            own = epsilon * np.sqrt(left * max(slots[place], 1) / max(slots.sum(), 1))
            sizes, plan = private_plan_for(int(subjects[place]), float(own), len(codec.slots), name)
            if not slots[place]:
                yield StageDisclosure(rows, codec, counts, sizes, None)
                continue
            batches = plan.sampling_rate, plan.steps, float(slots[place] / slots[place:].sum())
            noise = self._on(rows.stage.table).spend_the_rest("training", *batches)
            yield StageDisclosure(rows, codec, counts, sizes, replace(plan, noise=noise))

    def _sized(self, births: Mapping[str, Birth]) -> dict[str, Birth]:
        """A child has about as many rows as the released frequencies of its count give."""
        sized = dict(births)
        for table, birth in births.items():
            if (owner := self._real.layout.owner(table)) and birth.size:
                parents = (each for each in self.stages if each.rows.stage.table == owner.parent)
                means = (_mean(birth.count, e) for e in parents if birth.count in e.codec.columns)
                size = sized[owner.parent].size * next(means, 0) + birth.ownerless
                sized[table] = replace(birth, size=max(round(size), 1))
        return sized

    @property
    def _held(self) -> dict[str, dict[str, list[Value]]]:
        held: dict[str, dict[str, list[Value]]] = {table: {} for table in self.subjects}
        for each in self.stages:
            held[each.rows.stage.table] |= {
                n: released_of(each.codec, n) for n in each.codec.columns
            }
        return held


def _most_thresholds(real: PrivateDatabase) -> int:
    """Beside those of each table: an identifier's flag; a link's, and its count or wanted cells."""
    schemas = [each.schema for each in real.public.values()]
    own = sum(most_thresholds(schema) + len(schema.identifiers) for schema in schemas)
    return own + (1 + 3 * MOST_WANTED) * len(real.layout.links)


def _mean(name: str, stage: StageDisclosure) -> float:
    """Of a count. Its free numbers are taken to lie as its quantile map says."""
    before = list(stage.codec.columns.values())[: list(stage.codec.columns).index(name)]
    start = sum(field.slot.states for column in before for field in column.fields)
    (field,) = stage.codec.columns[name].fields
    numbers = field.state_numbers.copy()
    if field.quantile_map:
        free = np.average(field.quantile_map.number(SCORES), weights=np.exp(-(SCORES**2) / 2))
        numbers[np.isnan(numbers)] = free
    weights = stage.counts[start : start + len(numbers)]
    return float(np.average(np.nan_to_num(numbers), weights=weights))
