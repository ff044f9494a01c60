import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from synthtab.models.mixture import Mixture, choose

WEIGHTS, MEANS, SCALES = np.array([0.3, 0.7]), np.array([-1.0, 0.8]), np.array([0.5, 0.3])


def mixture(rows, shift=0.0):
    weights, means, scales = (
        torch.tensor(values, dtype=torch.float32).expand(rows, -1)
        for values in (WEIGHTS, MEANS, SCALES)
    )
    return Mixture(weights, means + shift, scales)


def cdf(x):
    return stats.norm.cdf(np.asarray(x)[..., None], MEANS, SCALES) @ WEIGHTS


@given(st.floats(-4, 3), st.floats(0.01, 3))
def test_mass_is_the_difference_of_the_cdf(low, width):
    mass = mixture(1).mass(torch.tensor([[low, low + width]]))
    assert mass.item() == pytest.approx(cdf(low + width) - cdf(low), rel=2e-3, abs=1e-12)


@pytest.mark.parametrize(("low", "high"), [(-9, 9), (-0.5, 0.6), (2.2, 9), (-9, -3.5)])
def test_draws_follow_the_truncated_distribution(low, high):
    bounds = torch.tensor([low, high], dtype=torch.float32).expand(4000, 2)
    draws = mixture(4000).sample(bounds, torch.Generator().manual_seed(0)).numpy()
    assert stats.kstest(draws, lambda x: (cdf(x) - cdf(low)) / (cdf(high) - cdf(low))).pvalue > 0.01


def test_a_drawn_score_moves_with_the_means():
    shift = torch.zeros((), requires_grad=True)
    moving, bounds = mixture(1000, shift), torch.tensor([-9.0, 9.0]).expand(1000, 2)
    scores = moving.sample(bounds, torch.Generator().manual_seed(0)).detach()
    moving.reparameterise(scores, bounds).mean().backward()
    assert shift.grad.item() == pytest.approx(1, abs=0.01)


def test_choose_follows_the_weights_and_never_takes_a_zero():
    weights = torch.tensor([0.0, 2, 0, 6, 0]).expand(20_000, -1)
    counts = torch.bincount(choose(weights, torch.Generator().manual_seed(0)), minlength=5)
    assert counts[[0, 2, 4]].sum() == 0
    assert counts[3] / 20_000 == pytest.approx(0.75, abs=0.01)
