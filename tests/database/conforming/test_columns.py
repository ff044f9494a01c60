import datetime as dt
import json
import re
from decimal import Decimal

import pandas as pd
import pytest

from synthtab.database.conforming import Kept, refusals
from tests.database.conforming.loading import conform, definitions_in, load


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_a_long_text_becomes_another_that_fits(new_database, engine):
    columns = ", ".join(f"{name} VARCHAR(20)" for name in ("name", "email", "street", "note"))
    url = new_database(engine, f"CREATE TABLE t ({columns}, code VARCHAR(6))")
    rows = {
        "name": ["Christopher Montgomery", "Ann Lee"],
        "email": ["christopher.montgomery@example.org", "ann.lee@example.com"],
        "street": ["1234 Extraordinarily Long Road", "5 Elm Street"],
        "note": ["Lorem ipsum dolor sit amet consectetur", None],
        "code": ["C-123456", "C-1234"],
    }
    loaded = load(url, {"t": rows})
    name, email, street, note, code = loaded["t"].iloc[0]
    assert (name, street, note) == ("C. Montgomery", "5 Elm Street", "Lorem ipsum dolor")
    assert email == "cmontgom@example.org"
    assert re.fullmatch(r"C-\d{4}", code)
    assert code != "C-1234"
    assert loaded["t"].iloc[1].equals(pd.DataFrame(rows).iloc[1])
    assert loaded.notices[0].startswith("Table 't': mended 1 row for 'name' (")


@pytest.mark.parametrize("engine", ["postgresql", "mysql", "duckdb"])
def test_numbers_and_times_go_to_the_nearest_that_fit_and_keep_their_dtypes(new_database, engine):
    time = {"duckdb": "TIMESTAMP_S"}.get(engine, "TIMESTAMP(0)")
    url = new_database(
        engine, f"CREATE TABLE t (n SMALLINT, x DECIMAL(4, 2), d DECIMAL(4, 1), seen {time})"
    )
    rows = pd.DataFrame(
        {
            "n": pd.array([70_000, -70_000, None], "Int64"),
            "x": [1.239, 99.999, -1e9],
            "d": [Decimal("1000.5"), Decimal("0.1"), None],
            "seen": pd.to_datetime(["2020-01-01 10:00:00.7"] * 3, utc=True),
        }
    )
    rows["seen"] = rows["seen"].dt.tz_localize(None) if engine == "mysql" else rows["seen"]
    copy = load(url, {"t": rows})["t"]
    assert copy.dtypes.equals(rows.dtypes)
    assert copy["n"].tolist() == [32_767, -32_768, pd.NA]
    assert copy["x"].tolist() == [1.24, 99.99, -99.99]
    assert copy["d"].tolist() == [Decimal("999.9"), Decimal("0.1"), None]
    assert set(copy["seen"].dt.time) == {dt.time(10)}


def test_a_dtype_gives_way_only_to_a_value_that_it_cannot_hold(new_database):
    url = new_database("sqlite", "CREATE TABLE t (x DECIMAL(3, 1), c VARCHAR(1))")
    rows = pd.DataFrame({"x": [1, 500], "c": pd.Categorical(["a", "bb"])})
    copy = load(url, {"t": rows})["t"]
    assert copy.to_dict("list") == {"x": [1, 99.9], "c": ["a", "a"]}
    assert copy["c"].dtype == "category"


def test_the_source_and_the_destination_both_bind(new_database):
    source = definitions_in(
        new_database("sqlite", "CREATE TABLE t (a VARCHAR(4), n INT CHECK (n > 1))")
    )
    url = new_database("mysql", "CREATE TABLE t (a VARCHAR(9) NOT NULL, n TINYINT UNSIGNED)")
    rows = {"a": ["abcdefg", "ab", None], "n": ["300", "1", "007"]}
    copy = conform([source, definitions_in(url)], {"t": rows})["t"]
    assert copy["a"].tolist() == ["ab"] * 3
    assert copy["n"].tolist() in (["255", "7", "007"], ["255", "255", "007"])


