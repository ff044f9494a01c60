import json

import pandas as pd
import pytest

from synthtab.database.layout import Layout, TableLayout
from tests.database.conforming.loading import load


@pytest.mark.parametrize("engine", ["sqlite", "mysql"])
def test_every_listed_value_appears_on_a_row_that_meets_the_checks(new_database, engine):
    url = new_database(
        engine,
        """CREATE TABLE t (state VARCHAR(9) CHECK (state IN ('new', 'paid', 'cancelled')),
        stars INT CHECK (stars IN (1, 2, 3)), gift BOOLEAN, placed DATE, ended DATE, why TEXT,
        CHECK (state <> 'cancelled' OR (ended IS NOT NULL AND why IS NOT NULL)),
        CHECK (ended >= placed))""",
    )
    rows = {
        "state": ["new"] * 20,
        "stars": 2,
        "gift": False,
        "placed": "2024-05-06",
        "ended": None,
        "why": None,
    }
    loaded = load(url, {"t": rows}, {"t": rows}, cover_enums=True)
    copy = loaded["t"]
    assert copy["state"].value_counts().to_dict() == {"new": 38, "paid": 1, "cancelled": 1}
    assert (set(copy["stars"]), copy["gift"].sum(), copy["ended"].count()) == ({1, 2, 3}, 1, 1)
    assert loaded.notices == ["Table 't': 5 rows took a value that no drawn row had."]


def test_enums_their_arrays_and_domains_are_covered(new_database):
    url = new_database(
        "postgresql",
        """CREATE TYPE mood AS ENUM ('ok', 'sad', 'odd');
        CREATE DOMAIN size AS text CHECK (VALUE IN ('S', 'M'));
        CREATE TABLE t (m mood CHECK (m <> 'odd'), ms mood[], s size, who int, UNIQUE (who, m),
            tags text[] CHECK (tags <@ ARRAY['a', 'b']))""",
    )
    rows = {"m": "ok", "ms": '["ok"]', "s": "S", "who": range(3), "tags": None}
    copy = load(url, {"t": rows}, cover_enums=True)["t"]
    assert (set(copy["m"]), set(copy["s"])) == ({"ok", "sad"}, {"S", "M"})
    assert set(copy["ms"].map(json.loads).sum()) == {"ok", "sad", "odd"}
    assert set(copy["tags"].dropna().map(json.loads).sum()) == {"a", "b"}


def test_a_table_that_is_too_small_or_copied_says_what_it_lacks(new_database):
    script = "CREATE TABLE t (a TEXT CHECK (a IN ('x', 'y', 'z')))"
    block = {"t": pd.DataFrame({"a": ["x", "x"]})}
    small = load(new_database("sqlite", script), block, cover_enums=True)
    assert small["t"]["a"].nunique() == 2
    assert "There are too few rows" in small.notices[-1]
    layout = Layout({"t": TableLayout(copied=True)})
    copied = load(new_database("sqlite", script), block, layout=layout, cover_enums=True)
    assert copied.notices == ["Table 't': 'a' lacks 'y' and 'z'. It is copied as it is."]
