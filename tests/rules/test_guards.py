"""A guarded rule binds the rows that pass its guard, and turned formulas say the same."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.records import from_json, to_json
from synthtab.privacy.fit import Disclosure
from synthtab.privacy.ledger import Budget
from synthtab.privacy.table import PrivateTable
from synthtab.rules import Formula, Product, ResidualSearch, Sum, names, parse_rules
from synthtab.sampling import sample
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.making import codec_of, rules_of, table, untrained


@pytest.fixture(scope="module")
def payments():
    rng, size = np.random.default_rng(0), 600
    kind, (before, amount) = rng.choice(["in", "out", "new"], size), rng.integers(1, 900, (2, size))
    after = np.select([kind == "in", kind == "out"], [before + amount, before - amount], 1000)
    return table(kind=kind, before=before, amount=amount, after=after)


def assert_signs_follow_kinds(codec, before, amount, after):
    network, generator = untrained(codec)
    rows = sample(network, codec, 500, generator)
    signs = (rows[after].numbers - rows[before].numbers) / rows[amount].numbers
    kind = rows["kind"].labels
    assert (set(signs[kind == "in"]), set(signs[kind == "out"])) == ({1}, {-1})
    assert (np.abs(signs[kind == "new"]) != 1).mean() > 0.1


def test_an_untrained_network_keeps_guarded_formulas_and_no_more(payments):
    texts = [
        f"if kind = {k} then after = before {s} amount" for k, s in (("in", "+"), ("out", "-"))
    ]
    rules = [rule for text in texts for rule in parse_rules(text, payments[1])]
    assert_signs_follow_kinds(codec_of(*payments, rules), "before", "amount", "after")
    assert from_json(Formula, to_json(rules[0])) == rules[0]


def test_a_private_fit_keeps_guarded_formulas_and_no_more():
    rng = np.random.default_rng(0)
    kind, (a, b, c) = rng.choice(["in", "out", "new"], 1500), rng.integers(1, 900, (3, 1500))
    c = np.select([kind == "in", kind == "out"], [a + b, a - b], c)
    overrides = Overrides(rules=("if kind = in then c = a + b", "if kind = out then c = a - b"))
    frame = pd.DataFrame({"kind": kind, "a": a, "b": b, "c": c})
    private = PrivateTable(TableProfile(frame, SchemaOptions(overrides)))
    assert_signs_follow_kinds(Disclosure.of(private, Budget(8, 1e-6), "trade").codec, "a", "b", "c")


def test_a_guard_that_is_drawn_last_is_closed_where_the_rest_is_broken(payments):
    rows, measures = payments
    (rule,) = parse_rules("if kind = in then before < after", measures)
    (choice,) = rule.constraint("kind", rows).choices
    assert choice.values.values == ("in",)
    assert (choice.table[choice.case, 0] == (rows["before"].numbers < rows["after"].numbers)).all()
    assert choice.table[choice.case, 1].all()


@given(
    st.sampled_from([Sum, Product]), st.sampled_from([-1, 1]), st.integers(-2, 2), st.integers(1, 9)
)
def test_a_turned_formula_holds_where_the_formula_does(kind, sign, weight, constant):
    rows = table(a=np.arange(1, 9), b=np.arange(11, 19))[0]
    formula = Formula("c", kind((("a", sign), ("b", weight)), constant))
    rows |= table(c=formula.expression.value(rows))[0]
    np.testing.assert_allclose(formula.turned("a").expression.value(rows), rows["a"].numbers)


def test_a_known_total_gives_one_of_its_parts():
    a, b = np.random.default_rng(0).gamma(2, 40, (2, 500)).round(2)
    rows, measures = table(a=a, b=b, total=(a + b).round(2))
    assert [str(rule) for rule in rules_of(rows, measures, known=["total", "a"])] == [
        "b = total - a",
        "b < total",
    ]
    best = ResidualSearch(rows, measures, [], known=["total", "a"]).best
    assert {name: set(names(predictor)) for name, predictor in best.items()} == {
        "b": {"total", "a"}
    }
