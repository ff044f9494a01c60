"""Tables that the sink creates, on the source's engine and on others."""

from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, Table
from synthtab.io.definition import Check, ColumnDefinition, Index, SqlType, TableDefinition
from synthtab.io.sql.filling import syntax
from synthtab.io.sql.filling.target import free_name
from tests.io.sql.filling import ENGINES, copy, read, rows
from tests.servers import run

SHOP = """
CREATE TYPE mood AS ENUM ('it''s', 'ok', 'a\\b');
CREATE DOMAIN age AS integer CONSTRAINT adult CHECK (VALUE >= 18);
CREATE SCHEMA sales;
CREATE TABLE person (
    id serial PRIMARY KEY, name varchar(5) NOT NULL UNIQUE, mood mood DEFAULT 'ok', age age,
    boss integer REFERENCES person, favourite bigint, tags text[], doc jsonb, token uuid,
    born date DEFAULT CURRENT_DATE, seen timestamp DEFAULT CURRENT_TIMESTAMP,
    photo bytea UNIQUE, is_new boolean NOT NULL DEFAULT true, note text,
    size text CHECK (size IN ('S', 'XL')) CHECK (name::text NOT LIKE ' %'));
CREATE INDEX by_note ON person (note);
CREATE TABLE sales.bill (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    person integer NOT NULL REFERENCES person, price numeric(6, 2) CHECK (price > 0.5),
    twice numeric(7, 2) GENERATED ALWAYS AS (price * 2) STORED, weight double precision);
ALTER TABLE person ADD FOREIGN KEY (favourite) REFERENCES sales.bill;
CREATE VIEW names AS SELECT name FROM person;
INSERT INTO person VALUES
    (7, 'a', 'it''s', 20, NULL, NULL, '{"x,\\"y",NULL,"\\\\"}', '{"k": [1]}',
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2020-02-29', '2020-01-01 10:00:00.25', '\\x00ff',
        false, E'\\\\.\\n"%s" 😀', 'S'),
    (9, 'A', 'a\\b', NULL, 7, NULL, '{}', NULL, NULL, NULL, NULL, NULL, true, '', NULL);
INSERT INTO sales.bill (person, price, weight) VALUES (7, 1.25, 0.1), (9, 0.75, 1e-300);
UPDATE person SET favourite = 2 WHERE id = 7
"""


def comparable(tables):
    """SQLite keeps times as text, and each engine spaces JSON in its own way."""
    person = tables["person"].frame
    spelled = {name: person[name].str.replace(" ", "") for name in ("doc", "tags")}
    person = person.assign(seen=pd.to_datetime(person.seen), **spelled)
    return rows({**tables, "person": replace(tables["person"], frame=person)})


@pytest.fixture(scope="module")
def shop(postgresql):
    return read(postgresql.create(SHOP))


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_and_constraints_reach_every_engine(shop, engine, new_database):
    notices = copy(shop, url := new_database(engine))
    assert "view 'names'" in notices
    assert "check" not in notices
    assert "default" not in notices
    assert comparable(read(url)) == comparable(shop)
    bill = {"sqlite": '"sales.bill"', "mysql": "`sales.bill`"}.get(engine, "sales.bill")
    run(url, "INSERT INTO person (name) VALUES ('new')")
    assert run(url, "SELECT id, mood, is_new FROM person WHERE name = 'new'") == [(10, "ok", True)]
    run(url, f"INSERT INTO {bill} (person, price) VALUES (10, 0.51)")
    assert float(run(url, f"SELECT twice FROM {bill} WHERE id = 3")[0][0]) == 1.02
    for column, value in [("age", "17"), ("mood", "'sad'"), ("size", "'M'")]:
        with pytest.raises(Exception, match=r"(?i)check|constraint|enum|truncated|convert"):
            run(url, f"INSERT INTO person (name, {column}) VALUES ('bad', {value})")


def test_postgresql_gets_trusted_extensions_exclusions_and_the_order_of_indexes(new_database):
    script = """
    CREATE SCHEMA tools; CREATE EXTENSION citext SCHEMA tools; CREATE EXTENSION btree_gist;
    CREATE EXTENSION pg_freespacemap;
    CREATE TABLE t (a tools.citext UNIQUE, b text, c jsonb, d date, e date, f box,
        EXCLUDE USING gist (b WITH =, daterange(d, e, '[]') WITH &&) WHERE (b <> 'x'),
        EXCLUDE USING gist (f WITH &&));
    CREATE INDEX ON t (d DESC NULLS LAST, e DESC, b text_pattern_ops NULLS FIRST);
    CREATE INDEX ON t USING gin (c jsonb_path_ops)"""
    source, url = new_database("postgresql", script), new_database("postgresql")
    notices = copy(tables := read(source), url)
    assert notices == (
        "Not carried over: exclusion constraint 't_f_excl'; extension 'pg_freespacemap'."
    )
    made = """SELECT indexdef FROM pg_indexes WHERE tablename = 't' AND indexname <> 't_f_excl'
        UNION SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname ~ '^t_[ab]'
        UNION SELECT format_type(atttypid, -1) FROM pg_attribute WHERE attrelid = 't'::regclass"""
    assert set(run(url, made)) == set(run(source, made))
    assert "not held to the exclusion" in copy(tables, new_database("postgresql", script))
    assert "exclusion constraint 't_b_" in copy(tables, other := new_database("sqlite"))
    assert ("DESC", "DESC", "") in [i.orders for i in read(other)["t"].dialect.definition.indexes]


