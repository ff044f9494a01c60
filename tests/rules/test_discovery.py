import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.cells import DAY
from synthtab.core.records import to_json
from synthtab.rules import ResidualSearch
from tests.making import rules_of, table

N = 1500
EPOCH = 19_000 * DAY


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def found(times=(), **columns):
    return [str(rule) for rule in rules_of(*table(times, **columns))]


def money(rng, size=40):
    return rng.gamma(2, size, N).round(2)


def test_orders_are_strict_or_not_and_chains_have_no_shortcuts(rng):
    a = rng.integers(0, 100, N)
    b = a + rng.integers(0, 30, N)
    assert set(found(a=a, b=b, c=b + rng.integers(1, 30, N))) == {"a <= b", "b < c"}


def test_a_date_and_a_timestamp_are_ordered_by_day(rng):
    placed = EPOCH + rng.integers(0, 300 * DAY, N)
    shipped = (placed // DAY + rng.integers(0, 5, N)) * DAY
    rules = found(["placed", "shipped"], placed=placed, shipped=shipped)
    assert rules == ["date(placed) <= date(shipped)"]


def test_numbers_whose_ranges_merely_differ_have_no_order(rng):
    assert found(age=rng.integers(18, 90, N), salary=rng.integers(20_000, 90_000, N)) == []


def test_a_sum_of_five_columns_with_a_difference(rng):
    parts = {name: money(rng) for name in "abcde"}
    total = (sum(parts.values()) - 2 * parts["e"]).round(2)
    formulas = [rule for rule in rules_of(*table(total=total, **parts)) if " = " in str(rule)]
    assert [set(rule.columns) for rule in formulas] == [{"total", *parts}]
    assert formulas[0].slack == 0


def test_a_product_and_a_ratio_hold_up_to_rounding(rng):
    price, kilos = money(rng) + 1, rng.uniform(0.5, 9, N).round(3)
    assert "cost = kilos * price within 0.005" in found(
        price=price, kilos=kilos, cost=(price * kilos).round(2)
    )
    height, weight = rng.normal(1.7, 0.1, N).round(2), rng.normal(75, 12, N).round(1)
    rules = found(height=height, weight=weight, bmi=(weight / height**2).round(1))
    assert "bmi = weight / height / height within 0.05" in rules


def test_weighted_sums(rng):
    fat, sugar = rng.gamma(2, 5, (2, N)).round(1)
    hour, minute = rng.integers(0, 24, N), rng.integers(0, 60, N)
    energy = (9 * fat + 4 * sugar).round(1)
    rules = found(fat=fat, sugar=sugar, energy=energy, h=hour, m=minute, hhmm=100 * hour + minute)
    assert {"energy = 9 * fat + 4 * sugar", "hhmm = 100 * h + m"} <= set(rules)


def test_discounts_and_taxes_are_factors(rng):
    price, count = money(rng) + 1, rng.integers(1, 12, N)
    off, vat = rng.choice([0, 0.05, 0.1, 0.25], N), rng.choice([0, 7, 19], N)
    line = (price * count * (1 - off) * (1 + vat / 100)).round(2)
    rules = found(price=price, count=count, off=off, vat=vat, line=line)
    assert "line = count * price * (1 - off) * (1 + vat / 100) within 0.005" in rules


def test_parts_of_a_date_fix_their_columns(rng):
    days = pd.to_datetime(EPOCH + rng.integers(0, 900, N) * DAY, unit="s")
    seconds = (days - pd.Timestamp(0)).total_seconds()
    rules = found(["t"], t=seconds, y=days.year, q=days.quarter, d=days.day)
    assert {"year(t) -> y", "month(t) -> q", "day(t) -> d"} <= set(rules)


def test_lookups_run_in_chains_and_onto_numbers(rng):
    code = rng.integers(0, 60, N)
    rules = found(
        postcode=[f"P{c}" for c in code],
        city=[f"C{c // 3}" for c in code],
        state=[f"S{c // 12}" for c in code],
        tax=code // 24 * 2.5,
    )
    assert {"postcode -> city", "city -> state", "state -> tax"} <= set(rules)
    assert "city -> postcode" not in rules


def test_conditional_values_and_blanks(rng):
    visits, cancelled = rng.poisson(1.5, N), rng.random(N) < 0.3
    rules = found(
        ["ended"],
        visits=visits,
        minutes=np.where(visits, rng.gamma(2, 9, N).round(1), 0),
        status=np.where(cancelled, "cancelled", "active"),
        ended=np.where(cancelled, EPOCH + rng.integers(0, 90, N) * DAY, np.nan),
    )
    assert "if visits = 0 then minutes = 0" in rules
    assert [rule for rule in rules if "ended" in rule] == [
        'if status = "active" then ended is blank',
        'if ended is blank then status = "active"',
    ]


def test_rules_that_imply_each_other_are_not_all_dropped(rng):
    service = rng.choice(["none", "dsl", "fibre"], N)
    extras = {
        f"x{i}": np.where(service == "none", "n/a", rng.choice(["y", "n"], N)) for i in range(4)
    }
    rules = found(service=service, **extras)
    assert len(rules) == 8
    for name in extras:
        assert f'if service = "none" then {name} = "n/a"' in rules
        assert f'if {name} = "n/a" then service = "none"' in rules


def test_a_few_dirty_rows_hide_no_rule_and_are_counted(rng):
    net, tax = money(rng), money(rng, 5)
    gross = (net + tax).round(2)
    gross[[5, 500, 900]] += 1000
    rows, measures = table(net=net, tax=tax, gross=gross)
    dirt = {str(rule): rule.broken(rows).sum() for rule in rules_of(rows, measures)}
    assert dirt["gross = net + tax"] == 3


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([20, 60, 400]))
def test_independent_columns_have_no_rules(seed, size):
    rng = np.random.default_rng(seed)
    columns = {f"n{i}": rng.poisson(3**i / 9, size) for i in range(6)}
    columns |= {f"c{i}": rng.zipf(1.5 + i, size).astype(str) for i in range(5)}
    assert found(**columns) == []


