"""Rules that start at a threshold, compare sums, or come from a column's min and max."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from synthtab.core.cells import DAY
from synthtab.rules import parse_rules
from synthtab.rules.cutoff import Cutoff
from synthtab.sampling import sample
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.making import codec_of, rules_of, table, untrained

SIZE = 1500


def found(**columns):
    return [str(rule) for rule in rules_of(*table(**columns))]


def credit_for(is_barred, rng):
    return np.where(is_barred | (rng.random(SIZE) < 0.2), 0, rng.gamma(2, 2500, SIZE).round())


@pytest.mark.parametrize("seed", range(3))
def test_a_threshold_is_found_at_its_round_number(seed):
    rng = np.random.default_rng(seed)
    age, basket = rng.integers(8, 80, SIZE), rng.gamma(2, 20, SIZE).round(3)
    rules = found(
        age=age,
        credit=credit_for(age < 18, rng),
        basket=basket,
        postage=np.where(basket > 50, np.nan, rng.gamma(2, 2, SIZE)),
    )
    assert sorted(rules) == ["if age < 18 then credit = 0", "if basket > 50 then postage is blank"]


def test_a_threshold_survives_a_stray_row():
    rng = np.random.default_rng(0)
    age = rng.integers(0, 40, SIZE)
    credit = credit_for(age < 18, rng)
    credit[np.flatnonzero(age == 9)[0]] = 100
    assert found(age=age, credit=credit) == ["if age < 18 then credit = 0"]


@pytest.mark.parametrize("slope", [0, 2, 5, 10])
def test_a_tendency_is_no_threshold(slope):
    for rng in map(np.random.default_rng, range(5)):
        score = rng.normal(size=SIZE).round(2)
        passed = np.where(rng.random(SIZE) < expit(slope * score), "yes", "no")
        rules = rules_of(*table(score=score, passed=passed))
        assert not any(isinstance(rule, Cutoff) for rule in rules)


def test_few_subjects_prove_no_threshold():
    rng = np.random.default_rng(0)
    subjects = rng.integers(0, 40, SIZE)
    rows = table(age=subjects + 8, credit=credit_for(subjects < 10, rng))
    assert rules_of(*rows, subjects=subjects) == ()


DECLARED = [
    "if age < 18 then credit = 0",
    'if type = "refund" then amount < 0',
    'if amount >= 0 then type != "refund"',
    "if age >= 65 then amount <= 20",
    "ordered <= shipped <= ordered + 7 days",
    "paid + waived <= 0.5 * owed",
]


@pytest.mark.parametrize("is_reversed", [False, True])
def test_an_untrained_network_keeps_them_in_either_order_of_drawing(is_reversed):
    """The rows keep none of the rules, so only the masks and bounds can."""
    rng = np.random.default_rng(0)
    sizes = {"age": 80, "credit": 30, "amount": 60, "paid": 20, "waived": 25, "owed": 200}
    columns = {n: rng.integers(0, size, SIZE) for n, size in sizes.items()}
    columns |= {n: (19_000 + rng.integers(0, 40, SIZE)) * DAY for n in ("ordered", "shipped")}
    columns |= {"amount": columns["amount"] - 30, "type": rng.choice(["sale", "refund"], SIZE)}
    rows, measures = table(["ordered", "shipped"], **columns)
    rules = [rule for text in DECLARED for rule in parse_rules(text, measures)]
    codec = codec_of(rows, measures, rules)
    if is_reversed:
        codec = type(codec)(dict(reversed(codec.columns.items())), codec.rules)
    network, generator = untrained(codec)
    drawn = sample(network, codec, 1000, generator)
    n, is_refund = {k: v.numbers for k, v in drawn.items()}, drawn["type"].labels == "refund"
    assert set(n["credit"][n["age"] < 18]) == {0}
    assert n["amount"][is_refund].max() < 0 < n["amount"].max()
    assert n["amount"][n["age"] >= 65].max() <= 20
    assert set((n["shipped"] - n["ordered"]) / DAY) == set(range(8))
    assert (n["paid"] + n["waived"] <= n["owed"] / 2).all()


def test_a_sum_that_is_met_in_decimals_is_met():
    rows, measures = table(a=[0.8, 0.81], b=[0.7, 0.7])
    loose, strict = (parse_rules(f"a {sign} b + 0.1", measures)[0] for sign in ("<=", "<"))
    assert (loose.broken(rows).tolist(), strict.broken(rows).all()) == ([False, True], True)


def test_min_and_max_are_rules_though_real_rows_lie_beyond_them():
    days = pd.date_range("2020-01-01", periods=200).strftime("%d/%m/%Y")
    frame = pd.DataFrame({"amount": np.arange(200) * 37 % 101 * 1.5, "seen": days})
    settings = {"amount": {"min": 10, "max": 99.5}, "seen": {"max": "31/05/2020"}}
    rules = TableProfile(frame, SchemaOptions(Overrides(settings))).rules
    assert list(map(str, rules)) == ["amount >= 10", "amount <= 99.5", 'seen <= "2020-05-31"']
