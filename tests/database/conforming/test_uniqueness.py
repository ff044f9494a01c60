import pandas as pd
import pytest

from tests.database.conforming.loading import load


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_repeats_are_mended_over_all_blocks_and_the_first_row_stays(new_database, engine):
    url = new_database(
        engine,
        """CREATE TABLE t (id SMALLINT PRIMARY KEY, email VARCHAR(20) UNIQUE, a INT, line INT,
        seen TIMESTAMP NULL, UNIQUE (a, line), UNIQUE (a, seen))""",
    )
    rows = {
        "id": [1, 2],
        "email": ["ann.lee@example.com"] * 2,
        "a": [7, 7],
        "line": [1, 1],
        "seen": pd.to_datetime(["2020-01-01 10:00"] * 2),
    }
    copy = load(url, {"t": rows}, {"t": rows})["t"]
    assert copy.iloc[0].equals(pd.DataFrame(rows).iloc[0])
    assert copy["id"].tolist() == [1, 2, 3, 4]
    assert copy["email"].str.fullmatch(r"ann\.le+\d+@example.com")[1:].all()
    assert copy["line"].tolist()[:2] == [1, 2]
    assert set(copy["a"]) == {7}
    assert (copy["seen"] - rows["seen"][0]).abs().max() < pd.Timedelta(minutes=1)


@pytest.mark.parametrize(
    ("engine", "key", "cells", "changed"),
    [
        ("sqlite", "(a)", ["Ann", "ann", None, None], 0),
        ("sqlite", "(a COLLATE NOCASE)", ["Ann", "ann"], 1),
        ("sqlite", "(lower(a))", ["Ann", "ann"], 1),
        ("sqlite", "(a) WHERE a <> 'x'", ["x", "x", "y", "y"], 1),
        ("postgresql", "(lower(btrim(a)) text_pattern_ops DESC)", ["Ann", "ann "], 1),
        ("postgresql", "(a) NULLS NOT DISTINCT", ["Ann", None, None], 1),
        ("postgresql", "(COALESCE(a, ''))", ["", None], 1),
        ("mysql", "(a)", ["Rene", "rené", "RENE ", None, None], 2),
        ("mysql", "(a(3))", ["Annabel", "Anneliese"], 1),
    ],
)
def test_a_key_compares_as_its_engine_does(new_database, engine, key, cells, changed):
    url = new_database(engine, f"CREATE TABLE t (a VARCHAR(9));\nCREATE UNIQUE INDEX i ON t {key}")
    copy = load(url, {"t": {"a": cells}})["t"]
    assert (copy["a"].fillna("-") != pd.Series(cells).fillna("-")).sum() == changed


def test_a_second_default_address_is_no_default(new_database):
    url = new_database(
        "postgresql",
        """CREATE TABLE people (id int PRIMARY KEY);
        CREATE TABLE t (person int NOT NULL REFERENCES people, is_default boolean NOT NULL);
        CREATE UNIQUE INDEX i ON t (person) WHERE is_default""",
    )
    copy = load(
        url,
        {"people": {"id": [1, 2]}, "t": {"person": [1, 1, 2], "is_default": [True, True, False]}},
    )["t"]
    assert copy.to_dict("list") == {"person": [1, 1, 2], "is_default": [True, False, False]}


def test_rows_are_left_out_only_when_a_type_has_no_more_values(new_database):
    url = new_database("mysql", "CREATE TABLE t (id TINYINT PRIMARY KEY, e ENUM('a', 'b') UNIQUE)")
    assert len(load(url, {"t": {"id": range(100, 150), "e": None}})["t"]) == 50
    loaded = load(
        new_database("mysql", "CREATE TABLE t (e ENUM('a', 'b') UNIQUE)"), {"t": {"e": list("aaa")}}
    )
    assert loaded["t"]["e"].tolist() == ["a", "b"]
    assert loaded.notices[1] == "Table 't': left out 1 row for the unique key (e)."


@pytest.mark.parametrize(
    ("kind", "span", "first", "last"),
    [
        ("timestamptz", "tstzrange(a, b)", "2020-01-01 10:00", "2020-01-01 12:00"),
        ("timestamp", "tsrange(a, a + interval '1 hour')", "2020-01-01 10:00", None),
        ("date", "daterange(a, b, '[]')", "2020-01-01", "2020-01-01"),
        ("int", "int4range(a, b)", 5, 9),
        ("daterange", "a", "[2020-01-01,2020-01-05)", "empty"),
    ],
)
def test_ranges_that_must_not_overlap_are_moved_apart(new_database, kind, span, first, last):
    url = new_database(
        "postgresql",
        f"""CREATE EXTENSION btree_gist; CREATE TABLE t (room int, is_off bool, a {kind}, b {kind},
        EXCLUDE USING gist (room WITH =, {span} WITH &&) WHERE (NOT is_off))""",
    )
    rows = {"room": [1, 2] + [1] * 20, "is_off": [False, False, True] + [False] * 19}
    rows |= {"a": [first] * 22, "b": [last] * 22}
    copy = load(url, {"t": rows}, {"t": rows})["t"]
    assert len(copy) == 44
    assert copy["a"].eq(first).tolist().count(True) == 4
    assert copy["a"][:3].eq(first).all()


def test_ranges_may_touch_and_one_with_no_end_leaves_no_room(new_database):
    script = "CREATE TABLE t (a int, b int, EXCLUDE USING gist (int4range(a, b) WITH &&))"
    rows = {"a": pd.array([None, 1, 2, 7], "Int64"), "b": pd.array([1, 2, None, 8], "Int64")}
    copy = load(new_database("postgresql", script), {"t": rows})["t"]
    assert copy.equals(pd.DataFrame(rows)[:3])
