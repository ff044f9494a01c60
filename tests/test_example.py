import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="module")
def customers():
    dates = ["signup_date", "last_seen", "cancelled_on"]
    return pd.read_csv(EXAMPLES / "customers.csv", parse_dates=dates)


def test_the_script_writes_the_committed_table(tmp_path):
    path = tmp_path / "customers.csv"
    subprocess.run([sys.executable, EXAMPLES / "simulate_customers.py", path], check=True)
    assert path.read_text("utf-8") == (EXAMPLES / "customers.csv").read_text("utf-8")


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


def test_some_categories_are_rare(customers):
    assert customers.city.value_counts().min() < 5
    assert customers.channel.value_counts().min() < 5


def test_churn_can_be_learned_without_the_columns_that_give_it_away(customers):
    features = pd.get_dummies(customers[["plan", "channel", "add_ons", "support_tickets"]])
    learner = LogisticRegression(max_iter=1000)
    assert cross_val_score(learner, features, customers.churned, scoring="roc_auc").mean() > 0.75
