import datetime as dt
from contextlib import closing
from decimal import Decimal

import pandas as pd
import pytest

from synthtab.api.database_reading import DatabaseReader
from synthtab.core.errors import SynthtabError
from synthtab.database.options import DatabaseOptions
from synthtab.io import open_query, open_source, read_table, write_table
from synthtab.io.limits import Room
from synthtab.io.sql.url import location
from synthtab.io.values import to_python
from tests.servers import run

ENGINES = ["sqlite", "postgresql", "mysql", "duckdb"]
PEOPLE = """CREATE TABLE people (id int PRIMARY KEY, name varchar(9));
INSERT INTO people VALUES (1, 'a;'), (2, 'b'), (3, 'c');
CREATE VIEW few AS SELECT * FROM people WHERE id < 3"""


def one(source):
    with closing(source):
        (name,) = source.tables
        return source.read(name)


def cells(table):
    return {name: to_python(column) for name, column in table.frame.items()}


def kinds(table):
    return [column.type.kind for column in table.dialect.definition.columns]


@pytest.mark.parametrize("engine", ENGINES)
def test_cells_are_typed_and_any_file_can_hold_them(engine, new_database, tmp_path):
    name = '`a "%s :B.c`' if engine == "mysql" else '"a ""%s :B.c"'
    text = '\ufeffé,"\r\n'
    script = f"""CREATE TABLE {name} ({name} varchar(9), n bigint, d decimal(6,2), f real, b bool);
    INSERT INTO {name} VALUES ('{text}', {2**62 + 1}, 1.5, 0.1, true), ('', NULL, NULL, NULL, NULL),
        (NULL, 0, -3, 2, false)"""
    table = one(open_source(location(new_database(engine, script))))
    assert cells(table) == {
        'a "%s :B.c': [text, "", None],
        "n": [2**62 + 1, None, 0],
        "d": [Decimal("1.50"), None, Decimal("-3.00")],
        "f": [0.1, None, 2],
        "b": [True, None, False],
    }
    for extension in ("csv", "xlsx", "parquet"):
        write_table([table.frame], file := tmp_path / f"out.{extension}", table.dialect)
    pd.testing.assert_frame_equal(read_table(file).frame, table.frame)


@pytest.mark.parametrize("engine", ENGINES)
def test_only_a_key_gives_its_bytes(engine, new_database):
    kind = {"postgresql": "bytea", "mysql": "varbinary(9)"}.get(engine, "blob")
    value = "x'6a6b'" if engine == "sqlite" else "'jk'"
    script = f"""CREATE TABLE t (id {kind} PRIMARY KEY, photo {kind});
    INSERT INTO t VALUES ({value}, {value})"""
    url = location(new_database(engine, script))
    assert cells(one(open_source(url))) == {"id": ["6a6b"], "photo": [None]}
    assert cells(one(open_query(url, "SELECT photo FROM t"))) == {"photo": [None]}


@pytest.mark.parametrize("engine", ENGINES)
def test_an_empty_table_has_its_types(engine, new_database):
    url = new_database(engine, "CREATE TABLE t (n int, d date, b boolean, m numeric(4, 1))")
    dtypes = one(open_source(location(url))).frame.dtypes.astype(str).tolist()
    assert dtypes == ["Int64", "date32[day][pyarrow]", "boolean", "decimal128(4, 1)[pyarrow]"]


@pytest.mark.parametrize("engine", ["postgresql", "duckdb"])
def test_rich_types_and_endless_dates(engine, new_database):
    first = "0044-03-15 BC" if engine == "postgresql" else "0044-03-15 (BC)"
    key = "7ade914e-7bc6-4e9a-9058-5bc723969ffd"
    script = f"""CREATE TABLE t (d date, z timestamptz, t time, i interval, a text[], u uuid);
    INSERT INTO t VALUES
        ('infinity', '2020-01-01 10:00:00+02', '24:00', '1 day', ARRAY['x'], '{key}'),
        ('{first}', '-infinity', '10:30', NULL, NULL, NULL)"""
    table = one(open_source(location(new_database(engine, script))))
    assert cells(table) == {
        "d": [dt.date(9999, 12, 31), dt.date(1, 1, 1)],
        "z": [dt.datetime(2020, 1, 1, 8, tzinfo=dt.UTC), dt.datetime(1, 1, 1, tzinfo=dt.UTC)],
        "t": [dt.time(23, 59, 59), dt.time(10, 30)],
        "i": [dt.timedelta(1), None],
        "a": ['["x"]', None],
        "u": [key, None],
    }
    assert table.notices[0] == "In 'd', read 1 infinite or far date as 9999-12-31."


