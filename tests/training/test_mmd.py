import numpy as np
import pandas as pd
import pytest
import torch

from synthtab import Synthesizer
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling import sample
from synthtab.training import Plan, StoppingRule, Trainer
from synthtab.training.mmd import KERNELS, mmd
from synthtab.training.objective import TableGradient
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
    plan = Plan(120, rate=0.02, likelihood_weight=0, mmd_weight=1, mmd_every=1, mmd_kernel=kernel)
    picks = (torch.randint(target.rows, (128,), generator=generator) for _ in range(plan.steps))
    pool = WorkerPool(network.device)
    gradient = TableGradient(network, plan, map(target.take, picks), drawer(codec), 0, pool)
    Trainer(network, plan, gradient, StoppingRule()).run()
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


def test_mmd_shapes_the_weights_of_a_default_fit():
    """The two differ in nothing but MMD, so without it they would score every row alike."""
    x = np.random.default_rng(0).normal(size=600)
    rows = pd.DataFrame({"x": x.round(2), "sign": np.where(x > 0, "up", "down")})
    default, without = (
        Synthesizer(0, **options).fit(rows).score_samples(rows)
        for options in ({}, {"architecture": "trade-no-mmd"})
    )
    assert np.abs(default - without).max() > 1e-3