def test_cells_that_are_no_values_of_their_types_are_replaced(new_database):
    url = new_database(
        "postgresql",
        """CREATE TYPE mood AS ENUM ('ok', 'sad');
        CREATE TABLE t (m mood, none mood NOT NULL, ms mood[], ns smallint[], j jsonb NOT NULL,
            u uuid, b bytea NOT NULL, flag boolean NOT NULL, day date NOT NULL,
            clock time NOT NULL)""",
    )
    rows = {
        "m": ["ok", "m 1", "SAD"],
        "none": ["none 1", "none 2", None],
        "ms": ['["ok"]', '["ok", "ms 1"]', "Lorem"],
        "ns": ["[1, null]", "[99999]", '["x"]'],
        "j": ['{"a": 1}', "Lorem", '{"a": NaN}'],
        "u": ["00000000-0000-4000-8000-000000000000", "zz-12", None],
        "b": [None, "c0ffee", "xyzxyz"],
        "flag": ["yes", "flag 1", None],
        "day": [dt.date(2020, 1, 2), None, None],
        "clock": [dt.time(9, 30), None, None],
    }
    copy = load(url, {"t": rows})["t"]
    assert copy["m"].tolist()[::2] == ["ok", "sad"]
    assert json.loads(copy["ns"][1]) == [32_767]
    assert set(copy["j"]) == {'{"a": 1}'}
    assert copy["b"].str.len().tolist() == [16, 6, 6]
    assert set(copy["flag"]) == {"True"}
    assert set(copy["day"]) == {dt.date(2020, 1, 2)}
    assert set(copy["clock"]) == {dt.time(9, 30)}


OTHERS = {
    "postgresql": {
        "inet": "::1/64",
        "cidr": "10.0.0.0/8",
        "macaddr": "08:00:2b:01:02:03",
        "int4range": "[1,5)",
        "numrange": "(,2.5]",
        "daterange": "[2020-01-01,2020-02-01)",
        "tstzrange": '["2020-01-01 10:00:00+00",infinity)',
        "point": "(1.5,-2)",
        "box": "(1,1),(0,0)",
        "polygon": "((0,0),(1,1),(1,0))",
        "circle": "<(0,0),2>",
        "tsvector": "'cat':3A 'fat':2,4",
        "xml": "<a>b</a>",
        "bit(3)": "101",
    },
    "mysql": {"SET('a', 'b c')": "a,b c", "BINARY(4)": "0a0b0c0d", "YEAR": "1999"}
    | dict.fromkeys(["POINT", "LINESTRING", "POLYGON", "MULTIPOLYGON", "GEOMETRY"]),
}


@pytest.mark.parametrize("engine", OTHERS)
def test_filler_is_never_written_to_a_type_that_would_refuse_it(new_database, engine):
    columns = ", ".join(f"c{n} {kind} NOT NULL" for n, kind in enumerate(OTHERS[engine]))
    url = new_database(engine, f"CREATE TABLE t ({columns})")
    good = list(OTHERS[engine].values())
    rows = {f"c{n}": [cell, "It's <lorem", "[9,1)", None] for n, cell in enumerate(good)}
    copy = load(url, {"t": rows})["t"]
    assert len(copy) == 4
    assert all(cell in (None, kept) for cell, kept in zip(good, copy.iloc[0], strict=True))


def test_an_unknown_type_keeps_the_sources_labels_and_no_invented_cell(new_database):
    url = new_database("postgresql", "CREATE TABLE t (own pg_lsn NOT NULL, filled pg_lsn)")
    rows = {"own": ["0/1", "0/x"], "filled": "Lorem"}
    kept = Kept(new_labels=frozenset(["0/x"]), made_up={"filled"})
    copy = load(url, {"t": rows}, kept={"t": kept})["t"]
    assert copy["own"].tolist() == ["0/1", "0/1"]
    assert copy["filled"].isna().all()
    assert not refusals([definitions_in(url)], {"t": kept})
    (refusal,) = refusals([definitions_in(url)], {"t": Kept(made_up={"own"})})
    assert "no cell of the type pg_lsn can be invented" in refusal


def test_bytes_get_the_length_that_a_check_wants(new_database):
    url = new_database("postgresql", "CREATE TABLE t (b bytea NOT NULL CHECK (length(b) = 20))")
    assert load(url, {"t": {"b": [None, None]}})["t"]["b"].str.len().tolist() == [40, 40]


def test_the_largest_whole_numbers_stay_exact(new_database):
    url = new_database("mysql", "CREATE TABLE t (a BIGINT UNSIGNED UNIQUE, b DECIMAL(30) UNIQUE)")
    rows = pd.DataFrame({"a": [2**64 - 1, 2**64 - 2], "b": [Decimal(10**25 + n) for n in (0, 1)]})
    assert load(url, {"t": rows})["t"].equals(rows)


def test_sqlite_keeps_a_date_in_any_spelling(new_database):
    url = new_database("sqlite", "CREATE TABLE t (day DATE NOT NULL)")
    assert load(url, {"t": {"day": ["3/4/20", None]}})["t"]["day"].tolist() == ["3/4/20"] * 2
