"""The one way to look at the rows: through OpenDP's mechanisms, with every use added up.

Costs are Rényi divergences at one order, which follows from the budget alone. They therefore add
up even though each mechanism is chosen by what the earlier ones gave (Feldman and Zrnic, 2021).
"""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import opendp.prelude as dp

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.notices import without_basic_config
from synthtab.privacy.ledger import Budget, Entry, Ledger

with without_basic_config():
    from opacus.accountants.analysis.rdp import compute_rdp, get_privacy_spent
    from opacus.accountants.utils import get_noise_multiplier

ORDERS = range(2, 500)
CONVERSION = "conversion to epsilon and delta"
SLACK = 1 - 1e-9  # so that no rounding carries a sum past the budget
WHOLE_VOTE = 1000  # in the integers that are noised

dp.enable_features("contrib")


class Accountant:
    """Half of δ turns the sum into an (ε, δ) statement. The rest is for `thresholds` releases.

    A `share` is of all that the mechanisms may spend. Each unit must count once in what is passed.
    In a database, `table` is the one that the next entries are about.
    """

    def __init__(self, budget: Budget, thresholds: int) -> None:
        self.budget, self._threshold_delta = budget, SLACK * budget.delta / 2 / max(thresholds, 1)
        with _at_one_order():
            overheads = {
                order: float(get_privacy_spent(orders=order, rdp=0, delta=budget.delta / 2)[0])
                for order in ORDERS
            }
        self.order = max(ORDERS, key=lambda order: (budget.epsilon - overheads[order]) / order)
        self.entries = [Entry(CONVERSION, None, overheads[self.order], budget.delta / 2)]
        self._allowance = budget.epsilon - overheads[self.order]
        self.table: str | None = None

    @property
    def epsilon(self) -> float:
        return math.fsum(entry.epsilon for entry in self.entries)

    @property
    def delta(self) -> float:
        return math.fsum(entry.delta for entry in self.entries)

    @property
    def left(self) -> float:
        """The share that is not yet spent."""
        return (self.budget.epsilon - self.epsilon) / self._allowance

    def ledger(self, subject: str | None, count: int, public: Iterable[str]) -> Ledger:
        entries = (*self.entries[1:], self.entries[0])
        return Ledger(self.epsilon, self.delta, subject, count, self.order, entries, tuple(public))

    def noise_for(self, share: float) -> float:
        return math.sqrt(self.order / (2 * share * self._allowance))

    def counts(
        self, purpose: str, column: str | None, counts: Ints, share: float, reach: int = 1
    ) -> Floats:
        """The counts of bins that are already known, with noise.

        `reach` is how far one unit can move them all, as a Euclidean distance.
        """
        entry = Entry(purpose, column, 0, noise=self.noise_for(share))
        return self._noised(counts, entry, reach).astype(float)

    def votes(self, purpose: str, ballots: Bools, share: float) -> Floats:
        """The sums of [units, choices], with noise. A unit that marks k gives each 1 / √k."""
        return self.counts(purpose, None, tally(ballots), share, WHOLE_VOTE) / WHOLE_VOTE

    def common(self, purpose: str, column: str, keys: Ints, share: float) -> dict[int, int]:
        """The keys whose counts, with noise, reach a threshold. Commonest first."""
        # OpenDP 0.16's own threshold mechanism leaves counts equal to the threshold out of its δ.
        noise = self.noise_for(share)
        threshold, delta = _threshold(noise, self._threshold_delta)
        distinct, counts = np.unique(keys, return_counts=True)
        noised = self._noised(counts, Entry(purpose, column, 0, delta, noise, threshold))
        ranked = np.argsort(-noised)[: np.count_nonzero(noised >= threshold)]
        return dict(zip(distinct[ranked].tolist(), noised[ranked].tolist(), strict=True))

    def spend_the_rest(self, purpose: str, rate: float, steps: int, part: float = 1) -> float:
        """The least noise at which so many Poisson batches take this part of what is left."""
        spent = math.fsum(entry.epsilon for entry in self.entries[1:])
        kept = (1 - part) * self.left * self._allowance
        with _at_one_order():
            noise: float = get_noise_multiplier(
                target_epsilon=SLACK * self.budget.epsilon - spent - kept,
                target_delta=self.budget.delta / 2,
                sample_rate=rate,
                steps=steps,
                accountant="rdp",
                epsilon_tolerance=1e-4 * part * self._allowance,
                alphas=[self.order],
            )
        (cost,) = compute_rdp(q=rate, noise_multiplier=noise, steps=steps, orders=[self.order])
        self._charge(Entry(purpose, None, float(cost), noise=noise, rate=rate, steps=steps))
        return noise

    def _noised(self, counts: Ints, entry: Entry, reach: int = 1) -> Ints:
        """Charge the entry, at the ε that its noise costs, and add that discrete Gaussian noise."""
        space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l2_distance(T="i64")
        mechanism = dp.m.make_gaussian(*space, scale=reach * entry.noise)
        self._charge(replace(entry, epsilon=self.order * mechanism.map(reach)))
        return np.array(mechanism(counts.tolist()), np.int64)

    def _charge(self, entry: Entry) -> None:
        """Called before the mechanism runs."""
        if not (
            self.epsilon + entry.epsilon <= self.budget.epsilon
            and self.delta + entry.delta <= self.budget.delta
        ):
            raise RuntimeError(f"The budget has no room left for {entry.purpose}.")
        self.entries.append(replace(entry, table=self.table))


def tally(ballots: Bools) -> Ints:
    """Weights are rounded down, so no ballot is longer than a whole vote."""
    weights = (WHOLE_VOTE / np.sqrt(ballots.sum(1).clip(min=1))).astype(np.int64)
    return np.array([weights[marks].sum() for marks in ballots.T])


def _threshold(noise: float, most: float) -> tuple[int, float]:
    """The least threshold that a count of 1 reaches by a chance up to `most`, and that chance.

    The chance is a tail of the discrete Gaussian, which is summed until floats lose the rest.
    """
    draws = np.arange(math.ceil(15 * noise) + 2)
    tails = np.exp(-((draws / noise) ** 2) / 2)[::-1].cumsum()[::-1]
    chances = tails / (2 * tails[0] - 1) / SLACK
    draw = int(np.argmax(chances <= most))
    return 1 + draw, float(chances[draw])


@contextmanager
def _at_one_order() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimal order is the")
        yield
