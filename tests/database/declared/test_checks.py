"""Checks become the rules that say the same, in each engine's spelling."""

import sqlite3
from contextlib import closing
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.database.declared import with_table_declarations
from synthtab.database.declared.checks import Checks
from synthtab.io.definition import Check, ColumnDefinition, SqlType, TableDefinition
from synthtab.io.sql.source import SqlSource
from synthtab.io.sql.url import location
from synthtab.rules import parse_rules
from synthtab.schema.profile import SchemaOptions
from tests.making import table

KINDS = {"a": "integer", "b": "integer", "c": "integer", "s": "text", "n": "integer"}
KINDS |= {"ok": "boolean", "start": "date", "stop": "date", "at": "timestamp", "j": "json"}


def checks_of(condition, engine="sqlite"):
    columns = tuple(ColumnDefinition(n, SqlType(kind), n != "n") for n, kind in KINDS.items())
    definition = TableDefinition("t", columns, engine, checks=(Check(condition),))
    return Checks(definition, pd.DataFrame({"ok": [True]}))


@pytest.mark.parametrize(
    ("condition", "rules"),
    [
        ("A BETWEEN 1 AND 5 AND b > a", ["a >= 1", "a <= 5", "a < b"]),
        ("a IS NULL OR a > 0", ["a > 0"]),
        ("NOT (a < 18 AND n <> 0)", ["if a < 18 then n = 0"]),
        ("a >= 18 OR b = 0", ["if a < 18 then b in [0, blank]"]),
        ("(a < 18 AND n = 0) OR a >= 18", ["if a < 18 then n = 0"]),
        ("s NOT IN ('x', 'y') OR a < 0", ['if s in ["x", "y"] then a < 0']),
        ('s <> "x" OR a = b + c', ['if s = "x" then a = b + c']),
        ("NOT ok OR a IS NOT NULL", ['if ok = "True" then a is not blank']),
        ("coalesce(a, 0) <= n", ["a <= n", "if n < 0 then a is not blank"]),
        ("a + b <= 100", ["a + b <= 100"]),
        ("a = b * c * (1 - n / 100.0)", ["a = b * c * (1 - n / 100)"]),
        ("julianday(stop) - julianday(start) <= 7", ["stop <= start + 7 days"]),
        ("stop < date(start, '+2 days')", ["stop < start + 2 days"]),
        ("start >= '2020-01-31'", ['start >= "2020-01-31"']),
        ("s IN ('x', 'y') AND s <> '' AND a IS NOT NULL AND a IN (1, 2)", []),
        ("j IS NULL OR json_valid(j)", []),
    ],
)
def test_a_check_becomes_its_rules(condition, rules):
    checks = checks_of(condition)
    assert (checks.rules, checks.unmet) == (rules, [])


@pytest.mark.parametrize(
    "condition",
    [
        "a <> b",
        "a <> 0",
        "a % 2 = 0",
        "a = b / 2",
        "a <= b * c",
        "length(s) = 2",
        "s LIKE '%@%'",
        "a > 0 OR b > 0 OR c > 0",
        "stop <= date(start, '+1 month')",
        "start <= CURRENT_DATE",
        "a IN (SELECT 1)",
        "a > 1e999",
        "a >",
        "(" * 3000 + "a > 0" + ")" * 3000,
        " OR ".join(f"(a = {n} AND b = {n})" for n in range(30)),
    ],
    ids=lambda condition: condition[:30],
)
def test_a_check_that_no_rule_can_say_is_named(condition):
    checks = checks_of(condition)
    assert (checks.rules, checks.unmet) == ([], [condition])