def test_postgresql_numbers_and_padding(new_database):
    script = """CREATE TABLE t (n numeric, fine numeric, m money, c char(4));
    INSERT INTO t VALUES (1.25, 1 / 3.0, 1234.5, 'a'), ('NaN', 1, NULL, NULL)"""
    assert cells(one(open_source(location(new_database("postgresql", script))))) == {
        "n": [Decimal("1.25"), None],
        "fine": [1 / 3, 1],
        "m": [Decimal("1234.50"), None],
        "c": ["a", None],
    }


def test_mysql_zero_dates_and_small_types(new_database):
    script = """CREATE TABLE t (d date, flag tinyint(1), b bit(8), t time, u bigint unsigned);
    SET sql_mode = '';
    INSERT INTO t VALUES ('0000-00-00', 2, 200, '-100:00', 18446744073709551615),
        ('2020-01-02', 0, 0, '10:00', 0)"""
    table = one(open_source(location(new_database("mysql", script))))
    assert cells(table) == {
        "d": [None, dt.date(2020, 1, 2)],
        "flag": [2, 0],
        "b": [200, 0],
        "t": ["-100:00:00", "10:00:00"],
        "u": [2**64 - 1, 0],
    }
    assert kinds(table) == ["date", "integer", "integer", "text", "integer"]


@pytest.mark.parametrize(
    ("declared", "values", "kind", "expected"),
    [
        ("INTEGER", "(1), ('n/a')", "text", ["1", "n/a"]),
        ("INTEGER", "(1), ('')", "integer", [1, None]),
        ("INTEGER", "(1), (1.5)", "float", [1, 1.5]),
        ("DATETIME", "('2020-01-02T10:00Z')", "timestamp", ["2020-01-02T10:00Z"]),
        ("DATETIME", "(1600000000)", "integer", [1600000000]),
        ("DATE", "('01/02/2020')", "text", ["01/02/2020"]),
        ("BOOLEAN", "('t'), ('f')", "text", ["t", "f"]),
        ("NUMERIC(5,2)", "(0.1 + 0.2), (3)", "decimal", [Decimal("0.30"), Decimal("3.00")]),
        ("NUMERIC(5,2)", "(1.234)", "decimal", [1.234]),
        ("NUMERIC(18,2)", "(123456789012.34)", "decimal", [Decimal("123456789012.34")]),
        ("NUMERIC(19)", f"({2**62 + 1})", "decimal", [Decimal(2**62 + 1)]),
        ("TEXT", "('a'), (x'ff'), (CAST(x'41ff' AS TEXT))", "text", ["a", None, "A\ufffd"]),
        ("JSON", "('[1]'), ('5')", "json", ["[1]", "5"]),
        ("JSON", "('{')", "text", ["{"]),
        ("", "(1), (NULL)", "integer", [1, None]),
        ("", "(x'ff')", "binary", [None]),
    ],
)
def test_sqlite_cells_decide_their_kind(declared, values, kind, expected, new_database):
    url = new_database("sqlite", f"CREATE TABLE t (a {declared});\nINSERT INTO t VALUES {values}")
    table = one(open_source(location(url)))
    assert (kinds(table), cells(table)) == ([kind], {"a": expected})


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_every_reading_sees_one_snapshot(engine, new_database):
    url = new_database(engine, "PRAGMA journal_mode = WAL;\n" * (engine == "sqlite") + PEOPLE)
    source = open_source(location(url))
    run(url, "DELETE FROM people")
    assert source.read("people").rows == one(source).rows == 3
    run(url, "DROP VIEW few;\nDROP TABLE people")  # which would wait for an open snapshot


