"""Filling in partial rows from all their other cells, by a particle filter.

Each row begins as one particle. A known cell weighs a row's particles by its chance, and the least
likely are thinned out. At a missing cell they branch, and branches that agree are one particle.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from synthtab.codecs import Context, FieldSupport, TableCodec, TensorCells
from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, concatenate, replaced, take
from synthtab.nn import Network
from synthtab.rules import AnyRule, Condition, Constraint, Factored, Formula
from synthtab.sampling.importance import FAULT, ImportanceSampler
from synthtab.sampling.swarm import Branches, Swarm
from synthtab.sampling.totals import constraints_for_totals

PARTICLES = 21  # for a row, at most. A Fibonacci number, for the lattice
MORE_PARTICLES = 55, 610, 4181  # in turn, while a rule is broken or the ESS is low
LEAST_ESS = 14, 4, 0  # the effective sample size that spares a row each of those
EVEN = 4  # a draw of a state on the lattice is worth about so many of a free number
THINNED = 2  # a particle may go once it has less than one such part of a draw's weight
CHUNKS = 6  # the most particles that are drawn at once, in chunks of plain rows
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

    def coded_as(self, codec: TableCodec) -> "Partial":
        """With the model's own labels first in each column, so that drawn ones have their codes."""
        rows = dict(self.rows)
        for name, column in codec.columns.items():
            own, labels = column.fields[0].dtype.categories.tolist(), rows[name].labels
            if (given := labels.categories.tolist())[: len(own)] == own:
                continue
            places = {label: place for place, label in enumerate(dict.fromkeys([*own, *given]))}
            codes = np.array([*map(places.get, given), -1])[labels.codes]
            coded = pd.Categorical.from_codes(codes, pd.Index(places, dtype=str), validate=False)
            rows[name] = replace(rows[name], labels=coded)
        return replace(self, rows=rows)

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

    @property
    def most_particles(self) -> int:
        return CHUNKS * self.codec.chunk_rows

    def complete(self, partial: Partial, generator: torch.Generator) -> Rows:
        partial = partial.coded_as(self.codec)
        rows, ess_of_rows = self._in_runs(partial, PARTICLES, generator)
        for particles, least in zip(MORE_PARTICLES, LEAST_ESS, strict=True):
            again = np.flatnonzero((ess_of_rows < least) | self._failed(partial, rows))
            if not len(again):
                break
            better, ess_of_rows[again] = self._in_runs(partial[again], particles, generator)
            rows = replaced(rows, again, better)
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
        step = max(self.most_particles // particles, 1)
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
        swarm, rows = decoder.swarm, np.arange(len(partial))
        if self.guess:
            return self._guesses(decoder.known, swarm, partial), decoder.ess_of_rows
        return take(decoder.known, swarm.at(rows, decoder.uniform(len(rows)))), decoder.ess_of_rows

    def _guesses(self, particles: Rows, swarm: Swarm, partial: Partial) -> Rows:
        """Each cell's own best guess or, where those break a rule, the particle nearest to them."""
        best = {
            name: swarm.starts if partial.known[name].all() else swarm.best(cells)
            for name, cells in particles.items()
        }
        guesses = {name: particles[name][places] for name, places in best.items()}
        rules = (rule.broken(guesses) for rule in self.codec.rules)
        if not (broken := np.any([swarm.starts < 0, *rules], axis=0)).any():
            return guesses
        misses = sum(cells.differs(guesses[n][swarm.owners]) for n, cells in particles.items())
        nearest = swarm.highest(np.log(swarm.weights + 1e-300) / 10 - misses)
        return {name: particles[name][np.where(broken, nearest, best[name])] for name in particles}


class Particles(ImportanceSampler):
    """One pass over the columns, with up to `most` particles for each partial row."""

    def __init__(
        self, owner: ParticleFilter, partial: Partial, most: int, generator: torch.Generator
    ) -> None:
        count, model = len(partial), (owner.network, owner.codec, owner.conditions)
        super().__init__(*model, count, generator, partial.context, count * most)
        self.known = {n: cells for n, cells in partial.rows.items() if n in self.codec.known}
        self.partial, self.most, self.shun_blanks = partial, most, owner.shun_blanks
        self.owners, self.draws = np.arange(count), np.full(count, most)  # that each stands for
        self.has_free, self.ess_of_rows = np.zeros(count, bool), np.full(count, float(most))
        # With nothing to come that could weigh them, one draw is as good as many.
        self._may_hurry = most == PARTICLES and not (owner.guess or owner.conditions)

    @property
    def swarm(self) -> Swarm:
        return Swarm(self.owners, self.log_weights)

    def keep(self, rows: Tensor | Ints) -> None:
        super().keep(rows)
        self.owners, self.draws = self.owners[rows], self.draws[rows]
        self.has_free = self.has_free[rows]

    def asked_of(self, name: str) -> list[Constraint]:
        ahead = self._constraints_ahead(name) + super().asked_of(name)
        is_summed = any(isinstance(r, Formula) and name in r.columns for r in self.codec.rules)
        if is_summed and not self.partial.known[name].all():
            wanted = self._wanted()
            ahead += constraints_for_totals(self.codec, name, self.known, wanted, self.count)
        return ahead

    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        of_part = self.codec.columns[name].split(self.partial.rows[name])[part]
        given = TensorCells.of(of_part, support.field, self.zeros.device)
        known, logits = self.partial.known[name][self.owners], self.logits(support)
        if known.any():
            self.weigh(logits, support, given[self.tensor(self.owners)], known)
        if self.shun_blanks and None in support.field.labels:
            logits[:, support.field.labels.index(None)] += SHUNNED
        log_shares = self.log_shares(logits, support, narrow, np.flatnonzero(~known))
        self.log_weights[~known] += log_shares.logsumexp(-1).cpu().numpy()
        self._note_ess(self.partial.known[name] | self._looks_ahead(name))
        branches = self._branch(name, log_shares.softmax(-1).cpu().numpy(), support.first_grid)
        self.keep(branches.parents)
        self.log_weights, self.draws = np.log(branches.weights), branches.draws
        self.has_free |= branches.states >= support.first_grid
        cells = given[self.tensor(self.owners)]
        if (branches.states >= 0).any():
            self._decode(support, narrow, branches, cells)
        self.feed(_taken(support, self.tensor(branches.parents)), cells)
        return cells

    def _branch(self, name: str, chances: np.ndarray, first_free: int) -> Branches:
        """`chances` are of the states, for the particles that lack the cell."""
        swarm, is_known = self.swarm, self.partial.known[name]
        counts = np.where(self._looks_ahead(name), self.most, 1) * ~is_known
        least, luck = 1 / (THINNED * self.most), self.uniform(self.count)
        kept = swarm.thinned(is_known, self.draws, least, luck)
        return kept.joined(
            swarm.branched(counts, chances, first_free, self.uniform(2 * len(counts)))
        )

    def _decode(
        self, support: FieldSupport, narrow: FieldSupport, branches: Branches, cells: TensorCells
    ) -> None:
        """Put in the cells of the states that were drawn. The supports are the parents'."""
        drawn = np.flatnonzero(branches.states >= 0)
        places, parents = self.tensor(drawn), self.tensor(branches.parents[drawn])
        states, own = self.tensor(branches.states[drawn]), _taken(narrow, parents)
        even = [self.tensor(branches.quantiles[drawn])]  # which only the first try may use

        def scores(rows: Tensor, states: Tensor, bounds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            return self.scores(places[rows], states, bounds, even.pop()[rows] if even else None)

        fresh, landed, _ = own.decode(states, scores)
        cells.numbers[places], cells.codes[places] = fresh.numbers, fresh.codes
        # In a narrow range a state may have no number of its own, only those of other states.
        strayed = narrow is not support and landed != states
        self.stuck[places] |= _taken(support, parents).stuck | own.stuck | strayed

    def on_host(self, name: str, cells: TensorCells) -> Cells:
        """A known label that the model lacks stays as it was given."""
        given, known = self.partial.rows[name], self.partial.known[name][self.owners]
        drawn, dtype = super().on_host(name, cells), given.labels.dtype
        codes = np.where(known, given.labels.codes[self.owners], drawn.labels.codes)
        numbers = np.where(known, given.numbers[self.owners], drawn.numbers)
        labels = pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        return Cells(numbers, labels, given.min_count)

    def finish(self, name: str, cells: TensorCells) -> None:
        owners, known = self.tensor(self.owners), self.tensor(self.partial.known[name])
        given = TensorCells.of(self.partial.rows[name], cells.field, self.zeros.device)
        super().finish(name, given[owners].where(known[owners], cells))
        self.log_weights += FAULT * self.stuck.cpu().numpy()
        self.stuck[:] = False

    def _note_ess(self, rows: Bools) -> None:
        ess = self.swarm.ess(self.draws * np.where(self.has_free, 1, EVEN))
        self.ess_of_rows[rows] = np.minimum(self.ess_of_rows, ess)[rows]

    def _looks_ahead(self, name: str) -> Bools:
        """The rows whose particles may yet be weighed after this column, or are all wanted."""
        names = list(self.codec.columns)
        later = (self.partial.known[other] for other in names[names.index(name) + 1 :])
        rows: Bools = np.any([np.full(len(self.partial), not self._may_hurry), *later], axis=0)
        return rows

    def _wanted(self) -> dict[str, Constraint]:
        """The bounds that conditions and known numbers put on columns."""
        wanted = self.bounds_asked()
        for name, cells in self.partial.rows.items():
            if (is_number := ~np.isnan(numbers := cells.numbers[self.owners])).any():
                aimed = wanted.get(name, Constraint()).only(~is_number)
                wanted[name] = aimed & Constraint(numbers, numbers)
        return wanted

    def _constraints_ahead(self, name: str) -> list[Constraint]:
        """What rules leave open to a missing cell, given the known cells that come after it."""
        constraints = []
        for rule in self.codec.rules:
            later = [other for other in rule.columns if other != name and other not in self.known]
            if name in rule.columns and later:
                rows = ~self.partial.known[name] & self.partial.knows(later)
                if rows.any():
                    given = {n: self.partial.rows[n][self.owners] for n in (name, *later)}
                    constraint = rule.constraint(name, given | self.known)
                    constraints.append(constraint.only(rows[self.owners]))
        return constraints


def _taken(support: FieldSupport, rows: Tensor) -> FieldSupport:
    """For these rows. A table that all rows share stays as it is."""
    taken = copy(support)
    taken.views = support.views and support.views.take(rows)
    vars(taken).pop("hint", None)
    for name in ("zeros", "derived", "low", "high", "stuck", "allowed"):
        if len(table := getattr(support, name)) == len(support.zeros):
            setattr(taken, name, table[rows])
    return taken
