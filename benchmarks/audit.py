"""A canary audit of a private fit, in one run (Steinke, Nasr and Jagielski, 2023).

python -m benchmarks.audit

Each canary is a row with a declared key of its own and random labels, and a coin decides whether it
is in the table. The attacker sees the model, and guesses "in" where the key makes the row likely.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy import optimize, special, stats

from benchmarks.common import publish
from synthtab.privacy.fit import Disclosure
from synthtab.privacy.ledger import Budget
from synthtab.privacy.table import PrivateTable
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile

CANARIES = 2000
GUESSED = 0.1  # of the canaries, at each end
CONFIDENCE = 0.95
LABELS = list("abcdefgh")
EPSILONS = 1, 4


def canaries(count: int, rng: np.random.Generator) -> pd.DataFrame:
    labels = {f"label {place}": rng.choice(LABELS, count) for place in range(5)}
    return pd.DataFrame(labels).assign(key=[f"k{number}" for number in range(count)])


def audit(budget: Budget, count: int) -> Iterator[tuple[int, int]]:
    """The right guesses and all guesses: for a fit, and for the same with no noise in training."""
    rng = np.random.default_rng(0)
    rows, is_in = canaries(count, rng), rng.random(count) < 0.5
    declared = {name: {"kind": "category", "categories": sorted(set(rows[name]))} for name in rows}
    table = PrivateTable(TableProfile(rows[is_in], SchemaOptions(Overrides(declared, subject=""))))
    known = Disclosure.of(table, budget, "trade")
    batch = known.codec.encode(known.schema.parse(rows))
    for plan in known.plan, replace(known.plan, noise=0):
        network = replace(known, plan=plan).trained(table, 0, torch.device("cpu"))
        place = list(known.codec.columns).index("key")
        likely = network(batch)[:, place]
        # The key's bias is mostly the noise of its count, which an attacker would take off.
        bias = network.heads.bias[network.first_state[place] + batch.state[:, place]]
        ranked, most = is_in[(likely - bias).argsort().numpy()], round(GUESSED * count)
        yield int(ranked[-most:].sum() + (~ranked[:most]).sum()), 2 * most


def empirical_epsilon(right: int, guesses: int, count: int, delta: float) -> float:
    """The largest ε that so many right guesses refute. δ's part is bounded by 2 δ a canary."""

    def doubt(epsilon: float) -> float:
        by_chance = stats.binom.sf(right - 1, guesses, special.expit(epsilon))
        return by_chance + 2 * count * delta - (1 - CONFIDENCE)

    return 0.0 if doubt(0) > 0 else optimize.brentq(doubt, 0, 30)


def rows_of() -> Iterator[list[str]]:
    for budget in map(Budget, EPSILONS):
        for noise, (right, guesses) in zip(("on", "off"), audit(budget, CANARIES), strict=True):
            found = empirical_epsilon(right, guesses, CANARIES, budget.delta)
            verdict = "caught" if found > budget.epsilon else "within the claim"
            yield [str(budget.epsilon), noise, f"{right} of {guesses}", f"{found:.2f}", verdict]


if __name__ == "__main__":
    publish("audit", ["Claimed ε", "Noise", "Right guesses", "Empirical ε", "Verdict"], rows_of())
