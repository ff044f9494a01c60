"""--queries, --regression and --replicates, from the flag to the page."""

import json
from pathlib import Path

import pytest

import synthtab as library
from synthtab.api.outputs import numbered
from tests.evaluation.people import people

pytest.importorskip("duckdb")
pytest.importorskip("statsmodels")

GENERATE = "generate --table people.csv --max-time 0 --seed 0"
SQL = '-- <i>Plans</i>\nSELECT plan, avg(income) AS "<b>" FROM people GROUP BY 1 ORDER BY 1;'


@pytest.fixture
def table(synthtab):
    people(120, 0).to_csv("people.csv", index=False)


@pytest.mark.usefixtures("table")
def test_replicates_are_written_combined_and_shown(synthtab):
    Path("checks.sql").write_text(SQL)
    line = f"{GENERATE} --replicates 2 --queries checks.sql --json r.json --model m --target age"
    run = synthtab(line, "--regression", "income ~ age + plan")
    assert run.status == 0, run.err
    assert all(word in run.out for word in ("Answers", "<i>Plans</i>", "income ~ age + plan"))
    results, page = (
        json.loads(Path("r.json").read_text()),
        Path("people.report.html").read_text("utf-8"),
    )
    assert results["regressions"][0]["replicates"] == 2
    assert results["queries"]["real_rows"] == 120
    assert "More synthetic rows do not give more evidence" in page
    assert "These results may show real cells" in page
    assert "&lt;i&gt;Plans" in page
    assert "<i>Plans" not in page

    synthtab("sample --model m --rows 120 --seed 0 --out again.csv --replicates 2")
    synthtab("sample --model m --rows 120 --seed 0 --out one.csv")
    first, second = (Path(f"people.synthetic.{number}.csv").read_text() for number in (1, 2))
    assert first == Path("one.csv").read_text() != second == Path("again.2.csv").read_text()


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--queries bad.sql", "SELECT nothing"),
        ("--queries absent.sql", "Cannot read the queries"),
        ("--queries bad.sql --json bad.sql", "would overwrite"),
        ("--regression income~agee", "'agee'"),
        ("--regression income~age --no-report", "need a report"),
        ("--replicates 2 --out sqlite:///copy.db", "names a SQL database"),
    ],
)
def test_refusals_come_before_training(synthtab, flags, cause):
    Path("bad.sql").write_text("SELECT nothing FROM data")
    run = synthtab(f"{GENERATE} {flags}")
    assert (run.status, "Training" in run.err) == (2, False)
    assert cause in " ".join(run.err.split())


@pytest.mark.parametrize(
    ("out", "is_database", "second"),
    [
        ("a.b.csv.gz", False, "a.b.2.csv.gz"),
        ("shop.synthetic", True, "shop.synthetic.2"),
        ("shop.xlsx", True, "shop.2.xlsx"),
    ],
)
def test_names_of_replicates(out, is_database, second):
    assert numbered(Path(out), 2, is_database=is_database)[1] == Path(second)


def test_from_python():
    real, copy, again = (people(100, seed) for seed in range(3))
    sql = "SELECT plan, count(*) AS n FROM data GROUP BY 1"
    found = library.evaluate(
        real, copy, targets="age", queries=sql, regression="income ~ age", replicates=[again]
    )
    (plans,) = found.queries
    assert plans.set_index("plan")["n (real)"].to_dict() == real.plan.value_counts().to_dict()
    assert found.regressions.term.tolist() == ["intercept", "age"]
    assert {"real_low", "synthetic_high", "change"} <= set(found.regressions)
    assert set(found.aggregates.status) == {"pass"}
