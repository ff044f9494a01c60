import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from synthtab import SynthtabError
from synthtab.core.cells import Cells
from synthtab.model.fairness import independent
from synthtab.rules.parity import Bins
from synthtab.rules.terms import Term
from tests.density.known import keeps_the_rules


def test_the_target_is_independent_of_the_groups_and_the_rest_stays(model, truth, caplog):
    made = model.sample(2000, fair="churn: country", where="country in [DE, FR]", seed=0)
    real = truth[truth.country.isin(["DE", "FR"])]
    rates = (made.churn == "yes").groupby(made.country).mean()
    assert rates["DE"] == pytest.approx(rates["FR"], abs=0.002)
    assert rates["DE"] == pytest.approx((real.churn == "yes").mean(), abs=0.03)
    assert (made.country == "DE").mean() == pytest.approx((real.country == "DE").mean(), abs=0.03)
    heights = [each.groupby("country").height.mean().to_numpy() for each in (made, real)]
    assert heights[0] == pytest.approx(heights[1], abs=1.5)
    assert len(made) == 2000
    assert keeps_the_rules(made)
    assert 'the share of churn = "yes" differs by up to 0.' in caplog.text


def test_numbers_are_cut_into_ranges_and_the_target_may_be_balanced(model):
    made = model.sample(1000, fair="churn: height", balance="churn", seed=0)
    heights = made.groupby("churn").height
    assert heights.size().tolist() == pytest.approx([500, 500], abs=3)
    assert abs(heights.mean().diff().iloc[1]) < 0.8  # it is 3.5 in the real rows


def test_an_outcome_that_a_rule_forbids_is_named_and_the_others_are_evened_out(model, caplog):
    made = model.sample(300, fair="city: country", where="city in [Bonn, Paris, Lyon]", seed=0)
    assert len(made) == 300
    assert keeps_the_rules(made)
    assert "not wholly fair" in caplog.text


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"fair": "churn"}, "name the sensitive columns too"),
        ({"fair": "churn: city, churn"}, "names 'churn' twice"),
        ({"fair": "churn: id"}, "no modelled column is called 'id'"),
        ({"fair": ["churn", "city"]}, "as text"),
        ({"fair": "churn: city", "given": pd.DataFrame({"seats": [1]})}, "cannot be made fair"),
        ({"fair": "churn: city", "subjects": 1}, "number of subjects"),
    ],
)
def test_what_cannot_be_fair_is_refused(model, asked, cause):
    with pytest.raises(SynthtabError, match=cause):
        model.sample(1, **asked)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 30).map(float) | st.just(np.nan), min_size=1, max_size=80))
def test_each_cell_meets_the_conditions_of_its_own_bin_and_of_no_other(numbers):
    rows = {"x": Cells.of_numbers([*numbers, *numbers[:1] * 40])}
    bins = Bins.of(Term("x"), rows, 5)
    for place in range(len(bins)):
        is_met = ~np.any([each.broken(rows) for each in bins.conditions(place)], axis=0)
        assert is_met.any()
        assert (is_met == (bins.find(rows) == place)).all()
    assert bins.find(rows).min() >= 0


@settings(max_examples=15)
@given(arrays(float, (4, 3), elements=st.integers(50, 500)), st.booleans())
def test_fair_shares_keep_both_margins_and_are_alike_where_they_can_be(counts, has_hole):
    counts[0, 0] *= not has_hole
    shares = independent(counts, counts > 0)
    for axis in (0, 1):
        assert shares.sum(axis) == pytest.approx(counts.sum(axis) / counts.sum(), abs=1e-4)
    rates = shares / shares.sum(axis=1, keepdims=True)
    assert np.ptp(rates[int(has_hole) :], axis=0).max() < 1e-9
    assert (shares[0, 0] == 0) == has_hole
