import numpy as np
import pandas as pd
import pytest

from synthtab import SynthtabError
from synthtab.runtime.devices import static_shapes
from tests.density.known import keeps_the_rules, known

REAL = known(400, seed=2).set_axis(range(1000, 600, -1))


def hidden(share, columns=None):
    mask = np.random.default_rng(0).random(REAL.shape) < share
    return REAL.mask(mask & REAL.columns.isin(columns or REAL.columns[1:]))


@pytest.mark.parametrize("method", ["draw", "best"])
def test_blanks_are_filled_within_the_rules_and_nothing_else_changes(model, method):
    holed = hidden(0.15).assign(note="kept")
    filled = model.impute(holed, method=method, seed=0)
    pd.testing.assert_frame_equal(filled.mask(holed.isna()), holed)
    whole = filled.drop(columns="left").notna().all(axis=1)
    assert whole.mean() > 0.98
    assert keeps_the_rules(filled[whole])
    assert filled.left[holed.churn == "no"].isna().all()


def test_later_cells_inform_earlier_ones_and_only_draws_keep_the_spread(model):
    holed = REAL.assign(height=np.nan, fare=np.nan, country=None)
    best, drawn = (model.impute(holed, method=method, seed=0) for method in ("best", "draw"))
    assert best.country.equals(REAL.country)
    assert (best.fare == REAL.fare).mean() > 0.98
    # The arm span leaves a spread of 3.6 cm, of 8.9.
    assert (best.height - REAL.height).std() == pytest.approx(3.6, abs=0.45)
    assert (drawn.height - REAL.height).std() == pytest.approx(3.6 * 2**0.5, abs=0.7)


@pytest.mark.parametrize(
    "recast",
    [
        lambda t: t.astype({"city": "category", "seats": "Int8"}),
        lambda t: t.astype(object),
        lambda t: t.astype("string").fillna(""),
    ],
)
def test_the_table_keeps_its_own_dtypes(model, recast):
    holed = recast(hidden(0.3, ["city", "seats", "height"])[:60])
    filled = model.impute(holed, seed=0)
    assert list(map(str, filled.dtypes)) == list(map(str, holed.dtypes))
    assert set(filled.seats.astype(float)) == {1, 2, 3, 4}
    assert filled.height.astype(float).between(130, 220).all()


def test_imputation_takes_a_gpus_course_too(model):
    with static_shapes():
        filled = model.impute(hidden(0.15)[:30], seed=0).dropna(subset=["city", "total"])
    assert len(filled) > 27
    assert keeps_the_rules(filled)


def test_unseen_values_do_not_stop_imputation(model):
    odd = REAL[:20].assign(city="Atlantis", total=-5.0, height=np.nan)
    filled = model.impute(odd, seed=0)
    assert filled.height.notna().all()
    assert filled.drop(columns="height").equals(odd.drop(columns="height"))


def test_real_rows_spread_over_the_percentiles(model):
    scores = model.score_table(REAL)
    assert scores.index.equals(REAL.index)
    assert scores.log_likelihood.tolist() == model.score_samples(REAL).tolist()
    quartiles = scores.percentile.quantile([0.25, 0.5, 0.75]).tolist()
    assert quartiles == pytest.approx([25, 50, 75], abs=8)


@pytest.mark.parametrize(
    ("column", "spoil"),
    [
        ("city", lambda t: "Atlantis"),
        ("city", lambda t: None),
        ("city", lambda t: t.country.map({"DE": "Paris"}).fillna("Bonn")),
        ("total", lambda t: t.total + 0.5),
        ("seats", lambda t: 9),
        ("seats", lambda t: 2.5),
        ("height", lambda t: "tall"),
        ("height", lambda t: np.inf),
        ("arm-span", lambda t: -1e300),
    ],
)
def test_what_cannot_be_scores_below_all_real_rows_and_is_named(model, column, spoil):
    scores = model.score_table(REAL.assign(**{column: spoil}))
    assert np.isfinite(scores.log_likelihood).all()
    assert (scores.percentile == 0).all()
    assert scores.surprising_columns.str.contains(column).all()


def test_a_likely_value_in_the_wrong_row_is_unlikely(model):
    ordinary = REAL[REAL.height.between(160, 166)]
    scores = model.score_table(ordinary.assign(**{"arm-span": 1.9}))
    assert scores.percentile.median() < 15
    assert scores.surprising_columns.str.contains("arm-span").mean() > 0.9


@pytest.mark.parametrize("side", [1, -1])
def test_farther_out_is_less_likely(model, side):
    far = 1.75 + side * np.array([0.001, 0.3, 0.6, 1, 10, 1e3, 1e9]) + 1e-6
    rows = REAL.iloc[[0] * len(far)].assign(height=175.0, **{"arm-span": far})
    assert (np.diff(model.score_samples(rows)) < 0).all()


def test_no_rows_and_missing_columns(model):
    assert model.score_samples(REAL[:0]).shape == (0,)
    assert model.impute(REAL[:0]).shape == REAL[:0].shape
    for call in (model.impute, model.score_samples):
        with pytest.raises(SynthtabError, match=r"lacks the model's column 'city'.*'City'"):
            call(REAL.rename(columns={"city": "City"}))
