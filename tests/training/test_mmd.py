import numpy as np
import pytest
import torch

from synthtab.models.crew import Crew
from synthtab.sampling import sample
from synthtab.training import Plan
from synthtab.training.mmd import KERNELS, mmd
from synthtab.training.objective import Objective
from synthtab.training.optimiser import Optimiser
from tests.making import codec_of, drawer, table, untrained


def columns(mean, shares, seed, spread=1.0):
    rng = np.random.default_rng(seed)
    return table(x=rng.normal(mean, spread, 2000), colour=rng.choice(list("abc"), 2000, p=shares))


@pytest.fixture(scope="module")
def codec():
    return codec_of(*columns(0, [1 / 3] * 3, seed=0))


@pytest.mark.parametrize("kernel", KERNELS)
def test_mmd_alone_pulls_a_model_onto_shifted_and_skewed_columns(codec, kernel):
    target = codec.encode(columns(1.0, [0.8, 0.15, 0.05], seed=1, spread=0.5)[0])
    network, generator = untrained(codec)

    def mean_and_share():
        rows = sample(network, codec, 4000, generator)
        return rows["x"].numbers.mean(), (rows["colour"].labels == "a").mean()

    assert mean_and_share() == pytest.approx((0, 1 / 3), abs=0.06)
    plan = Plan(120, likelihood_weight=0, mmd_weight=1, mmd_every=1, mmd_kernel=kernel)
    optimiser = Optimiser(network, plan.decay)
    objective = Objective(network, plan, drawer(codec), 0, Crew(network.device))
    for step in range(plan.steps):
        batch = target.take(torch.randint(target.rows, (128,), generator=generator))
        objective.backward(batch, step)
        optimiser.step(0.02 * (1 - step / plan.steps))
    assert mean_and_share() == pytest.approx((1, 0.8), abs=0.08)


@pytest.mark.parametrize("kernel", KERNELS.values())
def test_mmd_is_near_zero_only_for_the_same_distribution(codec, kernel):
    network, generator = untrained(codec)
    first, same, other = (
        codec.encode(columns(mean, [1 / 3] * 3, seed)[0]).take(slice(400))
        for mean, seed in [(0, 1), (0, 2), (1, 3)]
    )
    alike, apart = (mmd(network, first, rows, kernel, generator).item() for rows in (same, other))
    assert abs(alike) < apart / 10


def test_the_default_objective_includes_mmd():
    assert Plan(1).mmd_weight > 0
    assert Plan(1).likelihood_weight > 0
