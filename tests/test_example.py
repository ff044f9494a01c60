"""The example table, and the copy that the README's first command makes of it."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import ks_2samp, mannwhitneyu
from xgboost import DMatrix, train

EXAMPLES = Path(__file__).parents[1] / "examples"


def read(path):
    return pd.read_csv(path, parse_dates=["signup_date", "last_seen", "cancelled_on"])


@pytest.fixture(scope="module")
def real():
    return read(EXAMPLES / "customers.csv")


@pytest.fixture(scope="module")
def copy(example):
    return read(example / "customers.synthetic.csv")


@pytest.fixture(params=["real", "copy"])
def customers(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("name", ["customers", "orders"])
def test_the_script_writes_the_committed_table(name, tmp_path):
    path = tmp_path / f"{name}.csv"
    subprocess.run([sys.executable, EXAMPLES / f"simulate_{name}.py", path], check=True)
    assert path.read_text("utf-8") == (EXAMPLES / path.name).read_text("utf-8")


def test_the_script_writes_the_committed_shop(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "simulate_shop.py", tmp_path], check=True)
    written, committed = (
        {path.name: path.read_text("utf-8") for path in folder.iterdir()}
        for folder in (tmp_path, EXAMPLES / "shop")
    )
    assert written == committed


def test_identifiers_are_unique_and_reach_nobody(customers):
    assert customers.customer_id.is_unique
    assert customers.email.is_unique
    assert customers.email.str.fullmatch(r"[a-z._0-9]+@example\.(com|org|net)").all()


def test_the_stated_relations_hold(customers):
    assert customers.groupby("city").state.nunique().max() == 1
    assert customers.groupby("plan").plan_price.nunique().max() == 1
    assert (customers.plan_price + customers.add_ons).round(2).equals(customers.monthly_total)
    assert (customers.last_seen > customers.signup_date).all()
    assert not (customers.last_seen.dt.normalize() > customers.cancelled_on).any()
    assert (customers.cancelled_on.notna() == (customers.churned == "Yes")).all()


def test_the_copy_holds_no_real_identifier_and_no_rare_label(real, copy):
    assert set(copy.email).isdisjoint(real.email)
    for name in "city", "channel":
        counts = real[name].fillna("").value_counts()
        assert counts.min() < 5
        assert set(copy[name].fillna("")) <= set(counts.index[counts >= 5])


def test_the_copy_has_the_real_distributions(real, copy):
    assert len(copy) == len(real)
    for name in "monthly_total", "support_tickets", "signup_date":
        assert ks_2samp(*(t[name].astype("int64") for t in (real, copy))).statistic < 0.05


def test_churn_that_is_learned_from_the_copy_holds_for_real_customers(real, copy):
    """The columns that give churn away are left out."""
    both = pd.concat([real, copy])[["plan", "channel", "add_ons", "support_tickets"]]
    features = pd.get_dummies(both).to_numpy(float)
    learner = train({"max_depth": 2}, DMatrix(features[len(real) :], copy.churned == "Yes"), 30)
    scores, churned = learner.predict(DMatrix(features[: len(real)])), real.churned == "Yes"
    wins = mannwhitneyu(scores[churned], scores[~churned]).statistic
    assert wins / (churned.sum() * (~churned).sum()) > 0.75


def test_the_report_passes_the_copy(example):
    verdict = json.loads((example / "results.json").read_text("utf-8"))["verdict"]
    assert set(verdict.values()) == {"pass"}
