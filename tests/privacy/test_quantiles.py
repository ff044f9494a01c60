"""Quantiles from noised histograms. The noise cannot be seeded, so searches are judged in bulk."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from synthtab.core.cells import Cells
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.database.fields import ThriftyFinder
from synthtab.privacy.fields import CodecFinder
from synthtab.privacy.histograms import Histogram
from synthtab.privacy.ledger import Budget
from synthtab.privacy.quantiles import FAINT
from synthtab.privacy.table import count_column
from synthtab.schema.domains import Domain

SHARES = np.linspace(0.05, 0.95, 19)
BILLS = np.random.default_rng(0).gamma(0.8, 3000, 5000).round()
FINDERS = pytest.mark.parametrize("finder", [CodecFinder, ThriftyFinder])


def searched(finder, numbers, domain, noise, times=1):
    """Quantile maps, where a part of the budget buys counts with this much noise."""
    accountant = Accountant(Budget(1), 2 * times)
    finder = finder(accountant, count_column("bill"), (accountant.noise_for(1) / noise) ** 2)
    cells = Cells.of_numbers(np.round(numbers))
    return [finder.codec(cells, domain).field.quantile_map for _ in range(times)]


@FINDERS
@pytest.mark.parametrize("domain", [Domain(), Domain(low=0, high=1e9)])
def test_noise_does_not_squeeze_a_spread_column_into_a_corner(finder, domain):
    maps = searched(finder, BILLS, domain, noise=80, times=25)
    below = np.array([np.sort(BILLS).searchsorted(each.number(ndtri(SHARES))) for each in maps])
    errors = np.abs(below / len(BILLS) - SHARES).max(axis=1)
    assert errors.mean() < 0.08
    assert np.count_nonzero(errors > 0.25) <= 1


@FINDERS
def test_a_second_cluster_is_kept_however_far_off(finder):
    numbers = np.random.default_rng(0).normal(1, 0.1, 5000) * np.repeat([500, 5e5], [4200, 800])
    maps = searched(finder, numbers, Domain(), noise=30, times=3)
    found = np.median([each.number(ndtri([0.4, 0.95])) for each in maps], axis=0)
    assert found == pytest.approx([500, 5.2e5], rel=0.5)


@FINDERS
@pytest.mark.parametrize("limits", [(0, 0), (-np.inf, 0), (0, 1e200), (-(2.0**63), 2.0**63)])
@pytest.mark.parametrize("mass", [0, np.inf])
def test_any_limits_give_finite_knots(finder, limits, mass):
    (found,) = searched(finder, np.append([mass] * 1000, -BILLS[:50]), Domain(*limits), noise=30)
    assert found is None or np.isfinite(found.numbers).all()


def test_a_far_bin_needs_more_than_a_near_one():
    counts = np.array([15.0, 400, 300, 90, 15, 20])
    trimmed = Histogram(np.array([0.0, 1, 2, 3, 4, 5, 1000]), counts, noise=10).trimmed()
    assert (trimmed.span, trimmed.counts.tolist()) == ((0, 5), [15, 400, 300, 90, 15])


def test_a_tail_of_faint_bins_is_kept_though_none_is_clear():
    counts = np.array([60.0, 20, 25, -5, 25, 20, 0, -10])
    assert Histogram(np.arange(9.0), counts, noise=10).trimmed().span == (0, 6)


def test_a_clear_bin_is_kept_beyond_empty_ones_whose_noise_is_not():
    counts = np.array([900.0, 0, 8, -9, 0, 7, 0, -4, 0, 0, 0, 45, 12])
    trimmed = Histogram(np.arange(14.0), counts, noise=10).trimmed()
    assert trimmed.counts.tolist() == [900, *[1] * 10, 45]


def test_noise_alone_is_seldom_taken_for_numbers():
    noises = np.random.default_rng(0).normal(size=(1000, 16))
    strengths = np.array([Histogram(np.arange(17.0), each).trimmed().strength for each in noises])
    assert (strengths >= FAINT).mean() < 0.02


def test_numbers_are_even_in_ratio_within_a_wide_bin():
    histogram = Histogram(np.array([99.0, 100, 10_000]), np.array([50.0, 50]))
    assert histogram.quantiles(np.array([0.5, 0.75])) == pytest.approx([100, 1000], rel=1e-3)


@given(st.lists(st.floats(-1e60, 1e60), min_size=2, max_size=20, unique=True), st.integers(0, 99))
def test_any_counts_give_a_rising_map_within_their_edges(edges, seed):
    edges = np.sort(edges)
    counts = np.random.default_rng(seed).normal(5, 10, len(edges) - 1)
    trimmed = Histogram(edges, counts, noise=10).trimmed()
    assert (np.diff(trimmed.quantile_map().numbers) > 0).all()
    assert (
        edges[0] <= trimmed.quantiles(SHARES).min() <= trimmed.quantiles(SHARES).max() <= edges[-1]
    )
