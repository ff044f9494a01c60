import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.io import open_source
from synthtab.io.definition import Check, ForeignKeyDefinition, Partition, SqlType
from synthtab.io.sql.connection import connected
from synthtab.io.sql.reflection import reflect
from synthtab.io.sql.reflection.types import sql_type
from synthtab.io.sql.url import location

SHOP = """
CREATE TABLE customer (id int PRIMARY KEY, email varchar(20) NOT NULL UNIQUE, boss int,
    FOREIGN KEY (boss) REFERENCES customer (id));
CREATE TABLE line (customer int, n int DEFAULT 1, price decimal(6, 2) CHECK (price > 0),
    twice int GENERATED ALWAYS AS (n * 2) {stored}, PRIMARY KEY (customer, price),
    FOREIGN KEY (customer) REFERENCES customer (id));
CREATE UNIQUE INDEX once ON line (n, price);
CREATE VIEW dear AS SELECT * FROM line;
CREATE TABLE alembic_version (version_num varchar(32));
CREATE TABLE migrations (bird varchar(9))
"""


def reflected(url):
    with connected(location(url), read_only=True) as connection:
        return reflect(connection)


def plain(expression):
    return "".join(sign for sign in expression if sign not in "`() ").removesuffix("::numeric")


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql", "duckdb"])
def test_all_engines_declare_the_same(engine, new_database):
    script = SHOP.format(stored="VIRTUAL" if engine == "duckdb" else "STORED")
    tables = reflected(new_database(engine, script))
    assert list(tables) == ["customer", "line", "migrations"]
    customer, line, _ = tables.values()
    assert [key.columns for key in customer.unique] == [("id",), ("email",)]
    assert [key.columns for key in line.unique] == [("customer", "price"), ("n", "price")]
    assert [column.nullable for column in customer.columns] == [False, False, True]
    assert customer.column("email").type.length == (None if engine == "duckdb" else 20)
    links = [(k.columns, k.parent, k.keys) for t in (customer, line) for k in t.foreign_keys]
    assert links == [(("boss",), "customer", ("id",)), (("customer",), "customer", ("id",))]
    assert (line.column("price").type.precision, line.column("price").type.scale) == (6, 2)
    assert [plain(check.condition) for check in line.checks] == ["price>0"]
    assert (line.column("n").default, plain(line.column("twice").generated)) == ("1", "n*2")
    assert (customer.left_behind, line.left_behind) == (("view dear",), ())


@pytest.mark.parametrize(
    ("engine", "native", "expected"),
    [
        ("postgresql", "character(3)", SqlType("text", length=3, is_padded=True)),
        ("postgresql", "timestamp(3) with time zone", SqlType("timestamp", scale=3, is_zoned=True)),
        ("postgresql", "money", SqlType("decimal", precision=19, scale=2)),
        ("postgresql", "point", SqlType("other")),
        ("mysql", "mediumint(8) unsigned zerofill", SqlType("integer", bits=24, is_unsigned=True)),
        ("mysql", "tinyint(1)", SqlType("boolean", bits=8)),
        ("mysql", "bit(5)", SqlType("integer", bits=5, is_unsigned=True)),
        ("mysql", "datetime", SqlType("timestamp", scale=0)),
        ("mysql", r"enum('a,b','it''s','\\)')", SqlType("enum", values=("a,b", "it's", r"\)"))),
        ("mysql", "set('a','b')", SqlType("other", values=("a", "b"))),
        ("mysql", "point", SqlType("binary")),
        ("duckdb", "UTINYINT[2][]", SqlType("integer", bits=8, is_unsigned=True, dimensions=2)),
        ("duckdb", "STRUCT(a INTEGER[])", SqlType("json")),
        ("duckdb", "STRUCT(a BLOB)", SqlType("binary")),
        ("sqlite", "UNSIGNED BIG INT", SqlType("integer")),
        ("sqlite", "VARYING CHARACTER (9)", SqlType("text", length=9)),
    ],
)
def test_types(engine, native, expected):
    assert sql_type(native, engine) == replace(expected, native=native)


def test_postgresql_domains_enums_and_indexes(new_database):
    script = """
    CREATE EXTENSION citext; CREATE SCHEMA audit; CREATE TYPE audit.mood AS ENUM ('sad', 'ok');
    CREATE DOMAIN word AS varchar(9) NOT NULL CHECK (VALUE <> 'VALUE');
    CREATE DOMAIN code AS word CHECK (VALUE > 'a');
    CREATE TABLE audit.t (id int GENERATED ALWAYS AS IDENTITY, n serial, c code, e citext,
        m audit.mood[], r int4range, EXCLUDE USING gist (r WITH &&));
    ALTER TABLE audit.t ADD CONSTRAINT late CHECK (n > 5) NOT VALID;
    CREATE UNIQUE INDEX one ON audit.t (lower(c), n DESC) INCLUDE (id) WHERE n > 1"""
    table = reflected(new_database("postgresql", script))["audit.t"]
    assert [column.identity for column in table.columns[:3]] == ["always", "serial", None]
    assert table.column("n").sequence == "audit.t_n_seq"
    assert table.column("c").type == SqlType("text", "code", length=9, domain="code")
    assert not table.column("c").nullable
    assert table.column("e").ignores_case
    assert table.column("m").type == SqlType(
        "enum", "audit.mood[]", values=("sad", "ok"), dimensions=1, enum="audit.mood"
    )
    assert table.checks == (
        Check("n > 5", "late", is_validated=False),
        Check("""("c")::text > 'a'::text""", "code_check", "code"),
        Check("""("c")::text <> 'VALUE'::text""", "word_check", "word"),
    )
    index, exclusion = table.indexes
    assert (index.columns, index.where, index.orders) == (("c", "n"), "n > 1", ("", "DESC"))
    assert index.expressions == ("lower((c)::text)", "n")
    assert (exclusion.columns, exclusion.operators) == (("r",), ("&&",))
    assert table.extensions == ("citext",)


