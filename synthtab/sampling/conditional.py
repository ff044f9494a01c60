"""Rows that meet conditions, by rejection from an adaptive importance sampler.

A column with a condition is drawn within it, and the row is weighted by how likely that was. Rows
are then accepted in proportion to their weights, so earlier columns shift as they should and no row
is used twice. Trial rounds first learn to lean earlier columns towards rows of high weight.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import and_

import numpy as np
import torch

from synthtab.cells import Cells, Floats, Rows, concatenate, take
from synthtab.codecs import TableCodec
from synthtab.errors import SynthtabError
from synthtab.models import Network
from synthtab.rules import Condition, Membership
from synthtab.sampling.foresight import limits_for_totals
from synthtab.sampling.leaning import Lean
from synthtab.sampling.plain import keeping_rules, sample
from synthtab.sampling.steering import Steered, normalised, worth

MOST_ROUNDS = 12  # that found something
MOST_FRUITLESS = 100_000  # rows
SETTLED_WORTH = 0.1  # of a round's rows: from here on, a round that gains little is the last
CUT_WEIGHT = 0.01  # the share of all weight that lies above the ceiling, and is lost
LEAST_ACCEPTED = 1 / 2000


class Conditional:
    def __init__(
        self,
        network: Network,
        codec: TableCodec,
        conditions: Sequence[Condition],
        generator: torch.Generator,
    ) -> None:
        self.network, self.codec, self.conditions = network, codec, conditions
        named = {name for condition in conditions for name in condition.columns}
        names = list(codec.columns)
        self._steered = names[: 1 + max(map(names.index, named))]
        slots = sum(len(codec.columns[name].fields) for name in self._steered)
        self._leans = [Lean.upright(slot) for slot in codec.slots[:slots]]

        log_weights = self._adapt(generator)
        self._log_ceiling = _ceiling(log_weights)
        self._accepted = float(np.exp(log_weights - self._log_ceiling).clip(max=1).mean())
        if self._accepted < LEAST_ACCEPTED:
            raise self._refusal("Too few rows meet")
        options = np.prod([condition.options for condition in conditions])
        self.share = min(float(options * np.exp(log_weights).mean()), 1.0)
        """Of the model's rows, those that meet the conditions."""

    def sample(self, count: int, generator: torch.Generator) -> Rows:
        chunks = [sample(self.network, self.codec, 0, generator)]
        missing, fruitless = count, 0
        while missing:
            size = min(round(1.02 * missing / self._accepted) + 64, self.codec.chunk_rows)
            drawing, known = self._propose(size, generator)
            chances = np.exp(np.minimum(drawing.log_weights - self._log_ceiling, 0))
            accepted = np.flatnonzero(drawing.uniform(size) < chances)
            fruitless += size
            if len(accepted):
                drawing.keep(accepted)
                rows = self.codec.walk(len(accepted), drawing.fill, take(known, accepted))
                good = np.flatnonzero(keeping_rules(self.codec, rows) & ~drawing.stuck)[:missing]
                chunks.append(take(rows, good))
                missing, fruitless = missing - len(good), 0 if len(good) else fruitless
            if fruitless > MOST_FRUITLESS:
                raise self._refusal("No row that keeps the table's rules meets")
        return concatenate(chunks)

    def _adapt(self, generator: torch.Generator) -> Floats:
        """Learn the leans, and return the log-weights of a round drawn with them."""
        size, rounds, fruitless, last_worth = self.codec.chunk_rows, 0, 0, 0.0
        while True:
            drawing = self._propose(size, generator)[0]
            if np.isinf(drawing.log_weights).all():
                if (fruitless := fruitless + size) > MOST_FRUITLESS:
                    raise self._refusal(f"None of {MOST_FRUITLESS:,} rows that were tried meets")
                continue
            weights, rounds = normalised(drawing.log_weights), rounds + 1
            rows = float(worth(weights))
            is_settled = rows > 0.8 * size or SETTLED_WORTH * size < rows < 1.15 * last_worth
            if is_settled or rounds == MOST_ROUNDS:
                return drawing.log_weights
            # Where one row has nearly all the weight, the runners-up still show the way.
            weights = _tempered(drawing.log_weights)
            pairs = zip(self._leans, drawing.choices, strict=True)
            self._leans = [lean.towards(*made, weights * worth(weights)) for lean, made in pairs]
            last_worth = rows

    def _propose(self, count: int, generator: torch.Generator) -> tuple[Steered, Rows]:
        """Weighted rows, as far as the last column that a condition names."""
        drawing, leans = Steered(self.network, count, generator), iter(self._leans)
        known: dict[str, Cells] = {}
        everywhere, wanted = np.ones(count, dtype=bool), drawing.aims(self.conditions)
        for name in self._steered:
            column, limit = self.codec.columns[name], self.codec.limit(name, known)
            closing = self.codec.closed_by(name, self.conditions)
            ahead = [drawing.aim(each, name, known) for each in closing]
            ahead += limits_for_totals(self.codec, name, known, wanted, count)
            wished = reduce(and_, ahead, limit)
            parts: list[Cells] = []
            for _ in column.fields:
                offer = column.offer(parts, known, limit, count)
                narrow = column.offer(parts, known, wished, count) if ahead else offer
                logits = drawing.logits(offer)
                parts.append(drawing.within(logits, offer, narrow, everywhere, next(leans)))
                drawing.tell(offer, parts[-1])
            known[name] = column.join(parts)
            for relation in (*closing, *self.codec.closed_by(name, self.codec.rules)):
                drawing.stuck |= relation.broken(known)
        drawing.log_weights[drawing.stuck] = -np.inf
        return drawing, known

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
    """Weights flattened until they are worth a few dozen rows, if so many have any."""
    for power in 0.7 ** np.arange(12):
        if worth(weights := normalised(power * log_weights)) >= 30:
            break
    return weights


def _ceiling(log_weights: Floats) -> float:
    """The log-weight from which a row is always accepted: one of the weights, nearly the top."""
    falling = -np.sort(-log_weights[np.isfinite(log_weights)])
    weights = normalised(falling)
    excess = np.cumsum(weights) - weights * np.arange(1, len(weights) + 1)
    return float(falling[np.searchsorted(excess, CUT_WEIGHT, side="right") - 1])
