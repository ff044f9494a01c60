"""A label fixes a factor of a product."""

import numpy as np
import pytest

from synthtab.core.errors import SynthtabError
from synthtab.rules import Factored, parse_rules
from tests.making import rules_of, sales, table

SALES = sales().drop(columns="title")
PRICE = "product -> total / quantity / (1 - discount)"
COST = "product -> (profit - total) / quantity"


def found(frame=SALES, **options):
    rules = rules_of(*table(**frame), **options)
    return {str(rule): rule for rule in rules if isinstance(rule, Factored)}


def test_a_price_and_a_cost_are_found_and_listed_only_for_common_labels():
    rules, sold = found(), SALES["product"].value_counts()
    assert list(rules) == [PRICE, COST]
    prices = (SALES.total / SALES.quantity / (1 - SALES.discount)).round(2)
    real = prices.groupby(SALES["product"]).first()
    assert dict(rules[PRICE].factors) == real[sold.index[sold >= 5]].to_dict()
    assert not any(rule.broken(table(**SALES)[0]).any() for rule in rules.values())


def test_a_total_that_is_rounded_to_cents_gives_its_price_away():
    rng = np.random.default_rng(0)
    fuel, litres = rng.integers(0, 3, 500), rng.uniform(5, 60, 500).round(2)
    paid = (np.array([1.659, 1.799, 0.94])[fuel] * litres).round(2)
    (rule,) = found({"fuel": [f"F{n}" for n in fuel], "litres": litres, "paid": paid}).values()
    assert str(rule) == "fuel -> paid / litres"
    assert dict(rule.factors) == {"F0": 1.659, "F1": 1.799, "F2": 0.94}


def test_none_is_found_where_prices_vary_or_a_formula_says_as_much():
    noise = np.random.default_rng(0).uniform(0.997, 1.003, len(SALES))
    assert not found(SALES.assign(total=(SALES.total * noise).round(3)).drop(columns="profit"))
    price = (SALES.total / SALES.quantity / (1 - SALES.discount)).round(2)
    assert not found(SALES.assign(price=price).drop(columns="profit"))


def test_it_can_be_declared_and_switched_off():
    assert [str(parse_rules(text, table(**SALES)[1])[0]) for text in (PRICE, COST)] == [PRICE, COST]
    assert list(found(off=["product -> total / (1 - discount) / quantity"])) == [COST]
    assert found(declared=[PRICE], off=[PRICE])[PRICE].factors == found()[PRICE].factors


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("shelf -> total / quantity", "does not bear out"),
        ("quantity -> total / discount", "only a column of labels"),
        ("product -> total / shelf", "holds categories"),
    ],
)
def test_a_false_or_senseless_one_is_refused(text, words):
    with pytest.raises(SynthtabError, match=words):
        found(declared=[text])
