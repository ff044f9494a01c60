"""The one way to look at the rows: through OpenDP's mechanisms, with every use added up.

Costs are Rényi divergences at one order, which follows from the budget alone. They therefore add
up even though each mechanism is chosen by what the earlier ones gave (Feldman and Zrnic, 2021).
"""

import math
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import opendp.prelude as dp
from opacus.accountants.analysis.rdp import compute_rdp, get_privacy_spent
from opacus.accountants.utils import get_noise_multiplier

from synthtab.cells import Floats, Ints
from synthtab.ledger import Budget, Entry

ORDERS = range(2, 500)
CONVERSION = "conversion to epsilon and delta"
SLACK = 1 - 1e-9  # so that no rounding carries a sum past the budget

dp.enable_features("contrib")


class Accountant:
    """Half of δ turns the sum into an (ε, δ) statement. The rest is for `thresholds` releases.

    A `share` is of all that the mechanisms may spend. Each unit must count once in what is passed.
    """

    def __init__(self, budget: Budget, thresholds: int) -> None:
        self.budget, self._threshold_delta = budget, SLACK * budget.delta / 2 / max(thresholds, 1)
        with _at_one_order():
            fees = {
                order: float(get_privacy_spent(orders=order, rdp=0, delta=budget.delta / 2)[0])
                for order in ORDERS
            }
        self.order = max(ORDERS, key=lambda order: (budget.epsilon - fees[order]) / order)
        self.entries = [Entry(CONVERSION, None, fees[self.order], budget.delta / 2)]
        self._allowance = budget.epsilon - fees[self.order]

    @property
    def epsilon(self) -> float:
        return math.fsum(entry.epsilon for entry in self.entries)

    @property
    def delta(self) -> float:
        return math.fsum(entry.delta for entry in self.entries)

    def noise_for(self, share: float) -> float:
        return math.sqrt(self.order / (2 * share * self._allowance))

    def counts(self, purpose: str, column: str | None, counts: Ints, share: float) -> Floats:
        """The counts of bins that are already known, with noise."""
        space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l2_distance(T="i64")
        noise = self.noise_for(share)
        mechanism = dp.m.make_gaussian(*space, scale=noise)
        self._charge(Entry(purpose, column, self.order * mechanism.map(1), noise=noise))
        return np.array(mechanism(counts.tolist()), float)

    def common(self, purpose: str, column: str, keys: Ints, share: float) -> dict[int, int]:
        """The keys whose counts, with noise, pass a threshold. Commonest first."""
        integers = dp.atom_domain(T="i64")
        space = dp.map_domain(integers, integers), dp.l02inf_distance(dp.absolute_distance(T="i64"))
        noise, one_unit = self.noise_for(share), (1, 1, 1)

        def mechanism(threshold: int) -> dp.Measurement:
            return dp.m.make_gaussian_threshold(*space, scale=noise, threshold=threshold)

        def is_high_enough(threshold: int) -> bool:
            return bool(mechanism(threshold).map(one_unit)[1] <= self._threshold_delta)

        threshold = bisect_left(range(math.ceil(10 * noise) + 10), True, 2, key=is_high_enough)
        rho, delta = mechanism(threshold).map(one_unit)
        self._charge(Entry(purpose, column, self.order * rho, delta, noise, threshold))
        distinct, counts = np.unique(keys, return_counts=True)
        released = mechanism(threshold)(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        return dict(sorted(released.items(), key=lambda item: -item[1]))

    def spend_the_rest(self, purpose: str, rate: float, steps: int) -> float:
        """The least noise at which so many Poisson batches can be afforded."""
        spent = math.fsum(entry.epsilon for entry in self.entries[1:])
        with _at_one_order():
            noise: float = get_noise_multiplier(
                target_epsilon=SLACK * self.budget.epsilon - spent,
                target_delta=self.budget.delta / 2,
                sample_rate=rate,
                steps=steps,
                accountant="rdp",
                epsilon_tolerance=1e-4 * self._allowance,
                alphas=[self.order],
            )
        cost = float(
            compute_rdp(q=rate, noise_multiplier=noise, steps=steps, orders=[self.order])[0]
        )
        self._charge(Entry(purpose, None, cost, noise=noise, rate=rate, steps=steps))
        return noise

    def _charge(self, entry: Entry) -> None:
        """Called before the mechanism runs."""
        if not (
            self.epsilon + entry.epsilon <= self.budget.epsilon
            and self.delta + entry.delta <= self.budget.delta
        ):
            raise RuntimeError(f"The budget has no room left for {entry.purpose}.")
        self.entries.append(entry)


@contextmanager
def _at_one_order() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimal order is the")
        yield