def test_postgresql_gets_the_definitions_that_it_gave(shop, new_database):
    copy(shop, url := new_database("postgresql"))
    for name, table in read(url).items():
        assert table.dialect.definition == replace(shop[name].dialect.definition, left_behind=())


@pytest.mark.parametrize(
    ("engine", "script"),
    [
        (
            "sqlite",
            """CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT,
                name NVARCHAR(20) COLLATE NOCASE, loose,
                day DATETIME DEFAULT CURRENT_TIMESTAMP, flag BOOLEAN DEFAULT 0,
                CONSTRAINT two CHECK ("flag" IN (0, 1)));
            CREATE TABLE plain (code TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
            CREATE UNIQUE INDEX one ON t (LOWER("name")) WHERE "flag" = 1;
            INSERT INTO t VALUES (3, 'x', 5, '2020-01-01T10:00:00Z', 1)""",
        ),
        (
            "mysql",
            """CREATE TABLE t (id int(5) unsigned zerofill AUTO_INCREMENT PRIMARY KEY,
                name text COLLATE latin1_swedish_ci, tags set('a', 'b'), kind enum('x', 'y''z'),
                flag tinyint(1) DEFAULT 0, bits bit(3), year year, span time, doc json,
                day timestamp(3) NULL DEFAULT current_timestamp(3), UNIQUE KEY head (name(4)),
                FULLTEXT KEY words (name), CONSTRAINT letters CHECK (name REGEXP '^[a-z]'));
            INSERT INTO t VALUES
                (3, 'x', 'a,b', 'y''z', 1, 5, 2001, '-30:00:00', '[]', '2020-01-01')""",
        ),
        (
            "duckdb",
            """CREATE TYPE kind AS ENUM ('x', 'y');
            CREATE SEQUENCE ids;
            CREATE TABLE t (id UINTEGER PRIMARY KEY DEFAULT nextval('ids'), kind kind,
                parts STRUCT(a INTEGER, "b c" VARCHAR), sizes DOUBLE[], span INTERVAL,
                moment TIMESTAMPTZ, clock TIME);
            INSERT INTO t VALUES
                (3, 'y', {a: 1, 'b c': ','}, [1.5], '-30 hours', '2020-01-01 10:00:00Z', '1:02')""",
        ),
    ],
    ids=["sqlite", "mysql", "duckdb"],
)
def test_an_engines_own_types_stay_and_others_take_their_cells(engine, script, new_database):
    tables = read(new_database(engine, script))
    notices = copy(tables, url := new_database(engine))
    assert "carried" not in notices
    copied = read(url)
    assert rows(copied) == rows(tables)
    assert [t.dialect for t in copied.values()] == [t.dialect for t in tables.values()]
    for other in set(ENGINES) - {engine}:
        copy(tables, url := new_database(other))
        assert run(url, "SELECT id FROM t") == [(3,)]


@pytest.mark.parametrize("engine", ["sqlite", "mysql", "duckdb"])
def test_a_check_lets_in_the_same_rows_elsewhere(engine, new_database):
    script = """CREATE TABLE t (
        n int CHECK (n / 2 = 1), price numeric(4, 2), total numeric(4, 2) CHECK (total = price * n),
        whole numeric(4, 2) CHECK (whole / 2 > 1), day date CHECK (day <= CURRENT_DATE),
        code varchar(3) CHECK (code NOT IN ('a', 'b') AND length(code) = 1), stamp timestamp);
    INSERT INTO t VALUES (3, 0.1, 0.3, 3, '2020-01-01', 'é', '2020-01-01')"""
    if engine != "sqlite":  # the others allow no clock in a check
        script = script.replace("CURRENT_DATE", "stamp")
    notices = copy(read(new_database("postgresql", script)), url := new_database(engine))
    assert "carried" not in notices
    for column, value in [("n", 4), ("total", 0.31), ("whole", 2), ("code", "'a'")]:
        with pytest.raises(Exception, match=r"(?i)constraint"):
            run(url, f"UPDATE t SET {column} = {value}")


