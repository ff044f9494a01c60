"""What a search for rules may go by, and the test that a candidate must pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Moment
from synthtab.core.cells import DAY, Bools, Cells, Floats, Measure, Rows
from synthtab.privacy.accounting import Accountant
from synthtab.rules import AnyRule

# Shares of the budget, for each round.
VOTE, PROOF = 0.006, 0.02
MOST_VOTES, MOST_PROOFS, FEW_CANDIDATES = 2, 2, 6
# In deviations of the noise.
CLEAN = 2.5  # a count of exceptions up to this may be none
TELLING = 12  # the rows that chance must put in breach of a rule
MOST_UNSEEN = 0.03  # of the rows: if the noise could hide more exceptions, no search is made
DIRT = 0.002  # of the rows that a rule covers, which may break it beside those
CHANCE_ROWS = 2000
PURPOSE, PROVING = "search for rules", "proof of rules"


@dataclass(frozen=True)
class Candidate:
    """Rules that stand or fall together."""

    rules: tuple[AnyRule, ...]
    dirt: float  # how many rows may break them, noise aside

    def broken(self, rows: Rows) -> Bools:
        return np.any([rule.broken(rows) for rule in self.rules], axis=0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """`rows` has one real row of each unit, for mechanisms alone to read. All else is released."""

    accountant: Accountant
    rows: Rows
    count: int
    measures: Mapping[str, Measure]
    codec: TableCodec
    counts: Mapping[str, Floats]  # of each column's states

    @property
    def noise(self) -> float:
        """Of the count that proves a rule."""
        return self.accountant.noise_for(PROOF)

    @property
    def is_enough(self) -> bool:
        return CLEAN * self.noise <= MOST_UNSEEN * self.count

    @cached_property
    def by_chance(self) -> Rows:
        """Numbers and times as they would be if the columns had nothing to do with each other."""
        rng = np.random.default_rng(0)
        numeric = (name for name, measure in self.measures.items() if measure != "category")
        return {name: Cells.of_numbers(self._drawn(name, rng)) for name in numeric}

    def proven(self, candidates: Sequence[Candidate]) -> list[AnyRule]:
        """The rules that no more units break than noise and dirt explain.

        In a proof, a unit counts against the first candidate that it breaks. One that fails may
        so have hidden the exceptions to later ones, which are then counted again.
        """
        left, proven = self._outvoted(candidates), list[AnyRule]()
        for _ in range(MOST_PROOFS):
            if not left:
                break
            broken = self._broken(left)
            exact = np.bincount(broken.argmax(1)[broken.any(1)], minlength=len(left))
            counts = self.accountant.counts(PROVING, None, exact, PROOF)
            stands = counts <= CLEAN * self.noise + np.array([each.dirt for each in left])
            sure = int(stands.cumprod().sum())
            proven += [rule for each in left[:sure] for rule in each.rules]
            left = [left[place] for place in np.flatnonzero(stands)[sure:]]
        return proven

    def _outvoted(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Without those that many units break, and with the least doubtful first."""
        left, clean = list(candidates), CLEAN * self.accountant.noise_for(VOTE)
        for done in range(MOST_VOTES):
            if len(left) <= (FEW_CANDIDATES if done else 1):
                break
            votes = self.accountant.votes(PURPOSE, self._broken(left), VOTE)
            votes -= [each.dirt for each in left]
            left = [left[place] for place in np.argsort(votes) if votes[place] <= clean]
        return left

    def _broken(self, candidates: Sequence[Candidate]) -> Bools:
        return np.stack([each.broken(self.rows) for each in candidates], axis=1)

    def _drawn(self, name: str, rng: np.random.Generator) -> Floats:
        column = self.codec.columns[name]
        field = column.fields[0]
        counts = self.counts[name][: field.slot.states]
        states = rng.choice(len(counts), CHANCE_ROWS, p=counts / counts.sum())
        numbers = field.state_numbers[states]
        if field.quantile_map:
            free = field.precision.round(field.quantile_map.number(rng.normal(size=CHANCE_ROWS)))
            numbers = np.where(np.isnan(numbers) & (states >= len(field.labels)), free, numbers)
        has_clock = isinstance(column, Moment) and column.clock is not None
        return numbers + has_clock * rng.uniform(0, DAY, CHANCE_ROWS)
