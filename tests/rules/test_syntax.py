import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.rules import Formula, Sum, parse_condition, parse_rules
from synthtab.rules.search.declared import declared_rules
from synthtab.rules.terms import FUNCTIONS, applied
from tests.making import rules_of, table

MEASURES = {
    **dict.fromkeys(["a", "b", "c", "unit price", "if"], "number"),
    **dict.fromkeys(["start", "end", "customers.signup"], "time"),
    **dict.fromkeys(["product_id.price", "order lines.if"], "number"),
    **dict.fromkeys(["city", "state"], "category"),
}


@pytest.mark.parametrize(
    "text",
    [
        "a <= b",
        "start < end",
        "date(start) <= date(end)",
        "a >= -2.5",
        'start >= "2020-01-31"',
        "c = a + b",
        "c = 0.5 * a - b + 3 within 0.01",
        "c = a * `unit price` / `if`",
        "c = a * (1 - b) * (1 + `if` / 100)",
        "city -> state",
        "customers.signup <= start",
        "year(customers.signup) -> a",
        'if city = "x" then a = product_id.price',
        "a = `order lines.if` * product_id.price",
        "year(start) -> a",
        'if city = "Zürich \\"Nord\\"" then a is blank',
        'if city not in ["x", blank] then b != 0',
        "if start is not blank then end is not blank",
        "if a < 18 then b = 0",
        'if start >= "2020-01-31" then city not in ["x", blank]',
        'if city = "x" then a < 0',
        "if a > 0 then b <= -1.5",
        "if a > 0 then c = b + `if`",
        "end <= start + 7 days",
        "start + 90 minutes < end",
        "end <= 60 * a + start",
        "100 <= a + b",
        "a + b <= -3",
        'if city = "x" then a + b <= 0.5 * c + 1',
    ],
)
def test_a_rule_is_written_as_it_is_read(text):
    assert [str(rule) for rule in parse_rules(text, MEASURES)] == [text]


def test_chains_and_other_spellings():
    assert [str(rule) for rule in parse_rules("c>b>=a", MEASURES)] == ["b < c", "a <= b"]
    assert parse_rules("if city == Rome then a = 1", MEASURES) == parse_rules(
        "if city = 'Rome' then a = 1.0", MEASURES
    )


@pytest.mark.parametrize(
    ("text", "plainest"),
    [
        ("end - start <= 1 week", ["end <= start + 7 days"]),
        ("start <= end < start + 1 hour", ["start <= end", "end < start + 1 hour"]),
        ("a - b <= 0", ["a <= b"]),
        ("4 - 2 * a < 0", ["a > 2"]),
        ("end = start + 30 days", ["end = start + 2592000"]),
        ("try: a <= b", ["a <= b"]),
    ],
)
def test_sums_come_back_as_the_plainest_rule(text, plainest):
    assert [str(rule) for rule in parse_rules(text, MEASURES)] == plainest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("end <= start + 7", "needs its unit"),
        ("end <= start + 1 month", "Give it in days"),
        ("end <= a + 7 days", "a time with a number"),
        ("a <= b * c", "not multiply"),
        ("a <= a + 1", "both sides"),
        ("1 + 1 < 3", "needs a column"),
        ("if a < b then c = 0", "one column with one constant"),
        ("starts < end", "The nearest is 'start'"),
        ("unit price > 0", "backticks"),
        ("city < a", "holds categories"),
        ("start < a", "a time with a number"),
        ("a <", "expected a column"),
        ("a = a + 1", "both sides"),
        ("c = a * b + a", "not both"),
        ("c = a * (b + `if`)", "brackets may hold only"),
        ("c = " + "(" * 5000, "more than 20 brackets"),
        ("c = a / 0", "divides by zero"),
        ("__import__('os').system('true')", "Cannot read the rule"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(SynthtabError, match=cause):
        parse_rules(text, MEASURES)


WORDS = """a b city start if then in is not blank within year previous days
( ) [ ] , = < >= -> - + * / 0 1e999 ` " 'x'"""


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=12))
def test_any_text_is_a_rule_or_a_clear_error(text):
    with contextlib.suppress(SynthtabError):
        for rule in parse_rules(text, MEASURES):
            assert set(rule.columns) <= set(MEASURES)


@pytest.fixture(scope="module")
def ordered():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 100, 500)
    return table(a=a, b=a + rng.integers(0, 30, 500), city=rng.choice(["x", "y"], 500))