def test_rows_land_in_their_partitions(new_database):
    script = """
    CREATE TABLE listed (id int, day date, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF listed FOR VALUES FROM (MINVALUE) TO ('2020-01-01')
        PARTITION BY HASH (id);
    CREATE TABLE early_all PARTITION OF early FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    CREATE TABLE late PARTITION OF listed DEFAULT;
    CREATE TABLE paid (id serial PRIMARY KEY, amount int);
    CREATE TABLE small (CHECK (amount < 10)) INHERITS (paid);
    CREATE TABLE tiny (CHECK (amount < 2)) INHERITS (small);
    """
    filling = "INSERT INTO listed VALUES (1, '2019-01-01'), (2, '2021-01-01');\n"
    filling += "INSERT INTO paid (amount) VALUES (1), (5), (50), (NULL)"
    tables = read(new_database("postgresql", script + filling))
    for url in (new_database("postgresql"), new_database("postgresql", script)):
        copy(tables, url)
        copy(tables, url, replace=True)
        homes = "SELECT tableoid::regclass::text FROM {} ORDER BY id"
        assert run(url, homes.format("listed")) == [("early_all",), ("late",)]
        assert run(url, homes.format("paid")) == [("tiny",), ("small",), ("paid",), ("paid",)]


def test_what_the_destination_lacks_is_named_before_any_row_is_drawn(new_database):
    script = """
    CREATE FUNCTION is_even(int) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT $1 % 2 = 0';
    CREATE TYPE pair AS (a int, b int);
    CREATE TABLE t (n int CONSTRAINT even CHECK (is_even(n)) CHECK (n > 0), two pair);
    INSERT INTO t VALUES (2, '(1,2)')"""
    notices = copy(read(new_database("postgresql", script)), url := new_database("postgresql"))
    assert "the check 'even' (function is_even(integer) does not exist)" in notices
    assert "the type 'pair' of 'two', which becomes TEXT" in notices
    assert [c.condition for c in read(url)["t"].dialect.definition.checks] == ["n > 0"]


def table_of(name, frame, **parts):
    columns = tuple(ColumnDefinition(each, SqlType("integer", "INTEGER")) for each in frame)
    definition = TableDefinition(name, columns, "sqlite", **parts)
    return Table(frame, Dialect(definition=definition), len(frame))


@pytest.mark.parametrize("engine", ENGINES)
def test_odd_names_are_only_names(engine, new_database):
    odd = ["a\"b`c'", "100%s %(x)s", ":x ?", "a.b", "é" * 70, "é" * 71, "Same", "same", "end "]
    frame = pd.DataFrame({name: [place] for place, name in enumerate(odd)})
    indexes = (Index((odd[1],), "clash"), Index((odd[4],), "sqlite_%"))
    key = Index((odd[0],), is_unique=True)
    tables = {name: table_of(name, frame, key=key, indexes=indexes) for name in [*odd, "clash"]}
    url = new_database(engine)
    copy(tables, url)
    copy(tables, url, replace=True)
    copied = read(url)
    assert list(rows(copied).values()) == list(rows(tables).values())
    assert {len(table.dialect.definition.indexes) for table in copied.values()} == {2}


def test_a_wide_table_fits_a_row_of_mysql(new_database):
    columns = ", ".join(f"c{number} VARCHAR(255)" for number in range(70))
    script = f"CREATE TABLE t ({columns});\nINSERT INTO t (c69) VALUES ('é')"
    copy(read(new_database("sqlite", script)), url := new_database("mysql"))
    assert run(url, "SELECT c69 FROM t") == [("é",)]


@given(
    st.lists(st.text(max_size=80), max_size=4).map(lambda names: names * 2),
    st.sampled_from(ENGINES),
)
def test_names_fit_and_differ(wanted, engine):
    taken = set()
    names = [free_name(name, taken, engine) for name in wanted]
    assert len({name.lower() for name in names}) == len(wanted)
    assert engine != "postgresql" or all(0 < len(name.encode()) < 64 for name in names)


@pytest.mark.parametrize(
    "text", ["1); DROP TABLE kept; --", "1), b INT CHECK (1", "(SELECT 1 FROM kept)", "1) OR (1"]
)
def test_a_definitions_text_is_one_expression_or_is_left_out(text, new_database):
    with pytest.raises(syntax.UnreadableError):
        syntax.parsed(text, "sqlite")
    table = table_of("t", pd.DataFrame({"a": [1]}), checks=(Check(text, "odd"),))
    url = new_database("sqlite", "CREATE TABLE kept (a)")
    assert "not carried over: the check 'odd'" in copy({"t": table}, url)
    assert list(read(url)) == ["kept", "t"]


def test_a_single_table_loses_its_keys_to_others(shop, new_database):
    notices = copy({"sales.bill": shop["sales.bill"]}, url := new_database("sqlite"))
    assert "the foreign key on 'person', as 'person' is not among the tables" in notices
    assert run(url, 'SELECT person, price FROM "sales.bill"') == [(7, 1.25), (9, 0.75)]


def test_duckdb_takes_rows_that_refer_to_each_other_without_the_key(new_database):
    script = "CREATE TABLE t (id INTEGER PRIMARY KEY, spouse INTEGER REFERENCES t);\n"
    tables = read(new_database("sqlite", script + "INSERT INTO t VALUES (1, 2), (2, 1)"))
    assert "DuckDB cannot declare it" in copy(tables, url := new_database("duckdb"))
    assert rows(read(url)) == rows(tables)
    with pytest.raises(SynthtabError, match="DuckDB cannot take rows that refer to each other"):
        copy(tables, new_database("duckdb", script))
