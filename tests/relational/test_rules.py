"""The rules that histories keep are found, and no others."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.core.cells import DAY
from synthtab.core.records import to_json
from synthtab.relational import (
    Hierarchy,
    Level,
    context_measures,
    find_history_rules,
    known_at,
    nest,
    rules_at,
    stated_rules,
    with_context,
)
from synthtab.rules import Formula, ResidualSearch, parse_rules
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.making import table

EPOCH = 19_000 * DAY
TIMES = ("date", "week", "start", "end", "signup")


class Subjects:
    """Some subjects with a few rows each, and ways to give them columns."""

    def __init__(self, count=300, longest=12, seed=0):
        self.rng = np.random.default_rng(seed)
        self.who = np.repeat(np.arange(count), self.rng.integers(1, longest + 1, count))
        self.size = len(self.who)
        self.place = self.running(np.ones(self.size, dtype=int))

    def running(self, steps):
        return pd.Series(steps).groupby(self.who).cumsum().to_numpy()

    def each(self, low, high):
        return self.rng.integers(low, high, self.who[-1] + 1)[self.who]

    def money(self):
        return self.rng.gamma(2, 40, self.size).round(2) + 1

    def dates(self, least_gap=0):
        gaps = self.rng.integers(least_gap, 20, self.size)
        return EPOCH + DAY * (self.each(0, 900) + self.running(gaps))

    def walk(self, flow):
        """A status that starts at the flow's first key, and goes on to any that the flow lists."""
        states = []
        for place in self.place:
            states.append(next(iter(flow)) if place == 1 else self.rng.choice(flow[states[-1]]))
        return states

    def rules(self, constants=(), order=None, groups=None, options=(), **columns):
        rows, self.measures = table(TIMES, **columns)
        middle = [Level(("group",))] * (groups is not None)
        self.hierarchy = Hierarchy((Level(("who",), constants), *middle, Level(order=order)))
        nesting = nest(self.hierarchy, self.who, {"group": groups} if middle else {}, rows)
        self.rows = with_context(self.hierarchy, nesting, nesting.ordered(rows))
        self.told = context_measures(self.hierarchy, self.measures)
        self.found = find_history_rules(
            self.hierarchy, nesting, self.rows, self.measures, self.who, **dict(options)
        )
        for rule in self.found:
            assert [str(again) for again in parse_rules(str(rule), self.told)] == [str(rule)]
        return [str(rule) for rule in self.found]

    def formulas(self, **columns):
        self.rules(**columns)
        return {str(rule) for rule in self.found if isinstance(rule, Formula)}

    def predictors(self):
        known = known_at(self.hierarchy, 1, self.measures)
        rules = rules_at(self.hierarchy, 1, self.measures, self.found)
        search = ResidualSearch(self.rows, self.told, rules, known=known)
        return {name: str(predictor) for name, predictor in search.best.items()}


@pytest.fixture
def people():
    return Subjects()


@pytest.mark.parametrize(
    ("step", "start", "formula"),
    [(1, 1, "place(rows)"), (1, 0, "place(rows) - 1"), (10, 10, "10 * place(rows)")],
)
def test_line_numbers_are_one_rule(people, step, start, formula):
    line = start + step * (people.place - 1)
    assert people.rules(line=line, price=people.money()) == [f"line = {formula}"]


def test_a_parent_counts_its_rows(people):
    n_items = np.bincount(people.who)[people.who]
    rules = people.rules(("n_items",), n_items=n_items, price=people.money())
    assert rules == ["n_items = count(rows)"]


def test_time_runs_forwards_from_the_parents_date(people):
    date = people.dates()
    signup = date[people.place == 1][people.who] - DAY * people.each(0, 30)
    rules = people.rules(("signup",), "date", signup=signup, date=date)
    assert rules == ["previous(date) <= date", "signup <= date"]
    assert people.predictors() == {"date": "previous(date)"}


def test_a_fixed_step_leaves_the_calendar_its_own_rules():
    stores = Subjects(400, 30)
    weeks = stores.each(0, 8) + stores.place
    rules = stores.rules(order="week", week=EPOCH + 7 * DAY * weeks, holiday=weeks % 3 * 1.0)
    assert rules == ["previous(week) < week", "week = previous(week) + 604800", "week -> holiday"]


def test_a_formula_within_the_row_is_not_lost_to_steps(people):
    born, year = people.each(1950, 1980), people.each(1990, 2000) + people.place
    assert people.formulas(constants=("born",), born=born, year=year, age=year - born) == {
        "year = age + born",
        "age = previous(age) + 1",
    }


