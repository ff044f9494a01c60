"""Filling in partial rows from all their other cells, by a particle filter.

Each row has many particles. A known cell weighs each by its chance, and a missing one is drawn.
When few particles carry a row's weight, they are resampled.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from synthtab.codecs import Context, FieldSupport, TableCodec, TensorCells
from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, concatenate, replaced, take
from synthtab.nn import Network
from synthtab.rules import AnyRule, Condition, Constraint, Factored
from synthtab.sampling.importance import FAULT, ImportanceSampler, ess, normalised
from synthtab.sampling.totals import constraints_for_totals

PARTICLES = 64
MORE_PARTICLES = 512, 4096  # for a row of low ESS or with a broken rule; if that persists
LEAST_ESS = 6
RESAMPLE_BELOW = 1 / 8  # an effective sample size (ESS), as a share of the particles
SHUNNED = -25.0  # added to the logit of a blank


@dataclass(frozen=True)
class Partial:
    """Every column of the model, with blanks in the cells that are not known."""

    rows: Rows
    known: Mapping[str, Bools]
    context: Context | None = None  # of rows in histories, which also have what they are told

    def __len__(self) -> int:
        return len(next(iter(self.known.values())))

    def knows(self, names: Iterable[str]) -> Bools:
        """The rows that have all these cells."""
        rows: Bools = np.all([self.known[name] for name in names], axis=0)
        return rows

    def broken(self, relation: AnyRule | Condition, rows: Rows) -> Bools:
        """Where the completed rows break it. A known total may be of a label too rare to draw."""
        broken: Bools = relation.broken(rows)
        if isinstance(relation, Factored):
            return broken & (self.known[relation.key.column] | ~self.known[relation.target])
        return broken

    def __getitem__(self, which: Ints | slice) -> "Partial":
        known = {name: mask[which] for name, mask in self.known.items()}
        context = self.context and self.context[torch.tensor(np.arange(len(self))[which])]
        return Partial(take(self.rows, which), known, context)


@dataclass(frozen=True)
class ParticleFilter:
    network: Network
    codec: TableCodec
    guess: bool = False  # the likeliest label or the median number, in place of a draw
    shun_blanks: bool = False  # unless a rule insists
    conditions: Sequence[Condition] = ()

    def complete(self, partial: Partial, generator: torch.Generator) -> Rows:
        rows, ess_of_rows = self._in_runs(partial, PARTICLES, generator)
        hard = ess_of_rows < LEAST_ESS
        for particles in MORE_PARTICLES:
            again = np.flatnonzero(hard | self._failed(partial, rows))
            if len(again):
                better = self._in_runs(partial[again], particles, generator)[0]
                rows, hard[:] = replaced(rows, again, better), False
        return rows

    def _failed(self, partial: Partial, rows: Rows) -> Bools:
        """Where a rule is broken that other cells in the gaps might keep."""
        failed = np.zeros(len(partial), dtype=bool)
        relations: list[AnyRule | Condition] = [*self.codec.rules, *self.conditions]
        for relation in relations:
            failed |= partial.broken(relation, rows) & ~partial.knows(relation.columns)
        return failed

    def _in_runs(
        self, partial: Partial, particles: int, generator: torch.Generator
    ) -> tuple[Rows, Floats]:
        step = max(self.codec.chunk_rows // particles, 1)
        runs = (partial[start : start + step] for start in range(0, len(partial), step))
        rows, ess_of_rows = zip(
            *(self._filter(run, particles, generator) for run in runs), strict=True
        )
        return concatenate(rows), np.concatenate(ess_of_rows)

    def _filter(
        self, partial: Partial, particles: int, generator: torch.Generator
    ) -> tuple[Rows, Floats]:
        """The completed rows, and the effective sample size of each."""
        decoder = Particles(self, partial, particles, generator)
        decoder.walk()
        done, weights = decoder.known, decoder.weights
        ess_of_rows = decoder.ess_of_rows * (ess(weights) / particles)
        if self.guess:
            return self._guesses(done, weights), ess_of_rows
        return take(done, _copies(weights, decoder.uniform(len(partial)), 1)), ess_of_rows

    def _guesses(self, particles: Rows, weights: Floats) -> Rows:
        """Each cell's own best guess or, where those break a rule, the particle nearest to them."""
        starts = np.arange(len(weights)) * weights.shape[1]
        best = {name: starts + _best(cells, weights) for name, cells in particles.items()}
        guesses = {name: particles[name][places] for name, places in best.items()}
        broken = np.any([starts < 0, *(rule.broken(guesses) for rule in self.codec.rules)], axis=0)
        misses = sum(
            cells.differs(cells[best[name].repeat(weights.shape[1])]).reshape(weights.shape)
            for name, cells in particles.items()
        )
        nearest = starts + (misses - np.log(weights + 1e-300) / 10).argmin(1)
        return {name: particles[name][np.where(broken, nearest, best[name])] for name in particles}


