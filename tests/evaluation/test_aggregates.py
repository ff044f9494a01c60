"""Two samples of one population give the same answers, and each planted fault is named."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from synthtab.evaluation.aggregates.noise import Contributions
from synthtab.evaluation.aggregates.run import compare_aggregates
from synthtab.evaluation.database.aggregates import compare_aggregates as of_database
from synthtab.evaluation.intake import build_study
from synthtab.evaluation.verdicts.aggregates import aggregate_findings, sentence
from synthtab.schema import infer_schema
from tests.evaluation.database import shop
from tests.evaluation.people import judged, parsed

STATES = {"Texas": 0.15, "Ohio": 0.25, "Utah": 0.38, "Iowa": 0.2, "Maine": 0.02}
SHELVES = [first + second for first in "abcdefghijklmnopq" for second in "abcdefghij"]


def sales(customers, seed):
    """Amounts have a heavy tail, each customer has a level of their own, and Texas loses money."""
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(customers), rng.geometric(0.3, customers))
    size, state = len(owner), rng.choice(list(STATES), customers, p=list(STATES.values()))[owner]
    amount = (1 + rng.pareto(1.8, size)) * rng.lognormal(3, 0.4, customers)[owner]
    return pd.DataFrame(
        {
            "customer_id": [f"C{seed:03}{7919 * number % 999983:06}" for number in owner],
            "state": state,
            "kind": rng.choice(["paper", "chairs", "machines"], size, p=[0.6, 0.37, 0.03]),
            "shelf": rng.choice(SHELVES, size),
            "age": rng.normal(45, 10, customers).round()[owner],
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(730, size=size), "D"),
            "profit": (amount * rng.normal(np.where(state == "Texas", -0.2, 0.2), 0.1)).round(2),
        }
    )


REAL, FRESH = sales(900, 0), sales(900, 1)
SCHEMA = infer_schema(REAL)


def compared(synthetic, real=REAL, schema=SCHEMA):
    return compare_aggregates(build_study(*parsed(real, synthetic, None, schema), 5, 0)[0])


def faults(found):
    return {(one.statistic, one.column, one.group, one.fault): one for one in found.worst}


def some(share):
    return np.random.default_rng(0).random(len(FRESH)) < share


@pytest.mark.parametrize("customers", [60, 300, 900, 6000])
def test_fresh_subjects_pass_at_any_size(customers):
    assert {compared(sales(customers, seed)).status for seed in (2, 3, 4)} == {"pass"}


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_the_bound_on_noise_holds_for_a_tail_with_no_mean(share):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(200), rng.geometric(0.3, 200))
    values = rng.pareto(0.7, (200, 2000))[subjects]
    parts = Contributions(0 * subjects, 1, subjects, (rng.random(200) < share)[subjects])
    for gap in (
        parts.per_row(parts.of(values)),
        parts.means(parts.of(values), parts.of(values**0)),
    ):
        assert (gap.beyond(3) > 0).mean() < 0.005


def test_a_flipped_sign_is_told_with_both_totals_at_the_real_size():
    copy = sales(1800, 1).assign(profit=lambda table: table.profit.abs())
    found = compared(copy)
    texas = faults(found)["sum", "profit", "Texas", "sign"]
    real, made = (table.profit[table.state == "Texas"].sum() for table in (REAL, copy))
    assert (found.status, texas.status) == ("fail", "fail")
    assert texas.real == pytest.approx(real, rel=0.01)
    assert texas.synthetic == pytest.approx(made * len(REAL) / len(copy), rel=0.01)
    assert sentence(texas).endswith("in the copy: a loss has become a gain.")


def test_a_vanished_group_fails_the_verdict():
    results = judged(REAL, FRESH[FRESH.kind != "machines"], schema=SCHEMA)
    assert results.verdict.fidelity == "fail"
    assert results.findings[0].text == (
        f"The number of rows where “kind” is “machines” is {sum(REAL.kind == 'machines')} in the "
        "real table and 0 in the copy: the group has vanished."
    )


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"state": FRESH.state.mask(some(0.15), "Maine")}, ("count", None, "Maine", "high")),
        ({"kind": FRESH.kind.mask(some(0.4), "chairs")}, ("count", None, "paper", "leader")),
        ({"day": FRESH.day.mask(some(0.1), "2022-12-31")}, ("count", None, "2022-12", "high")),
        ({"age": FRESH.age + 12 * (FRESH.state == "Ohio")}, ("mean", "age", "Ohio", "high")),
        ({"age": FRESH.age.mask(some(0.03), 140)}, ("outside", "age", None, "high")),
        (
            {"profit": FRESH.profit.mask(FRESH.index == 0, 1e12)},
            ("outside", "profit", None, "high"),
        ),
        (
            {"shelf": FRESH.shelf.str.replace("[a-d]$", "j", regex=True)},
            ("groups", None, None, "low"),
        ),
    ],
)
def test_planted_faults(columns, fault):
    assert faults(compared(FRESH.assign(**columns)))[fault].status != "pass"


def test_a_shifted_column_is_told_once():
    found = compared(FRESH.assign(age=FRESH.age + 12))
    (shift,) = (one for one in found.worst if one.fault and one.statistic == "mean")
    assert (shift.column, shift.by, shift.status) == ("age", None, "fail")
    assert shift.synthetic - shift.real == pytest.approx(12, abs=1.5)


def test_a_group_with_two_names_is_told_once():
    copy = FRESH.assign(age=FRESH.age + 12 * (FRESH.state == "Texas"))
    real, copy = (table.assign(code=table.state.str[:2]) for table in (REAL, copy))
    told = [one for one in compared(copy, real, None).worst if one.group in ("Texas", "Te")]
    assert [one.fault for one in told if one.column == "age"] == ["high"]


def test_a_gap_that_is_clear_but_small_passes():
    real, copy = sales(8000, 0), sales(8000, 1)
    found = compared(copy.assign(age=copy.age + 1.5), real)
    assert found.status == "pass"
    assert any(one.column == "age" and not one.within_noise for one in found.worst)


def test_rare_labels_are_neither_named_nor_missed():
    rare = REAL.customer_id.isin(REAL.customer_id.unique()[:150])
    real = REAL.assign(state=REAL.state.mask(rare, "isle of " + REAL.customer_id))
    found = compared(FRESH.assign(state=FRESH.state.mask(some(0.15), "Maine")), real)
    assert found.status == "pass"
    assert "isle" not in repr(compared(FRESH, real))


def test_a_total_that_one_subject_makes_is_withheld():
    tycoon = REAL.index == REAL.index[REAL.state == "Texas"][0]
    real = REAL.assign(profit=REAL.profit.mask(tycoon, -987_654))
    found = compared(FRESH.assign(profit=FRESH.profit.abs()), real)
    texas = [one for one in found.worst if (one.group, one.column) == ("Texas", "profit")]
    assert texas
    assert {(one.real, one.synthetic) for one in texas} == {(None, None)}
    assert "withheld" in sentence(texas[0])


def test_a_wide_table_is_cut_short_and_says_so():
    real = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    study = build_study(*parsed(real, real), 5, 0)[0]
    rows = {f"x{number}": study.real.rows["a"] for number in range(2000)}
    wide = replace(study.real, rows=rows)
    study = replace(study, measures=dict.fromkeys(rows, "number"), real=wide, synthetic=wide)
    assert compare_aggregates(study).left_out == 1800


def test_a_database_of_fresh_subjects_passes_at_any_size():
    assert {of_database(shop.beside(copy)).status for copy in (shop.FRESH, shop.HOLDOUT)} == {
        "pass"
    }


@pytest.mark.parametrize(
    ("copy", "told"),
    [
        (shop.shuffled(shop.FRESH, "customers", "segment"), "where “customers.segment” is"),
        (shop.shuffled(shop.FRESH, "lines", "amount"), "mean of “lines.amount” where"),
        (shop.shuffled(shop.FRESH, "customers", "joined"), "from customers.joined to orders.date"),
        (shop.FRESH | {"lines": shop.FRESH["lines"][::3]}, "“lines” for each row of “customers”"),
    ],
)
def test_faults_across_tables(copy, told):
    assert told in " ".join(one.text for one in aggregate_findings(of_database(shop.beside(copy))))