def test_spells_that_touch_and_spells_with_gaps(people):
    length, gap = DAY * people.rng.integers(1, 30, (2, people.size))
    end = EPOCH + DAY * people.each(0, 900) + people.running(length)
    assert people.rules(start=end - length, end=end) == ["start = previous(end)", "start < end"]
    end += people.running(gap - DAY)
    assert people.rules(start=end - length, end=end) == ["previous(end) <= start", "start < end"]


def test_an_odometer_never_falls(people):
    km = people.each(0, 9000) + people.running(people.rng.integers(0, 90, people.size))
    assert people.rules(km=km) == ["previous(km) <= km"]


def test_a_leg_starts_where_the_last_one_ended(people):
    stops = people.rng.choice(list("abcdefgh"), people.size + 1)
    assert people.rules(origin=stops[:-1], goal=stops[1:]) == ["previous(goal) -> origin"]


def test_a_cumulative_total_starts_from_nothing(people):
    amount = people.money()
    assert people.formulas(amount=amount, total=people.running(amount).round(2)) == {
        "total = amount + previous(total)",
        "if previous(total) is blank then total = amount",
    }


@pytest.mark.parametrize("signs", [(-1, 1), (-1,)])
def test_a_balance_is_the_target_whatever_the_sign(people, signs):
    amount = people.money() * people.rng.choice(signs, people.size) * -1
    balance = (people.each(0, 5000) - people.running(amount)).round(2)
    assert people.formulas(amount=amount, balance=balance) == {
        "balance = previous(balance) - amount"
    }


def ledger(people, dirty=0):
    kind = people.rng.choice(["credit", "debit", "fee", "query"], people.size)
    amount, signs = people.money(), (kind == "credit") * 1 - np.isin(kind, ["debit", "fee"])
    balance = (people.each(0, 5000) + people.running(signs * amount)).round(2)
    balance[people.rng.choice(people.size, dirty)] += 7
    return {"type": kind, "amount": amount, "balance": balance}


@pytest.mark.parametrize("dirty", [0, 2])
def test_a_balance_goes_up_or_down_by_type(people, dirty):
    assert people.formulas(**ledger(people, dirty)) == {
        'if type = "credit" then balance = amount + previous(balance)',
        'if type in ["debit", "fee"] then balance = previous(balance) - amount',
        'if type = "query" then balance = previous(balance)',
    }
    assert people.predictors() == {"balance": "previous(balance)"}


@pytest.mark.parametrize("unused", [0, np.nan])
def test_credits_and_debits_in_columns_of_their_own(people, unused):
    amount, is_credit = people.money(), people.rng.random(people.size) < 0.4
    balance = (people.each(0, 5000) + people.running(np.where(is_credit, amount, -amount))).round(2)
    credit, debit = (np.where(side, amount, unused) for side in (is_credit, ~is_credit))
    people.rules(credit=credit, debit=debit, balance=balance)
    wrong = {**people.rows, **table(balance=balance + 1)[0]}
    formulas = [rule for rule in people.found if isinstance(rule, Formula)]
    assert {formula.target for formula in formulas} == {"balance"}
    assert not any(formula.broken(people.rows).any() for formula in formulas)
    assert not any("count(rows)" in formula.columns for formula in formulas)
    caught = np.any([formula.broken(wrong) for formula in formulas], axis=0)
    assert (caught == (people.place > 1)).all()


def test_a_withdrawal_may_bear_a_fee(people):
    amount, is_in = people.money(), people.rng.random(people.size) < 0.5
    fee = people.rng.choice([0.5, 1, 2.5], people.size)
    balance = people.each(0, 5000) + people.running(np.where(is_in, amount, -amount - fee))
    way = np.where(is_in, "in", "out")
    assert people.formulas(way=way, amount=amount, fee=fee, balance=balance.round(2)) == {
        'if way = "in" then balance = amount + previous(balance)',
        'if way = "out" then balance = previous(balance) - amount - fee',
    }


def test_a_status_flow():
    cases = Subjects(600, 8)
    flow = {
        "new": ["open", "waiting"],
        "open": ["open", "waiting", "closed"],
        "waiting": ["open", "waiting"],
        "closed": ["closed"],
    }
    rules = cases.rules(status=cases.walk(flow), cost=cases.money())
    assert 'if previous(status) = "closed" then status = "closed"' in rules
    assert 'if previous(status) is blank then status = "new"' in rules
    assert len(rules) <= 4
    steps = [(last, status) for last in flow for status in flow]
    rows = table(**dict(zip(["previous(status)", "status"], np.array(steps).T, strict=True)))[0]
    broken = np.any([rule.broken(rows) for rule in cases.found], axis=0)
    assert broken.tolist() == [status not in flow[last] for last, status in steps]