def test_rules_are_switched_off_and_declared(ordered):
    assert [str(rule) for rule in rules_of(*ordered)] == ["a <= b"]
    rules = rules_of(*ordered, off=["b >= a"], declared=["b < 200"])
    assert [str(rule) for rule in rules] == ["b < 200"]


def test_a_rule_stays_off_when_other_rows_word_it_differently(ordered):
    assert rules_of(*ordered, off=["a < b", "city -> a"]) == ()
    assert [str(rule) for rule in rules_of(*ordered, off=["b <= a"])] == ["a <= b"]


def test_a_contradicted_rule_gets_its_count(ordered):
    count = (ordered[0]["a"].numbers >= 50).sum()
    with pytest.raises(SynthtabError, match=f"{count} of 500 rows break it"):
        rules_of(*ordered, declared=["a < 50"])
    with pytest.raises(SynthtabError, match="never holds"):
        rules_of(*ordered, declared=["if city = X then a = 0"])


def test_a_rule_that_is_only_tried_is_never_refused(ordered):
    tried = ["a < 50", "nothing > 0", "city < 3", "b < 300", "b < 400 <", "a >= 0"]
    rules = rules_of(*ordered, declared=[f"try: {text}" for text in tried], off=["a > 0", "a < b"])
    assert [str(rule) for rule in rules] == ["b < 300"]


def test_a_tried_formula_yields_to_one_that_it_would_make_a_circle_with():
    texts = ["try: a = 2 * c", "c = a + b", "try: b = 2 * `if`"]
    assert [str(rule) for rule in declared_rules(texts, MEASURES)] == ["c = a + b", "b = 2 * `if`"]


def test_a_declared_rule_may_not_name_a_rare_value():
    rows, measures = table(city=["Rome"] * 97 + ["Hermitage"] * 3, a=np.zeros(100))
    with pytest.raises(SynthtabError, match="fewer than 5 subjects"):
        rules_of(rows, measures, declared=["if city = Hermitage then a = 0"])


HISTORY = MEASURES | {
    **dict.fromkeys(["previous(a)", "previous(`unit price`)", "place(rows)"], "number"),
    "count(`order id`)": "number",
    "previous(end)": "time",
    "previous(city)": "category",
}


@pytest.mark.parametrize(
    "text",
    [
        "previous(`unit price`) <= `unit price`",
        "date(previous(end)) < date(start)",
        "count(`order id`) <= 40",
        "a = 10 * place(rows) - 10",
        "a = 1.5 * previous(a) * (1 + b / 100)",
        "previous(city) -> state",
        "weekday(previous(end)) -> city",
        'if previous(city) is blank then city not in ["x", "y"]',
        'if city = "x" then previous(a) = 0',
        'if city in ["x", "y"] then a = previous(a) - b within 0.01',
        "if b is blank then a = `unit price`",
        "if place(rows) != 1 then previous(a) < a",
    ],
)
def test_a_rule_on_histories_is_written_as_it_is_read(text):
    assert [str(rule) for rule in parse_rules(text, HISTORY)] == [text]


@given(st.text(max_size=6), st.sampled_from(FUNCTIONS), st.integers(0, 2), st.booleans())
def test_any_name_is_read_back_inside_a_function(name, function, times, is_raw):
    for _ in range(times):
        name = f"{function}({name})" if is_raw else applied(function, name)
    formula = Formula("the total", Sum(((name, 2.0),)))
    assert parse_rules(str(formula), dict.fromkeys(formula.columns, "number")) == [formula]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("previous(b) <= b", r"there is no previous\(b\) here.*levels"),
        ("a = place(city)", r"there is no place\(city\) here"),
        ("previous(previous(a)) < a", r"expected '\)'"),
        ("if 1 < a < 5 then b = 0", "one constant"),
        ("if year(end) = 2020 then a = b", r"cannot be on year\(end\)"),
        ("if b = 0 then a = b + c", "both sides"),
    ],
)
def test_mistakes_about_histories_and_guards_are_named(text, cause):
    with pytest.raises(SynthtabError, match=cause):
        parse_rules(text, HISTORY)


def test_a_condition_takes_no_history():
    with pytest.raises(SynthtabError, match="Only rules take previous"):
        parse_condition("previous(a) > 3", MEASURES, lambda _, text: text)


def test_a_word_after_then_is_a_label_unless_it_names_a_column():
    label, formula = (parse_rules(f"if city = x then a = {word}", MEASURES)[0] for word in "zb")
    assert (label.then.values, formula.expression) == (("z",), Sum((("b", 1.0),)))
