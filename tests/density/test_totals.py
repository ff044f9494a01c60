"""A condition on a column that follows from others is met by steering those others."""

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer, SynthtabError
from tests.density.known import keeps_the_rules


@pytest.fixture(scope="module")
def orders():
    rng = np.random.default_rng(0)
    count, price = rng.integers(1, 6, 1000), rng.lognormal(4, 0.6, 1000).round(2)
    fee, a, b = rng.gamma(4, 5, 1000).round(2), rng.normal(9, 2, 1000), rng.normal(5, 1, 1000)
    net = (count * price).round(2)
    real = pd.DataFrame({"count": count, "price": price, "net": net, "fee": fee, "a": a, "b": b})
    return Synthesizer(seed=0).fit(real.assign(due=(net + fee).round(2), gap=a - b))


def test_the_parts_of_an_exact_total_are_spread_as_in_truth(model, truth):
    made = model.sample(1000, where="total = 30", seed=0)
    real = truth[truth.total.between(29.5, 30.5)]
    assert (made.total == 30).all()
    assert keeps_the_rules(made)
    assert made.tip.mean() == pytest.approx(real.tip.mean(), abs=0.6)
    assert made.tip.std() == pytest.approx(real.tip.std(), abs=0.6)


@pytest.mark.parametrize(
    ("where", "name", "values"),
    [
        ("due = 150", "due", {150}),
        ("net = 120", "net", {120}),
        ("due in [100, 250.55]", "due", {100, 250.55}),
        ("150 <= due < 150.02", "due", {150, 150.01}),
        (["due = 150", "count = 3"], "due", {150}),
        ("gap = 4.25", "gap", {4.25}),
    ],
)
def test_sums_products_and_totals_of_totals_can_be_asked_for(orders, where, name, values):
    made = orders.sample(100, where=where, seed=0)
    assert set(made[name]) == values
    assert np.allclose(made.net, made["count"] * made.price)
    assert np.allclose(made.due, made.net + made.fee)
    assert np.allclose(made.gap, made.a - made.b)


def test_a_given_total_of_totals_gets_parts_that_add_up(orders):
    made = orders.sample(given=pd.DataFrame({"due": [150, 87.31] * 10}), seed=0)
    assert made.due.tolist() == [150, 87.31] * 10
    assert np.allclose(made.due, made["count"] * made.price + made.fee)


def test_a_total_that_its_parts_cannot_give_is_refused(orders):
    with pytest.raises(SynthtabError, match=r"due = 50.*forbid"):
        orders.sample(5, where=["due = 50", "net > 100"])