def test_no_rule_names_a_status_that_few_subjects_have():
    cases = Subjects(300, 60)
    status = np.where(cases.who < 4, "CANARY", cases.rng.choice(["a", "b", "c"], cases.size))
    cases.rules(status=status)
    assert "CANARY" not in str(to_json(cases.found))


def test_no_rule_names_a_previous_number_of_a_quasi_identifier(people):
    status = np.array(people.walk({"1": ["2", "3"], "2": ["3"], "3": ["1", "2"]}), dtype=float)
    assert any("previous(x) = 2" in rule for rule in people.rules(x=status))
    assert not any("previous(x) =" in r for r in people.rules(x=status, options={"quasi": ["x"]}))


@settings(max_examples=9, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([(15, 200), (80, 20), (600, 4)]))
def test_independent_rows_have_no_rules(seed, shape):
    people = Subjects(*shape, seed)
    rng, size = people.rng, people.size
    assert not people.rules(
        ("age",),
        age=people.each(18, 90),
        status=rng.choice(list("abcdefgh"), size, p=rng.dirichlet(np.ones(8))),
        rating=rng.integers(1, 6, size),
        amount=np.where(rng.random(size) < 0.2, np.nan, people.money()),
        stock=rng.integers(0, 40, size),
        date=EPOCH + DAY * rng.integers(0, 900, size),
    )


def test_a_number_that_seldom_changes_has_no_guard(people):
    changes = (people.rng.random(people.size) < 0.03) * people.money()
    price = (people.each(0, 5000) + people.running(changes)).round(2)
    assert not people.formulas(price=price, kind=people.rng.choice(list("abcdefghij"), people.size))


def test_a_step_of_none_or_one_is_no_formula(people):
    age = people.each(0, 500) + people.running(people.rng.integers(0, 2, people.size))
    assert people.rules(age=age) == ["previous(age) <= age"]


def test_a_reading_is_predicted_from_the_last_and_not_the_other_way_round(people):
    reading = people.each(0, 100) + people.running(people.rng.normal(size=people.size))
    people.rules(reading=reading.round(2))
    assert people.predictors() == {"reading": "previous(reading)"}


def test_an_order_within_groups_starts_anew_in_each(people):
    groups = (people.place - 1) // 4
    gaps = pd.Series(people.rng.integers(1, 9, people.size))
    minute = gaps.groupby([people.who, groups]).cumsum().to_numpy()
    rules = people.rules(order="minute", groups=groups, minute=minute)
    assert rules[0] == "if place(rows) != 1 then previous(minute) <= minute"
    assert not any(rule.broken(people.rows).any() for rule in people.found)


def test_rules_are_declared_and_switched_off(people):
    columns = ledger(people) | {"date": people.dates()}
    credit = 'if type = "credit" then balance = amount + previous(balance)'
    off = ["previous(date) <= date", credit]
    rules = people.rules(order="date", options={"off": off}, **columns)
    assert len(rules) == 2
    assert set(off).isdisjoint(rules)
    backwards = "if type = credit then previous(balance) = balance - amount"
    assert people.rules(options={"declared": [backwards]}, **columns).count(credit) == 1
    with pytest.raises(SynthtabError, match="contradicts"):
        people.rules(options={"declared": ["previous(balance) <= balance"]}, **columns)


def test_stated_rules_need_no_rows():
    levels = Level(("who",)), Level(("order",), ("date",), "date", ("date",)), Level()
    hierarchy, measures = Hierarchy(levels), {"date": "time", "price": "number"}
    rules = stated_rules(hierarchy, measures, ["count(rows) <= 9", "previous(price) <= price"])
    assert [[str(rule) for rule in rules_at(hierarchy, d, measures, rules)] for d in range(3)] == [
        [],
        ["count(rows) <= 9", "previous(date) < date"],
        ["previous(price) <= price"],
    ]
    for text in ("previous(price) <= 9", "place(order) <= price"):
        with pytest.raises(SynthtabError, match="cannot be kept"):
            stated_rules(hierarchy, measures, [text])


def test_a_profile_has_the_rules_across_rows_and_within_them(people):
    date = pd.to_datetime(people.dates(), unit="s")
    due = date + pd.to_timedelta(people.rng.integers(0, 9, people.size), "D")
    frame = pd.DataFrame({"customer_id": [f"C{n}" for n in people.who], "date": date, "due": due})
    profile = TableProfile(frame, SchemaOptions(subject="customer_id"))
    assert list(map(str, profile.rules)) == ["previous(date) <= date", "date <= due"]
