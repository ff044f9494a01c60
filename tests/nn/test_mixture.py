import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from synthtab.nn.mixture import Mixture, choose

WEIGHTS, MEANS, SCALES = np.array([0.3, 0.7]), np.array([-1.0, 0.8]), np.array([0.5, 0.3])


def mixture(rows, shift=0.0):
    """One component in each view."""
    weights, means, scales = (
        torch.tensor(values, dtype=torch.float32)[:, None, None].expand(-1, 1, rows)
        for values in (WEIGHTS, MEANS, SCALES)
    )
    return Mixture(weights, means + shift, scales)


def span(low, high, rows=1):
    """The same in both views."""
    return torch.tensor([(low + high) / 2, (high - low) / 2]).expand(rows, 2, 2)


def cdf(x):
    return stats.norm.cdf(np.asarray(x)[..., None], MEANS, SCALES) @ WEIGHTS


@given(st.floats(-4, 3), st.floats(-6, 0.5))
def test_mass_is_the_difference_of_the_cdf_however_narrow(low, log_width):
    high = low + 10**log_width
    mass = mixture(1).log_mass(span(low, high)).exp()
    assert mass.item() == pytest.approx(cdf(high) - cdf(low), rel=5e-3, abs=1e-14)


def test_each_view_is_measured_over_its_own_span():
    cell = torch.tensor([[[-1.0, 1e-9], [0.5, 3e-12]]])
    expected = stats.norm.pdf([-1, 0.5], MEANS, SCALES) * [2e-9, 6e-12] @ WEIGHTS
    assert mixture(1).log_mass(cell).item() == pytest.approx(np.log(expected), abs=1e-3)


@pytest.mark.parametrize(("low", "high"), [(-9, 9), (-0.5, 0.6), (2.2, 9), (-9, -3.5)])
def test_draws_follow_the_truncated_distribution(low, high):
    _, draws = mixture(4000).sample(span(low, high, 4000), torch.Generator().manual_seed(0))
    truncated = stats.kstest(draws, lambda x: (cdf(x) - cdf(low)) / (cdf(high) - cdf(low)))
    assert truncated.pvalue > 0.01


def test_a_drawn_score_moves_with_the_means():
    shift = torch.zeros((), requires_grad=True)
    moving, bounds = mixture(1000, shift), span(-9, 9, 1000)
    scores = moving.sample(bounds, torch.Generator().manual_seed(0))[1].detach()
    cell = torch.stack([scores, torch.full_like(scores, 1e-4)], dim=-1)[:, None].expand(-1, 2, -1)
    moving.reparameterise(cell, bounds).mean().backward()
    assert shift.grad.item() == pytest.approx(1, abs=0.01)


def test_choose_follows_the_weights_and_never_takes_a_zero():
    weights = torch.tensor([0.0, 2, 0, 6, 0]).expand(20_000, -1)
    counts = torch.bincount(choose(weights, torch.Generator().manual_seed(0)), minlength=5)
    assert counts[[0, 2, 4]].sum() == 0
    assert counts[3] / 20_000 == pytest.approx(0.75, abs=0.01)
