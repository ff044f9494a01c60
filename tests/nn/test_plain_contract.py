"""What every architecture must do, under the paper's plain heads."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from synthtab import DensityEstimator
from synthtab.density.network import ArrayNetwork
from synthtab.nn import DESIGNS, sized
from synthtab.runtime import devices
from tests.making import shaken

pytestmark = pytest.mark.parametrize("name", DESIGNS)
TOLERANCE = 0.1 if devices.has_bf16("cpu") else 1e-4


def network_of(name, binary, **settings):
    generator, sizes = torch.Generator().manual_seed(0), sized(name, 16, components=3)
    network = ArrayNetwork(torch.tensor(binary), sizes, generator, **settings)
    return shaken(network, generator), generator


@settings(max_examples=4)
@given(columns=st.integers(1, 30), window=st.integers(0, 40))
def test_each_column_sees_all_earlier_ones_and_no_other(name, columns, window):
    network, generator = network_of(name, [False] * columns, window=window)
    rows = torch.randn(8, columns, generator=generator)
    before = network.predict(rows).means
    for column in range(columns):
        after = network.predict(rows.index_fill(1, torch.tensor(column), 9.0)).means
        moved = (before != after).flatten(1).any(1)
        assert not moved[: column + 1].any()
        assert moved[column + 1 : column + 1 + (4 if "rnn" in name else columns)].all()


def test_probabilities_of_bits_sum_to_one(name):
    network, _ = network_of(name, [True] * 6)
    every = torch.tensor(list(product([0.0, 1.0], repeat=6)))
    assert network(every).sum(1).exp().sum() == pytest.approx(1, abs=1e-3)


def test_the_density_integrates_to_one(name):
    network, _ = network_of(name, [False, True, False])
    line = torch.linspace(-4, 4, 130).sinh()  # fine near zero, and far out
    rows = torch.cartesian_prod(line, torch.tensor([0.0, 1.0]), line)
    density = network(rows).sum(1).exp().view(len(line), 2, -1).sum(1)
    assert torch.trapezoid(torch.trapezoid(density, line), line) == pytest.approx(1, abs=0.02)


def test_cached_steps_equal_the_full_pass(name):
    network, generator = network_of(name, [False] * 11)
    x = torch.randn(11, 5, network.slot_vectors.shape[-1], generator=generator)
    cache = network.trunk.cache(5)
    steps = [network.trunk(x[cache.slot, None], cache) for cache.slot in range(11)]
    torch.testing.assert_close(torch.cat(steps), network.trunk(x), atol=TOLERANCE, rtol=TOLERANCE)


@pytest.mark.parametrize("window", [0, 2])
def test_samples_follow_the_probabilities_of_the_full_pass(name, window):
    network, generator = network_of(name, [True] * 4, window=window)
    every = torch.tensor(list(product([0.0, 1.0], repeat=4)))
    numbers = network.sample(8000, generator) @ torch.tensor([8.0, 4, 2, 1])
    shares = torch.bincount(numbers.long(), minlength=16) / 8000
    torch.testing.assert_close(shares, network(every).sum(1).exp(), atol=0.02, rtol=0)


def test_a_known_distribution_is_recovered_in_its_own_units(name):
    rng = np.random.default_rng(0)
    bit, first = rng.random(4000) < 0.3, rng.normal(100, 20, 4000)
    mean = first / 200 + 0.2 * bit
    rows = np.column_stack([bit, first, rng.normal(mean, 0.05)])
    true = stats.bernoulli.logpmf(bit, 0.3) + stats.norm.logpdf(first, 100, 20)
    true += stats.norm.logpdf(rows[:, 2], mean, 0.05)
    small = {"width": 16, "layers": 1, "components": 2, "steps": 200, "batch": 96, "rate": 0.04}
    model = DensityEstimator(name, seed=0, **small).fit(rows[:3000])
    assert -0.03 < (true[3000:] - model.score_samples(rows[3000:])).mean() < 0.12
    made = model.sample(3000)
    assert made.mean(0) == pytest.approx(rows.mean(0), rel=0.12)
    np.testing.assert_allclose(np.corrcoef(made.T), np.corrcoef(rows.T), atol=0.1)
