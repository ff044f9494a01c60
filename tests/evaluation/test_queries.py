"""The user's queries give the tables' own figures, and can do nothing but read them."""

import sys

import pandas as pd
import pytest

from synthtab import SynthtabError
from synthtab.api.analyses import Analyses
from synthtab.evaluation.queries.sandbox import QueryError, sandbox
from synthtab.evaluation.queries.script import read_queries
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.evaluation.database import shop
from tests.evaluation.people import people

pytest.importorskip("duckdb")


def written(rows, seed):
    """As a file has it: all text, in its own spellings."""
    table = people(rows, seed)
    days = pd.Timestamp("2020-01-13") + pd.to_timedelta(table.index * 37 % 1000, "D")
    return table.assign(
        email=[f"person{seed}.{number}@private.org" for number in table.index],
        income=table.income.map("${:,.2f}".format),
        joined=days.strftime("%m/%d/%Y"),
        alarm=[f"{number % 24:02}:{number % 59:02}" for number in table.index],
    ).astype(str)


REAL, COPY = written(300, 1), written(300, 2)
PROFILE = TableProfile(REAL, SchemaOptions())


def asked(sql, copy=COPY, holdout=None):
    analyses = Analyses.read(sql, (), "my people")
    return analyses.of_table(PROFILE, [PROFILE.alike(copy)], PROFILE.alike(holdout), 0).queries


def test_titles_and_statements():
    script = """-- About the file

        -- Two lines; one
        -- title
        SELECT ';' AS "a;b" -- not; the end
        FROM t;  -- a remark
        SELECT 2; /* Third */ SELECT 3
        -- the end
    """
    queries = read_queries(script)
    assert [one.title for one in queries] == ["Two lines; one title", "Query 2", "Third"]
    assert queries[0].sql.endswith("FROM t")


def test_columns_have_the_types_that_were_read():
    (result,) = asked("SELECT column_name, column_type FROM (DESCRIBE data)").results
    assert dict(row.key for row in result.rows) == {
        **dict.fromkeys(["plan", "town", "left", "email"], "VARCHAR"),
        **{"age": "BIGINT", "income": "DOUBLE", "spend": "DOUBLE"},
        **{"joined": "DATE", "alarm": "TIME"},
    }


def test_rows_are_matched_by_their_keys_and_differences_are_marked():
    copy = COPY[COPY.plan != "max"].sample(300, replace=True, random_state=0)
    sql = 'SELECT avg(income), year(joined), plan FROM "my people" GROUP BY ALL ORDER BY 1'
    (result,) = asked(sql, copy).results
    incomes = people(300, 1).income.groupby([REAL.joined.str[-4:], REAL.plan]).mean()
    assert {row.key: row.real[0] for row in result.rows} == pytest.approx(incomes.to_dict())
    assert [row.key[1] for row in result.rows if row.synthetic is None] == ["max"] * 3
    for row in (row for row in result.rows if row.synthetic):
        assert row.marked == (abs(row.synthetic[0] / row.real[0] - 1) > 0.1,)


@pytest.mark.parametrize(
    ("rows", "held", "size", "thinned"),
    [(900, 0, 300, "synthetic"), (100, 0, 100, "real"), (350, 50, 350, None), (300, 50, 300, None)],
)
def test_both_sides_have_one_size(rows, held, size, thinned):
    found = asked("SELECT count(*) FROM data", written(rows, 2), written(50, 3)[:held])
    (row,) = found.results[0].rows
    assert (row.real, row.synthetic, found.thinned) == ((size,), (size,), thinned)


@pytest.mark.parametrize("copy", [COPY, REAL])
@pytest.mark.parametrize("sql", ["* FROM data", "upper(email) AS who, age FROM data"])
def test_identifiers_are_withheld(sql, copy):
    (result,) = asked(f"SELECT {sql}", copy).results
    assert result.withheld == len(REAL)
    assert "person1." not in repr(result).lower()


def test_a_month_that_the_copy_lacks_is_shown():
    sql = "SELECT date_trunc('month', joined), count(*) FROM data GROUP BY 1"
    (result,) = asked(sql, COPY.replace({"joined": r"^03/"}, "04/", regex=True)).results
    lacking = {row.key[0] for row in result.rows if row.synthetic is None}
    assert lacking == {"2020-03-01", "2021-03-01", "2022-03-01"}


def test_rare_labels_are_withheld():
    (result,) = asked("SELECT town, avg(age) FROM data GROUP BY 1").results
    counts = REAL.town.value_counts()
    assert {row.key[0] for row in result.rows if row.real} == set(counts.index[counts >= 5])


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC 1 FROM data", "syntax error"),
        ("SELECT agee FROM data", "agee"),
        ("SELECT * FROM people", "The tables are “data” and “my people”"),
        ("SELECT email::INT FROM data", "Could not convert string … to INT"),
        ("SELECT * FROM range(20000)", "over 10,000 rows"),
        ("DELETE FROM data", "not one SELECT"),
        ("SET enable_external_access = true", "not one SELECT"),
        ("LOAD json", "not one SELECT"),
        ("ATTACH '{folder}/new.db'", "not one SELECT"),
        ("COPY data TO '{folder}/new.csv'", "not one SELECT"),
        ("SELECT * FROM read_csv('{folder}/own.csv')", "asks for a file"),
        ("SELECT * FROM '{folder}/own.csv'", "asks for a file"),
        ("SELECT * FROM glob('{folder}/*')", "asks for a file"),
    ],
)
def test_what_is_refused(sql, cause, tmp_path):
    (tmp_path / "own.csv").write_text("a\n1\n")
    with pytest.raises(SynthtabError, match="Cannot run the query 'Mine'") as error:
        asked(f"-- Mine\n{sql.format(folder=tmp_path)}")
    assert cause in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["own.csv"]


def test_an_endless_query_is_stopped():
    with sandbox({}) as empty, pytest.raises(QueryError, match="it took over"):
        empty.ask("SELECT sum(hash(range)) FROM range(1000000000000)", seconds=0.05)


def test_a_query_that_fails_on_the_copy_alone_is_a_result():
    (result,) = asked("SELECT sum(ln(age)) FROM data", COPY.assign(age="0")).results
    assert "logarithm" in result.error


def test_without_duckdb(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(SynthtabError, match=r"synthtab\[duckdb\]"):
        asked("SELECT 1")


def test_a_database_is_joined_with_its_holdout_and_a_larger_copy_is_thinned():
    sql = """SELECT kind, sum(amount) FROM lines JOIN products USING (product_id) GROUP BY 1;
        SELECT count(DISTINCT customer_id) FROM orders FULL JOIN customers USING (customer_id);
        SELECT customer_id, sum(total) FROM orders GROUP BY 1"""
    analysed = Analyses.read(sql, ()).of_database(
        shop.profile(), [shop.shop(900, 1)], shop.HOLDOUT, 0
    )
    kinds, orders, customers = analysed.queries.results
    total = sum(frames["lines"].amount.sum() for frames in (shop.REAL, shop.HOLDOUT))
    assert sum(row.real[0] for row in kinds.rows) == pytest.approx(total)
    assert orders.rows[0].synthetic == orders.rows[0].real == (400,)
    assert not customers.rows