def test_no_rule_stores_a_value_of_few_subjects(rng):
    code = rng.integers(0, 10, N)
    city, state = [f"C{c}" for c in code], [f"S{c // 2}" for c in code]
    city[:200], state[:200] = ["Hermitage"] * 200, ["Solitude"] * 200
    subjects = np.maximum(np.arange(N), 199)
    rules = rules_of(*table(city=city, state=state), subjects=subjects)
    assert "city -> state" in map(str, rules)
    assert "Hermitage" not in json.dumps(to_json(rules))
    assert "Solitude" not in json.dumps(to_json(rules))


def test_near_relations_become_residuals(rng):
    months, monthly = rng.integers(1, 72, N), money(rng) + 20
    start = EPOCH + rng.integers(0, 30 * DAY, N)
    rows, measures = table(
        ["start", "end"],
        months=months,
        monthly=monthly,
        paid=(months * monthly * rng.normal(1, 0.03, N)).round(2),
        end=start + rng.integers(60, 3000, N),
        start=start,
        other=money(rng),
    )
    predictors = {
        name: str(predictor) for name, predictor in ResidualSearch(rows, measures, ()).best.items()
    }
    assert predictors == {"paid": "monthly * months", "end": "start"}


def test_a_chain_of_balances_uses_every_link(rng):
    balances = np.cumsum([money(rng, 900), *rng.normal(0, 40, (7, N)).round(2)], axis=0)
    rows, measures = table(**{f"m{month}": balances[month] for month in rng.permutation(8)})
    predictors = ResidualSearch(rows, measures, ()).best
    assert len(predictors) == 7
    for name, predictor in predictors.items():
        assert [abs(int(source[1]) - int(name[1])) for source, _ in predictor.terms] == [1]
