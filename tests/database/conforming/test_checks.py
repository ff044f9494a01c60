import datetime as dt
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from synthtab.database.conforming import Kept, unchecked, vetted
from synthtab.database.conforming.declarations import Declarations
from synthtab.database.conforming.draft import Draft
from synthtab.io.definition import Check
from synthtab.rules.syntax import parse_rules
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests import servers
from tests.database.conforming.loading import conform, definitions_in, insert, load

ROWS = pd.DataFrame(
    {
        "n": pd.array([1, -7, 0, 12, None], "Int64"),
        "x": [0.1, 2.5, 0.3, None, 1.15],
        "s": ["ann@corp.com", "AB-12", " b ", None, "Emilé"],
        "d": [dt.date(2020, 1, 31), dt.date(1999, 5, 1), None, *[dt.date(2021, 2, 28)] * 2],
        "j": ['{"a": 1}', "[1, 2]", '{"a": "x"}', None, "{}"],
        "tags": ["[]", '["a"]', '["a", "b"]', '["a", "c"]', None],
    }
)
EVERYWHERE = [
    "n > 0 OR x < 1",
    "NOT (n BETWEEN -1 AND 3)",
    "n NOT IN (1, 12)",
    "x + 0.2 = 0.3 OR x * 3 = 0.9",
    "n / 2 = 0",
    "n % 5 = -2",
    "round(x, 1) = 1.2 OR abs(n) = 7",
    "s LIKE '%@CORP.com' OR s NOT LIKE '_%_'",
    "s = 'ab-12'",
    "length(s) = 5",
    "lower(s) = trim(s)",
    "substr(s, 1, 2) = 'AB' OR replace(s, ' ', '') = 'b'",
    "(n IS NULL) = (s IS NULL)",
    "coalesce(nullif(n, 0), 5) > 4",
    "CASE WHEN n > 0 THEN x IS NOT NULL WHEN n = 0 THEN d IS NOT NULL END",
    "d >= '2020-01-31' AND d <= CURRENT_DATE",
]
CHECKS = {
    "sqlite": [
        "s GLOB '[A-Z][A-Z]-*'",
        "instr(s, '@') > 1",
        "json_type(j) = 'object'",
        "json_extract(j, '$.a') IS NOT NULL",
        "strftime('%Y', d) = '2021' OR d IS date(d, 'start of month')",
        "typeof(n) = 'integer'",
    ],
    "postgresql": [
        r"s ~ '^[[:upper:]]{2}-\d+$'",
        "s !~* '^a' AND s NOT ILIKE 'e%'",
        "s SIMILAR TO '(ann|AB)%'",
        "position('@' IN s) > 0 OR left(s, 1) = 'A'",
        "jsonb_typeof(j) = 'object'",
        "j ? 'a'",
        """j <> '{"a":1}'""",
        "tags <> '{}'",
        "'b' = ANY (tags) OR cardinality(tags) = 1",
        "j ->> 'a' = 'x'",
        "extract(year FROM d) > 2020",
        "date_trunc('month', d) = d",
        "d + interval '1 mon' = '2020-02-29' OR d - 1 > '2021-01-01'",
        "num_nonnulls(n, x, s) = 3",
        "n IS DISTINCT FROM 1",
        "greatest(n, x) > 1.1",
        "s || n::text = 'AB-12-7'",
    ],
    "mysql": ["s REGEXP '^ab'", "char_length(s) = 5", "year(d) > 2020", "json_type(j) = 'ARRAY'"],
    "duckdb": ["regexp_matches(s, 'B-')", "contains(s, '@')", "month(d) = 2"],
}


@pytest.mark.parametrize("engine", CHECKS)
def test_checks_fail_the_rows_that_the_engine_refuses(new_database, engine):
    json = {"postgresql": "JSONB", "duckdb": "JSON"}.get(engine, "TEXT")
    columns = f"n INT, x DECIMAL(5, 2), s VARCHAR(20), d DATE, j {json}"
    columns += ", tags TEXT[]" * (engine == "postgresql")
    checks = [c.split(" AND d <=")[0] if engine != "postgresql" else c for c in EVERYWHERE]
    checks += CHECKS[engine]
    tables = (f"CREATE TABLE t{n} ({columns}, CHECK ({check}))" for n, check in enumerate(checks))
    url = new_database(engine, ";\n".join(tables))
    definitions, differing = definitions_in(url), []
    with servers.connect(url).connect() as connection:
        for number, check in enumerate(checks):
            declared = Declarations([table := definitions[f"t{number}"]])
            rows = Draft(declared.columns, dict(ROWS.items()), np.arange(len(ROWS)))
            fails = np.any([each.fails(rows) for each in declared.predicates], axis=0).tolist()
            if fails != [is_refused(connection, table, ROWS[n : n + 1]) for n in ROWS.index]:
                differing.append(check)
    assert not differing


def is_refused(connection, table, row):
    try:
        insert(connection, table, row)
    except sa.exc.DBAPIError:
        return True
    return False


def test_a_failing_row_takes_as_few_cells_as_it_can_from_a_passing_one(new_database):
    url = new_database(
        "sqlite", "CREATE TABLE t (a INT, b INT, c INT, CHECK (a * a < b AND c > 0))"
    )
    copy = load(url, {"t": {"a": [1, 5], "b": [4, 9], "c": [1, 2]}})["t"]
    assert copy.to_dict("list") == {"a": [1, 1], "b": [4, 9], "c": [1, 2]}