class Particles(ImportanceSampler):
    """One pass over the columns, with `each` particles for every partial row."""

    def __init__(
        self, owner: ParticleFilter, partial: Partial, each: int, generator: torch.Generator
    ) -> None:
        count = len(partial) * each
        self.partial, self.each = partial[np.arange(count) // each], each
        context = self.partial.context
        super().__init__(owner.network, owner.codec, owner.conditions, count, generator, context)
        self.known = {
            name: cells for name, cells in self.partial.rows.items() if name in self.codec.known
        }
        self.shun_blanks, self.ess_of_rows = owner.shun_blanks, np.full(len(partial), float(each))

    @property
    def weights(self) -> Floats:
        """[partial rows, particles]"""
        return normalised(self.log_weights.reshape(-1, self.each))

    def asked_of(self, name: str) -> list[Constraint]:
        ahead = self._constraints_ahead(name) + super().asked_of(name)
        if not self.partial.known[name].all():
            ahead += constraints_for_totals(
                self.codec, name, self.known, self._wanted(), self.count
            )
        return ahead

    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        of_part = self.codec.columns[name].split(self.partial.rows[name])[part]
        given = TensorCells.of(of_part, support.field, self.zeros.device)
        known, logits = self.partial.known[name], self.logits(support)
        if known.any():
            self.weigh(logits, support, given, known)
        if self.shun_blanks and None in support.field.labels:
            logits[:, support.field.labels.index(None)] += SHUNNED
        if not known.all():
            given = given.where(self.tensor(known), self.within(logits, support, narrow, ~known))
        self.feed(support, given)
        return given

    def on_host(self, name: str, cells: TensorCells) -> Cells:
        """A known label that the model lacks stays as it was given."""
        return self.partial.rows[name].where(self.partial.known[name], super().on_host(name, cells))

    def finish(self, name: str, cells: TensorCells) -> None:
        given = TensorCells.of(self.partial.rows[name], cells.field, self.zeros.device)
        super().finish(name, given.where(self.tensor(self.partial.known[name]), cells))
        self.log_weights += FAULT * self.stuck.cpu().numpy()
        self.stuck[:] = False
        weights, each = self.weights, self.each
        if (thin := ess(weights) < RESAMPLE_BELOW * each).any():
            self.ess_of_rows[thin] *= ess(weights[thin]) / each
            copies = _copies(weights, self.uniform(len(weights)), each)
            self.keep(np.where(thin.repeat(each), copies, np.arange(self.count)))
            self.log_weights[thin.repeat(each)] = 0

    def _wanted(self) -> dict[str, Constraint]:
        """The bounds that conditions and known numbers put on columns."""
        wanted = self.bounds_asked()
        for name, cells in self.partial.rows.items():
            if (is_number := ~np.isnan(cells.numbers)).any():
                aimed = wanted.get(name, Constraint()).only(~is_number)
                wanted[name] = aimed & Constraint(cells.numbers, cells.numbers)
        return wanted

    def _constraints_ahead(self, name: str) -> list[Constraint]:
        """What rules leave open to a missing cell, given the known cells that come after it."""
        constraints = []
        for rule in self.codec.rules:
            later = [other for other in rule.columns if other != name and other not in self.known]
            if name in rule.columns and later:
                rows = ~self.partial.known[name] & self.partial.knows(later)
                if rows.any():
                    constraints.append(
                        rule.constraint(name, {**self.partial.rows, **self.known}).only(rows)
                    )
        return constraints


def _copies(weights: Floats, offsets: Floats, count: int) -> Ints:
    """Systematic resampling: `count` particles for each row, as places among all of them."""
    marks = (np.arange(count) + 1 - offsets[:, None]) / count
    running = weights.cumsum(1)
    places = (running[:, None] < (marks * running[:, -1:])[..., None]).sum(-1)
    return (places + weights.shape[1] * np.arange(len(weights))[:, None]).ravel()


def _best(cells: Cells, weights: Floats) -> Ints:
    """For each row, the particle with the likeliest label, or the median if numbers outweigh it."""
    numbers, rows = cells.numbers.reshape(weights.shape), np.arange(len(weights))
    kinds = np.where(np.isnan(numbers), cells.labels.codes.reshape(weights.shape), -2)
    likeliest = ((kinds[..., None] == kinds[:, None]) * weights[:, None]).sum(-1).argmax(1)
    rising = numbers.argsort(1)
    running = np.take_along_axis(weights * (kinds == -2), rising, axis=1).cumsum(1)
    median = rising[rows, (running < running[:, -1:] / 2).sum(1)]
    return np.where(kinds[rows, likeliest] == -2, median, likeliest)
