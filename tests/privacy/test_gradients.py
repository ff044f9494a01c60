import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from synthtab.nn import DESIGNS, Network, sized
from synthtab.privacy.dpsgd import NoisyGradient, clipped, row_gradients
from synthtab.privacy.units import Units
from synthtab.runtime import devices
from synthtab.runtime.pool import WorkerPool
from synthtab.training import Plan
from tests.making import codec_of, shaken, table

ROWS = 200


@pytest.fixture(scope="module")
def encoded():
    rng = np.random.default_rng(0)
    rows, measures = table(
        a=rng.choice(list("xyz"), ROWS), b=rng.normal(size=ROWS).round(2), c=rng.poisson(2, ROWS)
    )
    codec = codec_of(rows, measures)
    return codec.slots, codec.encode(rows)


def network_of(slots, name="trade"):
    generator = torch.Generator().manual_seed(0)
    return shaken(Network(slots, sized(name, 8), generator), generator).requires_grad_(True)


def gradient_of(encoded, **plan):
    slots, batch = encoded
    units, pool = Units(np.arange(ROWS)), WorkerPool(torch.device("cpu"))
    return NoisyGradient(
        network_of(slots), Plan(9, **plan), units, lambda r: batch.take(torch.tensor(r)), pool
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_per_row_gradients_equal_those_from_a_loop(encoded, name):
    network, batch = network_of(encoded[0], name), encoded[1].take(slice(4))
    weights = {name: weight.detach() for name, weight in network.named_parameters()}
    together = torch.cat(row_gradients(network, weights, batch), dim=1)
    for row, found in enumerate(together):
        with devices.row_by_row():
            loss = -network(batch.take(slice(row, row + 1))).sum()
        alone = torch.autograd.grad(loss, list(network.parameters()))
        expected = torch.cat([each.flatten() for each in alone])
        torch.testing.assert_close(found, expected, atol=1e-4 * expected.norm().item(), rtol=0)


@pytest.mark.parametrize("name", ["trade", "rnn", "rnn-lstm"])
def test_the_unrolled_networks_are_those_that_draw_the_rows(encoded, name):
    network = network_of(encoded[0], name)
    with devices.row_by_row():
        unrolled = network.hidden(encoded[1])
    tolerance = 0.02 if devices.has_bf16("cpu") else 1e-5
    assert (unrolled - network.hidden(encoded[1])).abs().mean() < tolerance


@settings(max_examples=15)
@given(st.sets(st.integers(1, ROWS - 1), max_size=30), st.sampled_from([0.01, 1.0, 5.0]))
def test_one_row_moves_the_clipped_sum_by_at_most_the_bound(encoded, others, bound):
    gradient, others = gradient_of(encoded, clip=bound), np.array(sorted(others), dtype=int)
    moved = (gradient.clipped_sum(np.append(others, 0)) - gradient.clipped_sum(others)).norm()
    assert 0.9 * min(bound, 1) < moved <= bound


@pytest.mark.parametrize("wild", [1e30, float("inf"), float("nan")])
def test_a_wild_gradient_is_bounded_too(wild):
    gradients = [torch.tensor([[0.3], [wild]]), torch.tensor([[0.4], [1.0]])]
    assert (
        clipped(gradients, 1.0, torch.tensor([True, True])) - torch.tensor([0.3, 0.4])
    ).norm() <= 1


def test_every_weight_gets_noise_of_the_planned_size_even_from_an_empty_batch(encoded):
    gradient = gradient_of(encoded, clip=3.0, noise=2.0)
    first, second = (gradient.noised_sum(np.zeros(0, int)) for _ in range(2))
    assert (first != second).all()
    assert first.std() == pytest.approx(6, rel=0.1)  # at least six standard errors


def test_the_noise_is_gaussian_and_independent(encoded):
    gradient = gradient_of(encoded, clip=1.0, noise=1.0)
    noise = np.stack([gradient.noised_sum(np.zeros(0, int)) for _ in range(200)])
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-9
    for neighbours in noise[1:] * noise[:-1], noise[:, 1:] * noise[:, :-1]:
        assert abs(neighbours.mean()) < 6 / neighbours.size**0.5


def test_units_join_a_batch_by_independent_chance_and_bring_one_row():
    owners = np.concatenate([np.arange(2000), np.zeros(500, int), np.full(50, -1)])
    batches = [Units(owners).batch(0.1) for _ in range(400)]
    assert all(len(set(owners[rows]) - {-1}) == len(rows) for rows in batches)
    sizes = np.array([len(rows) for rows in batches])
    assert sizes.mean() == pytest.approx(200, abs=5)
    assert sizes.std() == pytest.approx((2000 * 0.1 * 0.9) ** 0.5, rel=0.25)
    assert len({rows[0] for rows in batches if owners[rows[0]] == 0}) > 5
