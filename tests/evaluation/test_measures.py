"""The statistics agree with other libraries, and their intervals hold."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist, cityblock
from sklearn.metrics import r2_score, roc_auc_score

from synthtab.core.wording import listed, percent
from synthtab.evaluation import intervals, run
from synthtab.evaluation.encoding import nearest
from synthtab.evaluation.fidelity.columns import ks_distance, total_variation
from tests.evaluation.people import attacks, column, judged, leaking, people

NUMBERS = st.lists(st.integers(-5, 5) | st.floats(-9, 9), min_size=1, max_size=50).map(np.array)
CODES = st.lists(st.integers(0, 6), min_size=1, max_size=50).map(np.array)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of SciPy's p-value, which is not used
@given(NUMBERS, NUMBERS)
def test_ks_agrees_with_scipy(first, second):
    expected = stats.ks_2samp(first, second, method="asymp").statistic
    assert ks_distance(first, second) == pytest.approx(expected)


@given(CODES, CODES)
def test_total_variation_agrees_with_scipy(first, second):
    shares = [[np.mean(side == code) for code in range(7)] for side in (first, second)]
    assert total_variation(first, second) == pytest.approx(cityblock(*shares) / 2)


def test_distances_agree_with_sdmetrics():
    i, j = np.arange(300), np.arange(240)
    colours = np.array(["red", "green", "blue", "grey", "pink"])
    real = {
        "amount": np.where(i % 11, i * 37 % 101 / 4, np.nan),
        "count": i * i % 7,
        "colour": np.where(i % 13, colours[i * i % 7 % 4], None),
    }
    made = {
        "amount": np.where(j % 5, j * j % 89 / 3, np.nan),
        "count": j % 6,
        "colour": np.where(j % 9, colours[[0, 1, 2, 4, 0]][j % 5], None),
    }
    result = judged(pd.DataFrame(real), pd.DataFrame(made))
    # KSComplement and TVComplement of SDMetrics 0.32.0 on these columns.
    expected = {"amount": 0.784313725490, "count": 0.786666666667, "colour": 0.798122069351}
    for name, complement in expected.items():
        assert 1 - column(result, name).distance == pytest.approx(complement, abs=1e-6)


def test_the_association_of_two_numbers_is_spearmans(real, fresh):
    pairs = judged(real[["age", "income"]], fresh[["age", "income"]]).evidence.pairs
    expected = stats.spearmanr(real.age, real.income).statistic
    assert pairs.real[0][1] == pytest.approx(expected, abs=0.005)


@given(CODES)
def test_scores_agree_with_scikit_learn(codes):
    scores = np.append(codes, [3, 3]).astype(float)
    truth = np.arange(len(scores)) % 2
    assert intervals.auc(scores, truth == 1).value == pytest.approx(roc_auc_score(truth, scores))
    assert intervals.r_squared(scores, truth).value == pytest.approx(r2_score(truth, scores))


@given(st.integers(0, 50), st.integers(1, 50))
def test_a_rate_has_wilsons_interval(hits, misses):
    expected = stats.binomtest(hits, hits + misses).proportion_ci(0.99, method="wilson")
    found = intervals.rate(np.arange(hits + misses) < hits)
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("repeats", [1, 6])
def test_the_interval_of_an_auc_covers_the_truth_however_rows_cluster(repeats):
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(200), repeats)
    positive, truth = clusters % 2 == 0, stats.norm.cdf(1 / np.sqrt(2))
    samples = (rng.normal(size=200)[clusters] + positive for _ in range(400))
    found = [intervals.auc(scores, positive).estimate(clusters) for scores in samples]
    assert np.mean([one.low < truth < one.high for one in found]) > 0.97
    assert np.mean([one.high - one.low for one in found]) < 0.2


def test_nearest_agrees_with_scipy_and_skips_a_subjects_own_rows():
    points, owners = np.random.default_rng(0).normal(size=(300, 4)), np.arange(300) // 3
    expected = np.where(owners[:, None] == owners, np.inf, cdist(points, points))
    distances, _ = nearest(points, points, 3, (owners, owners))
    np.testing.assert_allclose(distances, np.sort(expected)[:, :3])


def test_chosen_targets_are_neither_noise_nor_spelled_out(real, fresh, holdout):
    def widened(table):
        noise = np.random.default_rng(len(table)).normal(size=len(table)).round(3)
        return table.assign(tier=table.plan.str.upper(), months=table.age * 12, noise=noise)

    targets = judged(widened(real), widened(fresh), widened(holdout)).evidence.targets
    assert {target.column for target in targets} == {"left", "income", "spend"}
    for target in targets:
        assert target.baseline < target.synthetic.low < target.real.value < target.synthetic.high
        assert target.agreement > 0.6


def test_a_large_table_is_sampled_but_searched_whole_for_copies():
    rows = 3 * run.MOST_ROWS
    real, fresh = (people(rows, seed)[["income", "spend"]] for seed in (1, 2))
    result = judged(real, leaking(fresh, real), targets=["spend"])
    assert (result.evidence.sizes.real, result.evidence.sizes.sampled) == (rows, run.MOST_ROWS)
    assert result.evidence.privacy.equal_rows == pytest.approx(0.1, abs=0.005)
    assert attacks(result)["exact_copies"] == "fail"


def test_figures_and_names_read_plainly():
    shares = [0, 0.0002, 0.034, 0.5, 0.996, 0.9999, 1]
    words = ["0%", "under 0.1%", "3.4%", "50%", "99.6%", "over 99.9%", "100%"]
    assert [percent(share) for share in shares] == words
    assert [listed("a"), listed("ab")] == ["“a”", "“a” and “b”"]
    assert listed("abcdef") == "“a”, “b”, “c” and 3 more"