@pytest.mark.parametrize("engine", ENGINES)
def test_a_large_database_gives_the_same_whole_subjects_each_time(engine, new_database):
    customers = ", ".join(f"({n}, 'c{n}@example.org')" for n in range(1, 401))
    orders = ", ".join(f"({n}, {n % 400 + 1})" for n in range(1200))
    script = f"""CREATE TABLE customers (id int PRIMARY KEY, email varchar(30));
    CREATE TABLE orders (id int, customer_id int REFERENCES customers (id));
    INSERT INTO customers VALUES {customers};
    INSERT INTO orders VALUES {orders}"""
    url, samples = location(new_database(engine, script)), []
    for chunk_bytes in (3000, 10**6):
        with closing(open_source(url)) as source:
            reader = DatabaseReader(DatabaseOptions(), Room(most_rows=800))
            samples.append(reader.read(source, chunk_bytes=chunk_bytes).frames)
    first, second = samples
    assert 100 < len(first["customers"]) < 300
    assert sorted(first["orders"].customer_id) == sorted([*first["customers"].id] * 3)
    assert first["orders"].equals(second["orders"])


def test_patterns_choose_tables_and_schemas(new_database):
    names = ["people", "pets", "django_migrations", "audit.log", "audit.pets"]
    script = "CREATE SCHEMA audit;" + "".join(f"CREATE TABLE {name} (a int);" for name in names)
    url = location(new_database("postgresql", script))

    def tables(*include, exclude=()):
        with closing(open_source(url, include, exclude)) as source:
            return [*source.tables, *(f"({name})" for name in source.passed_over)]

    assert tables(exclude=["audit"]) == tables("public.*") == [*names[:2], "(django_migrations)"]
    assert tables("P*", "audit.*", exclude=["*.log"]) == ["audit.pets", "people", "pets"]
    assert tables("django_migrations") == ["django_migrations"]
    with pytest.raises(SynthtabError, match=r"no table matches 'peple'\. The nearest is 'people'"):
        tables("peple")
    with pytest.raises(SynthtabError, match="every table is left out"):
        tables(exclude=["*"])


def test_patterns_choose_files_too(tmp_path):
    for name in ("a[1]", "a1", "b"):
        (tmp_path / f"{name}.csv").write_text("n\n1\n")
    assert open_source(tmp_path, ["a*"], ["a[1]"]).tables == ["a1"]


@pytest.mark.parametrize("engine", ENGINES)
def test_one_table_a_view_or_a_query(engine, new_database):
    url = location(new_database(engine, PEOPLE))
    assert one(open_source(url, only="People")).dialect.definition.key.columns == ("id",)
    assert cells(one(open_source(url, only="few"))) == {"id": [1, 2], "name": ["a;", "b"]}
    query = "SELECT id, name FROM people WHERE name LIKE '%;' OR id > 2 ORDER BY id DESC; -- last"
    table = one(open_query(url, query))
    assert (cells(table)["id"], kinds(table)) == ([3, 1], ["integer", "text"])
    with pytest.raises(SynthtabError, match="The nearest is 'few'"):
        open_source(url, only="fev")
    with pytest.raises(SynthtabError, match="nobody"):
        open_query(url, "SELECT * FROM nobody")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("DELETE FROM people", "must be a SELECT"),
        ("SELECT * INTO copy FROM people", "must be a SELECT"),
        ("WITH gone AS (DELETE FROM people RETURNING *) SELECT * FROM gone", "must be a SELECT"),
        ("", "must be a SELECT"),
        ("SELECT 1; SELECT 2", "several statements"),
        ("SELECT (1", "brackets"),
        ("SELECT 'a", "never ends"),
        ("SELECT nextval('s')", "only be read"),
    ],
)
def test_a_query_must_be_one_that_only_reads(query, cause, postgresql, new_database):
    url = new_database("postgresql", "CREATE SEQUENCE s") if "next" in query else postgresql.url
    with pytest.raises(SynthtabError, match=cause):
        one(open_query(location(url), query))