@pytest.mark.parametrize(
    ("check", "pattern"),
    [
        ("a LIKE '%@corp.com'", r"ann\.lee\d+\.\w{4}@corp\.com"),
        (r"a ~ '^[A-Z]{3}-\d+$'", r"[A-Z]{3}-\d+"),
        ("length(a) = 8", ".{8}"),
        ("a = upper(a)", r"ANN\.LEE\d+@EXAMPLE\.COM"),
        ("a LIKE 'X%' AND length(a) = 5", "X.{4}"),
        (r"a ~* '^[^@\s]+@[^@\s]+\.(de|fr)$'", r".+@.+\.(de|fr)"),
    ],
)
def test_where_no_row_passes_a_value_is_made_from_the_pattern(new_database, check, pattern):
    domain = f"CREATE DOMAIN code AS varchar(30) CHECK ({re.sub('^a|(?<=[(])a', 'VALUE', check)})"
    url = new_database("postgresql", f"{domain};\nCREATE TABLE t (a code UNIQUE)")
    copy = load(url, {"t": {"a": [f"ann.lee{n}@example.com" for n in range(30)]}})["t"]
    assert copy["a"].str.fullmatch(pattern).sum() == 30


@pytest.mark.parametrize(
    "check", ["json_valid(a)", "json_type(a) = 'array'", "json_extract(a, '$.k') > 0"]
)
def test_filler_becomes_json_where_a_check_wants_it(new_database, check):
    url = new_database("sqlite", f"CREATE TABLE t (a TEXT NOT NULL CHECK ({check}))")
    assert len(load(url, {"t": {"a": ["Lorem", "Ipsum"]}})["t"]) == 2


def test_an_identifier_that_recurs_still_does(new_database):
    url = new_database("sqlite", "CREATE TABLE t (a TEXT CHECK (a LIKE '%@corp.com'))")
    rows = {"a": ["ann@example.com", "bob@example.com"] * 3}
    first, second, *rest = load(url, {"t": rows}, kept={"t": Kept(made_up={"a"})})["t"]["a"]
    assert first != second
    assert rest == [first, second] * 2


def test_a_mend_keeps_the_rules(new_database):
    url = new_database("sqlite", "CREATE TABLE t (n INT CHECK (n % 2 = 0), twice INT)")
    rows = pd.DataFrame({"n": np.arange(200) % 25, "twice": np.arange(200) % 25 * 2})
    schema = TableProfile(rows, SchemaOptions()).schema
    kept = Kept(schema, parse_rules("twice = 2 * n", schema.measures))
    copy = load(url, {"t": rows}, kept={"t": kept})["t"]
    assert len(copy) == 200
    assert (copy["twice"] == 2 * copy["n"]).all()


def test_generated_columns_hold_what_the_engine_computes(new_database):
    url = new_database(
        "postgresql",
        """CREATE TABLE t (price numeric(4, 2), n int, name text,
        each numeric(3, 2) GENERATED ALWAYS AS (price / n) STORED CHECK (each <> 1),
        handle text GENERATED ALWAYS AS (lower(name) || '!') STORED UNIQUE)""",
    )
    rows = {
        "price": [1.25, 5, 2, 90],
        "n": [2, 0, 2, 1],
        "name": list("aAbc"),
        "each": 0.0,
        "handle": "?",
    }
    copy = load(url, {"t": rows})["t"]
    stored = servers.run(url, "SELECT each::float, handle FROM t")
    assert list(zip(copy["each"], copy["handle"], strict=True)) == stored
    assert len(stored) == 4
    assert stored[0] == (0.63, "a!")


def test_every_row_has_a_partition(new_database):
    url = new_database(
        "postgresql",
        """CREATE TABLE t (day date, zone text) PARTITION BY RANGE (day);
        CREATE TABLE old PARTITION OF t FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
        CREATE TABLE new PARTITION OF t FOR VALUES FROM ('2021-01-01') TO ('2022-01-01')
            PARTITION BY LIST (zone);
        CREATE TABLE eu PARTITION OF new FOR VALUES IN ('eu', NULL)""",
    )
    days = ["1990-01-01", "2021-01-01", "2020-01-01", "2022-01-01", None, "2021-05-05"]
    rows = pd.DataFrame({"day": days, "zone": ["us", None, "eu", "eu", "eu", "us"]})
    copy = load(url, {"t": rows})["t"]
    assert len(copy) == 6
    assert copy[:2].equals(rows[:2])


def test_a_check_that_was_never_validated_binds_though_real_rows_fail_it(new_database):
    url = new_database(
        "postgresql", "CREATE TABLE t (n int); ALTER TABLE t ADD CHECK (n > 0) NOT VALID"
    )
    assert not vetted(definitions_in(url)["t"], pd.DataFrame({"n": [-1]})).doubted


def test_a_check_that_the_real_rows_fail_is_named_and_mends_nothing(new_database):
    table = definitions_in(new_database("sqlite", "CREATE TABLE t (n INT CHECK (n > 0))"))["t"]
    others = Check("n > 5", "misread"), Check("luhn(n)", "own"), Check("1; DROP TABLE t", "odd")
    table = vetted(replace(table, checks=(*table.checks, *others)), pd.DataFrame({"n": [1, 9]}))
    assert conform([{"t": table}], {"t": {"n": [2, 0]}})["t"]["n"].tolist() == [2, 2]
    assert unchecked([{"t": table}]) == [
        f"Table 't': the check {name!r} cannot be evaluated here, so the copy may not meet it."
        for name in ("misread", "own", "odd")
    ]
