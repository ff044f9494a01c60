"""Rows that meet conditions, by rejection from an adaptive importance sampler.

A column with a condition is drawn within it, and the row is weighted by how likely that was. Rows
are then accepted in proportion to their weights, so earlier columns shift as they should and no row
is used twice. Trial rounds first learn to tilt earlier columns towards rows of high weight.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from synthtab.codecs import FieldSupport, TableCodec, TensorCells
from synthtab.core.cells import Floats, Rows, concatenate, take
from synthtab.core.errors import SynthtabError
from synthtab.nn import Network
from synthtab.rules import Condition, Constraint, Membership
from synthtab.sampling.ancestral import sample
from synthtab.sampling.importance import ImportanceSampler, ess, normalised
from synthtab.sampling.tilt import ProposalTilt
from synthtab.sampling.totals import constraints_for_totals

MOST_ROUNDS = 12  # that found something
MOST_FRUITLESS = 100_000  # rows
SETTLED_ESS = 0.1  # of a round's rows: from here on, a round that gains little is the last
CUT_WEIGHT = 0.01  # the share of all weight that lies above the ceiling, and is lost
FEWEST_TRIED = 512  # rows of a trial round, however few are wanted
LEAST_ACCEPTED = 1 / 2000


class Proposal(ImportanceSampler):
    """Draws the first slots with their tilts and within the conditions, and the others freely."""

    tilts: Sequence[ProposalTilt]
    bounds: Mapping[str, Constraint]

    def asked_of(self, name: str) -> list[Constraint]:
        for_totals = constraints_for_totals(self.codec, name, self.known, self.bounds, self.count)
        return super().asked_of(name) + for_totals

    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        if len(self.choices) == len(self.tilts):
            return super().fill(name, part, support, narrow)
        everywhere, tilt = np.ones(self.count, dtype=bool), self.tilts[len(self.choices)]
        cells = self.within(self.logits(support), support, narrow, everywhere, tilt)
        self.feed(support, cells)
        return cells


class ConditionalSampler:
    def __init__(
        self,
        network: Network,
        codec: TableCodec,
        conditions: Sequence[Condition],
        generator: torch.Generator,
        wanted: int | None = None,
    ) -> None:
        """Where few rows are `wanted`, the trial rounds are smaller and fewer."""
        self.network, self.codec, self.conditions = network, codec, conditions
        named = {name for condition in conditions for name in condition.columns}
        names = list(codec.columns)
        self._tilted_columns = 1 + max(map(names.index, named))
        slots = sum(len(codec.columns[name].fields) for name in names[: self._tilted_columns])
        self._tilts = [ProposalTilt.neutral(slot) for slot in codec.slots[:slots]]

        most = np.inf if wanted is None else wanted
        size = int(min(max(most, FEWEST_TRIED), codec.chunk_rows))
        log_weights = self._adapt(size, most, generator)
        self._log_ceiling, self._accepted = _ceiling(log_weights), _accepted(log_weights)
        if self._accepted < LEAST_ACCEPTED:
            raise self._refusal("Too few rows meet")
        options = np.prod([condition.options for condition in conditions])
        self.share = min(float(options * np.exp(log_weights).mean()), 1.0)
        """Of the model's rows, those that meet the conditions."""

    def sample(self, count: int, generator: torch.Generator) -> Rows:
        chunks = [] if count else [sample(self.network, self.codec, 0, generator)]
        missing, fruitless = count, 0
        while missing:
            size = min(round(1.02 * missing / self._accepted) + 64, self.codec.chunk_rows)
            decoder = self._propose(size, generator)
            chances = np.exp(np.minimum(decoder.log_weights - self._log_ceiling, 0))
            accepted = np.flatnonzero(decoder.uniform(size) < chances)
            fruitless += size
            if len(accepted):
                decoder.keep(accepted)
                decoder.walk()
                good = np.flatnonzero(~decoder.stuck.cpu().numpy())[:missing]
                chunks.append(take(decoder.known, good))
                missing, fruitless = missing - len(good), 0 if len(good) else fruitless
            if fruitless > MOST_FRUITLESS:
                raise self._refusal("No row that keeps the table's rules meets")
        return concatenate(chunks)

    def _adapt(self, size: int, wanted: float, generator: torch.Generator) -> Floats:
        """Learn the tilts, and return the log-weights of a round drawn with them."""
        rounds, fruitless, last_ess = 0, 0, 0.0
        patience = MOST_FRUITLESS * size // self.codec.chunk_rows
        while True:
            decoder = self._propose(size, generator)
            if np.isinf(decoder.log_weights).all():
                if (fruitless := fruitless + size) > patience:
                    raise self._refusal(f"None of {patience:,} rows that were tried meets")
                continue
            weights, rounds = normalised(decoder.log_weights), rounds + 1
            rows = float(ess(weights))
            is_settled = rows > 0.8 * size or SETTLED_ESS * size < rows < 1.15 * last_ess
            # Another round would cost more than drawing all the wanted rows as things are.
            is_enough = rows > SETTLED_ESS * size and wanted < _accepted(decoder.log_weights) * size
            if is_settled or is_enough or rounds == MOST_ROUNDS:
                return decoder.log_weights
            # Where one row has nearly all the weight, the runners-up still show the way.
            weights = _tempered(decoder.log_weights)
            pairs = zip(self._tilts, decoder.choices, strict=True)
            self._tilts = [tilt.towards(*made, weights * ess(weights)) for tilt, made in pairs]
            last_ess = rows

    def _propose(self, count: int, generator: torch.Generator) -> Proposal:
        """Weighted rows, as far as the last column that a condition names."""
        decoder = Proposal(self.network, self.codec, self.conditions, count, generator)
        decoder.tilts, decoder.bounds = self._tilts, decoder.bounds_asked()
        decoder.walk(self._tilted_columns)
        decoder.log_weights[decoder.stuck.cpu().numpy()] = -np.inf
        return decoder

    def _refusal(self, opening: str) -> SynthtabError:
        named = {name for condition in self.conditions for name in condition.columns}
        rules = sorted(self.codec.rules, key=lambda rule: len(set(rule.columns) - named))
        ties = [str(rule) for rule in rules if not named.isdisjoint(rule.columns)][:3]
        cause = f"the rules ({'; '.join(ties)}) forbid it, or " if ties else ""
        moments = [c.term for c in self.conditions if isinstance(c, Membership) and c.term.is_time]
        days = [replace(term, part="date") for term in moments if not term.part]
        hint = f" For any time of a day, compare {days[0]}." if days else ""
        return SynthtabError(
            f"{opening} {' and '.join(map(str, self.conditions))}: {cause}"
            f"the table had next to no such rows. Loosen a condition.{hint}"
        )


def _tempered(log_weights: Floats) -> Floats:
    """Weights flattened until their effective sample size is a few dozen, if it can be."""
    for power in 0.7 ** np.arange(12):
        if ess(weights := normalised(power * log_weights)) >= 30:
            break
    return weights


def _accepted(log_weights: Floats) -> float:
    """The share of such rows that would be accepted."""
    return float(np.exp(log_weights - _ceiling(log_weights)).clip(max=1).mean())


def _ceiling(log_weights: Floats) -> float:
    """The log-weight from which a row is always accepted: one of the weights, nearly the top."""
    falling = -np.sort(-log_weights[np.isfinite(log_weights)])
    weights = normalised(falling)
    excess = np.cumsum(weights) - weights * np.arange(1, len(weights) + 1)
    return float(falling[np.searchsorted(excess, CUT_WEIGHT, side="right") - 1])