def test_each_row_of_a_partition_or_an_heir_is_read_once(new_database):
    script = """
    CREATE TABLE city (a int PRIMARY KEY); CREATE TABLE capital (b int) INHERITS (city);
    CREATE TABLE log (a int, b int) PARTITION BY LIST (a);
    CREATE TABLE log1 PARTITION OF log FOR VALUES IN (1) PARTITION BY LIST (b);
    CREATE TABLE log11 PARTITION OF log1 DEFAULT;
    CREATE TABLE pay (a int CHECK (a > 0));
    CREATE TABLE pay1 (CHECK (a < 9), FOREIGN KEY (a) REFERENCES city) INHERITS (pay);
    INSERT INTO city VALUES (1); INSERT INTO capital VALUES (2, 2);
    INSERT INTO log VALUES (1, 1); INSERT INTO pay1 VALUES (1)"""
    with closing(open_source(location(new_database("postgresql", script)))) as source:
        tables = {name: source.read(name) for name in source.tables}
    assert {n: t.rows for n, t in tables.items()} == {"capital": 1, "city": 1, "log": 1, "pay": 1}
    log, pay = (tables[name].dialect.definition for name in ("log", "pay"))
    assert log.partitions == (
        Partition("log1", "log", "FOR VALUES IN (1)", partitioned_by="LIST (b)"),
        Partition("log11", "log1", "DEFAULT"),
    )
    assert pay.partitions == (Partition("pay1", "pay", checks=(Check("a < 9", "pay1_a_check"),)),)
    assert pay.foreign_keys == (ForeignKeyDefinition(("a",), "city", ("a",)),)


def test_mariadb_json_collations_and_prefixes(new_database):
    script = r"""CREATE TABLE t (j json, a text COMMENT 'NOT NULL', b char(2) COLLATE utf8mb4_bin,
        UNIQUE KEY u (a(5), b), CONSTRAINT `c 1` CHECK (b <> '\')'))"""
    table = reflected(new_database("mysql", script))["t"]
    assert table.column("j").type == SqlType("json", "json")
    assert [(c.nullable, c.ignores_case) for c in table.columns[1:]] == [
        (True, True),
        (True, False),
    ]
    assert table.checks == (Check(r"`b` <> '\')'", "c 1"),)
    assert (table.indexes[0].columns, table.indexes[0].prefixes) == (("a", "b"), (5, 0))


def test_a_duckdb_file_may_be_named_as_sqlites_are(new_database, tmp_path):
    script = "CREATE TABLE t (a text COLLATE nocase);\nCREATE UNIQUE INDEX i ON t (left(a, 3))"
    table = reflected(location(new_database("duckdb", script)).file.rename(tmp_path / "a.db"))["t"]
    assert (table.engine, table.column("a").ignores_case) == ("duckdb", True)
    assert [(i.columns, i.expressions) for i in table.indexes] == [(("a",), ('"left"(a, 3)',))]


def test_sqlite_statements_are_understood_however_they_were_written(new_database):
    script = """
    CREATE TABLE [A b] (Id INTEGER PRIMARY KEY, -- it's (one, of them
        key TEXT COLLATE NOCASE DEFAULT "x" check(key IN ("x", 'y')), j CHECK (json_valid(j)));
    CREATE TABLE c (p INT CONSTRAINT fk REFERENCES "a B" ON UPDATE SET DEFAULT
        DEFERRABLE INITIALLY DEFERRED NOT NULL, q, PRIMARY KEY (P DESC) UNIQUE (q COLLATE NOCASE));
    CREATE UNIQUE INDEX one ON C (lower(q), p) WHERE p > 1;
    CREATE VIRTUAL TABLE search USING fts5(a);
    CREATE TRIGGER audit AFTER INSERT ON c BEGIN SELECT 1; END"""
    parent, child = reflected(new_database("sqlite", script)).values()
    number, key, document = parent.columns
    assert (number.identity, key.default, key.ignores_case) == ("by default", "'x'", True)
    assert (parent.checks[0].condition, document.type.kind) == ("key IN ('x', 'y')", "json")
    assert child.foreign_keys == (
        ForeignKeyDefinition(("p",), "A b", ("Id",), "fk", None, "SET DEFAULT", "deferred"),
    )
    assert child.column("p").default is None
    assert [(index.columns, index.expressions, index.where) for index in child.unique] == [
        (("p",), (), None),
        (("q",), ("q COLLATE NOCASE",), None),
        (("q", "p"), ("lower(q)", "p"), "p > 1"),
    ]
    assert parent.left_behind + child.left_behind == ("virtual table search", "trigger audit")


PIECES = st.sampled_from([*"'\"`[](),.;%:\\ \né", "--", "/*", "NOT NULL", "CHECK", "a"])


@settings(max_examples=40)
@given(st.lists(st.lists(PIECES, min_size=1).map("".join), min_size=2, max_size=4, unique=True))
def test_no_name_misleads_the_parser(names):
    first, *others = ['"' + name.replace('"', '""') + '"' for name in names]
    links = "".join(f", {other} INT UNIQUE REFERENCES t ({first})" for other in others)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({first} TEXT PRIMARY KEY{links})")
    with sa.create_engine("sqlite://", creator=lambda: database).connect() as connection:
        table = reflect(connection)["t"]
    assert [index.columns for index in table.unique] == [(name,) for name in names]
    assert [link.keys for link in table.foreign_keys] == [(names[0],)] * len(others)
    assert all(column.nullable for column in table.columns[1:])
