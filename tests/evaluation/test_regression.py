"""Formulas are read safely, and give what statsmodels' own give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.api.analyses import Analyses
from synthtab.evaluation.regression.formula import parse_formula
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.evaluation.database import shop
from tests.evaluation.people import people, shuffled
from tests.evaluation.relational.shop import shop as histories

formulas = pytest.importorskip("statsmodels.formula.api")

REAL = people(800, 1)
PROFILE = TableProfile(REAL, SchemaOptions())


def fitted(formula, *copies, profile=PROFILE):
    analyses, copies = Analyses.read(None, formula), list(map(profile.alike, copies))
    return analyses.of_table(profile, copies, profile.alike(None), 0).regressions[0]


def by_term(regression):
    return {one.term: one for one in regression.coefficients}


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("y~a*b + a", ["a", "b", "a:b"]),
        ("y ~ (a + b):log(c) + b:b", ["b", "a:log(c)", "b:log(c)"]),
        (
            'y ~ Sub-Category + Ship Mode + `a+b` + "c (%)"',
            ["Sub-Category", "Ship Mode", "a+b", "c (%)"],
        ),
    ],
)
def test_terms(text, terms):
    assert [":".join(map(str, term)) for term in parse_formula(text).terms] == terms


@given(st.text("ab ~+:*()`'\"C", max_size=14))
def test_any_text_is_read_or_refused(text):
    try:
        assert parse_formula(text).terms
    except SynthtabError:
        return


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("income age", "where '~' should be"),
        ("income ~ age +", "where a column should be"),
        ("income ~ print('age')", "no function 'print'"),
        ("income ~ agee", "'agee' is no learned column"),
        ("income ~ log(income)", "on both sides"),
        ("plan ~ age", "has 3 categories"),
        ("age ~ log(plan)", "has no log"),
        ("income ~ C(age)*town", "over 300 coefficients"),
    ],
)
def test_what_is_refused(formula, cause):
    with pytest.raises(SynthtabError, match=cause):
        fitted(formula)


def test_a_linear_model_has_errors_clustered_by_subject():
    real = histories(150, 0)
    profile = TableProfile(real, SchemaOptions(subject="customer_id"))
    found = fitted("log(amount) ~ segment*line", profile=profile)
    ((_, baseline),) = found.baselines
    theirs = formulas.ols(f"np.log(amount) ~ C(segment, Treatment({baseline!r}))*line", real).fit(
        cov_type="cluster", cov_kwds={"groups": real.customer_id.factorize()[0]}, use_t=True
    )
    ours = sorted((one.real.low, one.real.high) for one in found.coefficients)
    assert np.allclose(ours, sorted(theirs.conf_int().to_numpy().tolist()))
    assert found.subjects == 150


def test_two_values_make_a_logistic_model_and_lost_effects_are_told():
    found = fitted("left ~ age + log(income)", shuffled(REAL))
    theirs = formulas.logit("y ~ age + np.log(income)", REAL.assign(y=(REAL.left == "yes") * 1))
    assert (found.model, found.event) == ("logistic", "yes")
    assert np.allclose([one.real.value for one in found.coefficients], theirs.fit(disp=0).params)
    assert by_term(found)["age"].change in ("lost", "sign")
    assert by_term(found)["age"].overlap == 0


@pytest.mark.parametrize(
    ("copies", "times", "wider"), [(1, 1, 2), (4, 1, 1.25), (1, 25, 1.04), (5, 5, 1.04)]
)
def test_more_rows_give_no_more_evidence_than_the_real_ones(copies, times, wider):
    made = (people(800 * times, seed) for seed in range(2, 2 + copies))
    age = by_term(fitted("log(income) ~ age", *made))["age"]
    assert width(age.synthetic) / width(age.real) == pytest.approx(np.sqrt(wider), rel=0.08)


def test_rare_levels_are_pooled_and_a_vanished_one_is_absent():
    found = by_term(fitted("age ~ town", REAL[REAL.town != "town 3"]))
    counts = REAL.town.value_counts()
    named = {f"town: {town}" for town in counts.index[counts >= 5][1:]}
    assert set(found) == {"intercept", "town: all others", *named}
    assert [term for term, one in found.items() if one.change == "absent"] == ["town: town 3"]


def test_no_coefficient_gives_an_extreme_value_away():
    is_rich = REAL.index == REAL.index[REAL.town == "town 3"][0]
    rich = TableProfile(REAL.assign(income=REAL.income.mask(is_rich, 98765432.5)), SchemaOptions())
    by_town = by_term(fitted("income ~ town", profile=rich))
    assert "town: town 3" not in by_town
    assert "town: town 4" in by_town
    assert "income" not in by_term(fitted("age ~ income", profile=rich))
    assert "log(income)" in by_term(fitted("age ~ log(income)", profile=rich))


def test_without_its_baseline_a_copy_gives_no_contrast():
    found = by_term(fitted("income ~ plan + age", REAL[REAL.plan != REAL.plan.mode()[0]]))
    assert [term for term, one in found.items() if one.synthetic] == ["age"]


def test_a_level_with_one_outcome_has_no_coefficient():
    copy = REAL.assign(left=REAL.left.mask(REAL.town == "town 4", "yes"))
    assert by_term(fitted("left ~ age + town", copy))["town: town 4"].change == "absent"


def test_a_database_is_joined_along_its_keys():
    def of(formula):
        return Analyses.read(None, formula).of_database(shop.profile(), [shop.FRESH], None, 0)

    (found,) = of("lines.amount ~ customers.segment + products.price").regressions
    joined = shop.REAL["lines"].merge(shop.REAL["orders"]).merge(shop.REAL["customers"])
    theirs = formulas.ols("amount ~ segment + price", joined.merge(shop.PRODUCTS)).fit()
    assert by_term(found)["products.price"].real.value == pytest.approx(theirs.params["price"])
    assert found.subjects == joined.customer_id.nunique()
    with pytest.raises(SynthtabError, match="points to all the others"):
        of("lines.amount ~ loans.owed")
