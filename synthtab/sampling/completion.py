"""Filling in partial rows from all their other cells, by a particle filter.

Each row is tried many times. A known cell weighs each try by its chance, a missing one is drawn,
and when few tries carry the weight, they are copied over the others.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
import torch

from synthtab.cells import Bools, Cells, Floats, Ints, Rows, concatenate, replaced, take
from synthtab.codecs import TableCodec
from synthtab.models import Network
from synthtab.rules import AnyRule, Condition, Limit
from synthtab.sampling.foresight import limits_for_totals
from synthtab.sampling.steering import FAULT, Steered, normalised, worth

TRIES = 64
MORE_TRIES = 512, 4096  # if those were worth too few or broke a rule; if these broke one too
LEAST_WORTH = 6
COPY_BELOW = 1 / 8  # of the tries
SHUNNED = -25.0


@dataclass(frozen=True)
class Partial:
    """Every column of the model, with blanks in the cells that are not known."""

    rows: Rows
    known: Mapping[str, Bools]

    def __len__(self) -> int:
        return len(next(iter(self.known.values())))

    def knows(self, names: Iterable[str]) -> Bools:
        """The rows that have all these cells."""
        rows: Bools = np.all([self.known[name] for name in names], axis=0)
        return rows

    def __getitem__(self, which: Ints | slice) -> "Partial":
        known = {name: mask[which] for name, mask in self.known.items()}
        return Partial(take(self.rows, which), known)


@dataclass(frozen=True)
class Completer:
    network: Network
    codec: TableCodec
    guess: bool = False  # the likeliest label or the median number, in place of a draw
    shun_blanks: bool = False  # unless a rule insists
    conditions: Sequence[Condition] = ()

    def complete(self, partial: Partial, generator: torch.Generator) -> Rows:
        rows, worths = self._in_runs(partial, TRIES, generator)
        hard = worths < LEAST_WORTH
        for tries in MORE_TRIES:
            again = np.flatnonzero(hard | self._failed(partial, rows))
            if len(again):
                better = self._in_runs(partial[again], tries, generator)[0]
                rows, hard[:] = replaced(rows, again, better), False
        return rows

    def _failed(self, partial: Partial, rows: Rows) -> Bools:
        """Where a rule is broken that other cells in the gaps might keep."""
        failed = np.zeros(len(partial), dtype=bool)
        relations: list[AnyRule | Condition] = [*self.codec.rules, *self.conditions]
        for relation in relations:
            failed |= relation.broken(rows) & ~partial.knows(relation.columns)
        return failed

    def _in_runs(
        self, partial: Partial, tries: int, generator: torch.Generator
    ) -> tuple[Rows, Floats]:
        step = max(self.codec.chunk_rows // tries, 1)
        runs = (partial[start : start + step] for start in range(0, len(partial), step))
        rows, worths = zip(*(self._filter(run, tries, generator) for run in runs), strict=True)
        return concatenate(rows), np.concatenate(worths)

    def _filter(
        self, partial: Partial, tries: int, generator: torch.Generator
    ) -> tuple[Rows, Floats]:
        """The completed rows, and how many independent tries each one's were worth."""
        count, done = len(partial), dict[str, Cells]()
        drawing = Steered(self.network, count * tries, generator)
        repeated, worths = partial[np.arange(count).repeat(tries)], np.full(count, float(tries))
        for name in self.codec.columns:
            done[name] = self._column(name, drawing, repeated, done)
            for rule in self.codec.closed_by(name, [*self.codec.rules, *self.conditions]):
                drawing.stuck |= rule.broken(done)
            drawing.log_weights += FAULT * drawing.stuck
            drawing.stuck[:] = False
            weights = normalised(drawing.log_weights.reshape(count, tries))
            thin = worth(weights) < COPY_BELOW * tries
            if thin.any():
                worths[thin] *= worth(weights[thin]) / tries
                copies = _copies(weights, drawing.uniform(count), tries)
                copies = np.where(thin.repeat(tries), copies, np.arange(count * tries))
                drawing.keep(copies)
                drawing.log_weights[thin.repeat(tries)] = 0
                done = take(done, copies)
        weights = normalised(drawing.log_weights.reshape(count, tries))
        worths *= worth(weights) / tries
        if self.guess:
            return self._guesses(done, weights), worths
        return take(done, _copies(weights, drawing.uniform(count), 1)), worths

    def _column(self, name: str, drawing: Steered, partial: Partial, done: Rows) -> Cells:
        column, count, known = self.codec.columns[name], len(partial), partial.known[name]
        limit, ahead = self.codec.limit(name, done), self._limits_ahead(name, partial, done)
        ahead += [drawing.aim(c, name, done) for c in self.codec.closed_by(name, self.conditions)]
        if not known.all():
            ahead += limits_for_totals(
                self.codec, name, done, self._wanted(drawing, partial), count
            )
        parts: list[Cells] = []
        for given in column.split(partial.rows[name]):
            offer = narrow = column.offer(parts, done, limit, count)
            if ahead:
                narrow = column.offer(parts, done, reduce(and_, ahead, limit), count)
            logits = drawing.logits(offer)
            if known.any():
                drawing.weigh(logits, offer, given, known)
            if self.shun_blanks and None in offer.field.labels:
                logits[:, offer.field.labels.index(None)] += SHUNNED
            parts.append(given.where(known, drawing.within(logits, offer, narrow, ~known)))
            drawing.tell(offer, parts[-1])
        return partial.rows[name].where(known, column.join(parts))

    def _wanted(self, drawing: Steered, partial: Partial) -> dict[str, Limit]:
        """The bounds that conditions and known numbers put on columns."""
        wanted = drawing.aims(self.conditions)
        for name, cells in partial.rows.items():
            if (is_number := ~np.isnan(cells.numbers)).any():
                aimed = wanted.get(name, Limit()).only(~is_number)
                wanted[name] = aimed & Limit(cells.numbers, cells.numbers)
        return wanted

    def _limits_ahead(self, name: str, partial: Partial, done: Rows) -> list[Limit]:
        """What rules leave open to a missing cell, given the known cells that come after it."""
        limits = []
        for rule in self.codec.rules:
            later = [other for other in rule.columns if other != name and other not in done]
            if name in rule.columns and later:
                rows = ~partial.known[name] & partial.knows(later)
                if rows.any():
                    limits.append(rule.limit(name, {**partial.rows, **done}).only(rows))
        return limits

    def _guesses(self, tries: Rows, weights: Floats) -> Rows:
        """Each cell's own best guess or, where those break a rule, the try nearest to them."""
        starts = np.arange(len(weights)) * weights.shape[1]
        best = {name: starts + _best(cells, weights) for name, cells in tries.items()}
        guesses = {name: tries[name][places] for name, places in best.items()}
        broken = np.any([starts < 0, *(rule.broken(guesses) for rule in self.codec.rules)], axis=0)
        misses = sum(
            cells.differs(cells[best[name].repeat(weights.shape[1])]).reshape(weights.shape)
            for name, cells in tries.items()
        )
        nearest = starts + (misses - np.log(weights + 1e-300) / 10).argmin(1)
        return {name: tries[name][np.where(broken, nearest, best[name])] for name in tries}


def _copies(weights: Floats, offsets: Floats, count: int) -> Ints:
    """Systematic resampling: `count` tries for each row, as places among all rows' tries."""
    marks = (np.arange(count) + 1 - offsets[:, None]) / count
    running = weights.cumsum(1)
    places = (running[:, None] < (marks * running[:, -1:])[..., None]).sum(-1)
    return (places + weights.shape[1] * np.arange(len(weights))[:, None]).ravel()


def _best(cells: Cells, weights: Floats) -> Ints:
    """For each row, the try with the likeliest label or, if a number is likelier, the median."""
    numbers, rows = cells.numbers.reshape(weights.shape), np.arange(len(weights))
    kinds = np.where(np.isnan(numbers), cells.labels.codes.reshape(weights.shape), -2)
    likeliest = ((kinds[..., None] == kinds[:, None]) * weights[:, None]).sum(-1).argmax(1)
    rising = numbers.argsort(1)
    running = np.take_along_axis(weights * (kinds == -2), rising, axis=1).cumsum(1)
    median = rising[rows, (running < running[:, -1:] / 2).sum(1)]
    return np.where(kinds[rows, likeliest] == -2, median, likeliest)