NUMBERS = [None, -1, 0, 1, 2]
ROWS = pd.DataFrame(product(NUMBERS, NUMBERS, [None, "x", "y"], [0, 1]), columns=[*"absn"])
ATOMS = [f"{x} {sign} {y}" for x, y in ("a1", "b0", "ab", "n1") for sign in ("<", ">=", "=", "<>")]
ATOMS += ["a IS NULL", "b IS NOT NULL", "s IS NULL", "s = 'x'", "s NOT IN ('x', 'z')", "n"]
ATOMS += ["a IN (0, 2)", "a BETWEEN 0 AND 1", "a - 2 * b > -1", "ifnull(a, 1) > 0", "abs(b) <= 1"]
ATOMS += ["a IS b", "s IS NOT 'y'", "b NOT IN (1, NULL)", "a + b = 1"]
FORMS = "({}) AND ({})", "({}) OR ({})", "NOT ({}) OR ({})", "({}) = ({})", "({}) + ({}) <= 1"
FORMS += "CASE WHEN {} THEN {} END", "CASE WHEN {} THEN 1 ELSE {} END", "({}) IS TRUE OR ({})"
CONDITIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=3,
)


@settings(max_examples=150)
@given(CONDITIONS)
def test_the_rules_refuse_the_rows_that_sqlite_refuses(condition):
    with closing(sqlite3.connect(":memory:")) as engine:
        ROWS.to_sql("t", engine)
        refused = np.array([v == 0 for (v,) in engine.execute(f"SELECT {condition} FROM t")])
    rows, measures = table(**{n: ROWS[n].astype(object if n == "s" else float) for n in ROWS})
    checks = checks_of(condition)
    broken = np.zeros(len(ROWS), bool)
    for rule in (rule for text in checks.rules for rule in parse_rules(text, measures)):
        broken |= rule.broken(rows)
    assert not (broken & ~refused).any()
    # Whatever one column may not hold, no real row does, so that needs no rule.
    for name in ROWS:
        broken |= pd.Series(refused).groupby(ROWS[name], dropna=False).transform("all").to_numpy()
    assert checks.unmet or (broken == refused).all()


WEEK = {
    "sqlite": "date(placed, '+7 days')",
    "postgresql": "placed + interval '7 days'",
    "mysql": "placed + INTERVAL 7 DAY",
    "duckdb": "placed + INTERVAL 7 DAY",
}
ORDERS = """CREATE TABLE orders (
    status VARCHAR(9) NOT NULL CHECK (status IN ('open', 'paid', 'refund')),
    placed DATE NOT NULL, shipped DATE, carrier VARCHAR(9), rush BOOLEAN NOT NULL,
    units INTEGER NOT NULL CHECK (units BETWEEN 1 AND 99),
    price DECIMAL(8, 2) NOT NULL, rate DECIMAL(3, 2) CHECK (rate IS NULL OR rate > -1),
    net DECIMAL(9, 2) GENERATED ALWAYS AS (units * price * (1 - rate)) {stored},
    CHECK (shipped >= placed AND shipped <= {week}),
    CHECK ((shipped IS NULL) = (carrier IS NULL)),
    CHECK (status <> 'refund' OR price < 0),
    CHECK (CASE status WHEN 'open' THEN shipped IS NULL ELSE TRUE END),
    CHECK (NOT (rush AND units > 10)),
    CHECK (units % 5 <> 3)
);
INSERT INTO orders (status, placed, rush, units, price) VALUES ('open', '2020-01-01', TRUE, 1, 1)"""


@pytest.mark.parametrize("engine", WEEK)
def test_each_engine_spells_the_same_rules(new_database, engine):
    script = ORDERS.format(week=WEEK[engine], stored="STORED" * (engine != "duckdb"))
    with closing(SqlSource(location(new_database(engine, script)))) as source:
        read = source.read("orders")
    options, notices = with_table_declarations(
        SchemaOptions(), read.frame, read.dialect.definition, is_private=True
    )
    assert {text.removeprefix("try: ") for text in options.overrides.rules} == {
        "units >= 1",
        "units <= 99",
        "rate > -1",
        "net = price * units * (1 - rate) within 0.005",
        "placed <= shipped",
        "shipped <= placed + 7 days",
        "if shipped is blank then carrier is blank",
        "if carrier is blank then shipped is blank",
        'if status = "refund" then price < 0',
        'if status = "open" then shipped is blank',
        'if rush = "True" then units <= 10',
    }
    assert options.overrides.columns["status"]["categories"] == ["open", "paid", "refund"]
    assert [notice.count(" of 'orders'") for notice in notices] == [1]
