"""What a scheduled job relies on: a strict schema, JSON whatever happens, and withholding."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from synthtab.cli.failures import recorded
from synthtab.core.errors import SynthtabError
from tests.evaluation.people import people

PASSED = json.dumps({"verdict": dict.fromkeys(("fidelity", "utility", "privacy"), "pass")})
SHOP = """
CREATE TABLE "plans.all" (plan_id INTEGER PRIMARY KEY, label TEXT);
INSERT INTO "plans.all" VALUES (1, 'basic'), (2, 'plus');
CREATE TABLE users (
    user_id INTEGER PRIMARY KEY, plan_id INTEGER REFERENCES "plans.all", age INTEGER,
    "a=b.c" TEXT NOT NULL
);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO users SELECT i, 1 + i % 2, 20 + i * 7 % 31, 'level ' || (i % 3) FROM n;
"""
CHANGES = """
ALTER TABLE "plans.all" ADD COLUMN owner TEXT DEFAULT '1';
ALTER TABLE users DROP COLUMN age;
CREATE TABLE pay (amount REAL);
"""


def execute(script):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(script)


def error_in(path):
    document = json.loads(Path(path).read_text())
    assert set(document["verdict"].values()) == {"fail"}
    return document["error"]


def test_a_database_is_held_against_its_file(synthtab):
    execute(SHOP)
    line, flag = "inspect --database shop.db", "--column=users.a=b.c=drop"
    assert synthtab(f"{line} {flag} --out s.toml").status == 0
    assert '[tables."users".columns."a=b.c"]\n# Why: it was declared so.\ndrop = true' in (
        Path("s.toml").read_text()
    )
    strict = f"{line} --schema s.toml --strict-schema"
    assert synthtab(strict).status == 0
    assert "nearest is 'users.age'" in synthtab(f"{line} --column age=drop").err
    execute(CHANGES)
    run = synthtab(strict)
    assert run.status == 2
    assert "not name the table 'pay'" in run.err
    assert "not name the column 'plans.all.owner'" in run.err
    assert "'users.age', which the data no longer has" in run.err


def test_a_dropped_column_that_a_database_must_be_given_does_not_fail_the_check(synthtab):
    execute(SHOP)
    line = "generate --database shop.db --table users --column a=b.c=drop --out copy.db"
    synthtab(f"{line} --max-time 0 --seed 0 --no-report --json r.json")
    assert json.loads(Path("r.json").read_text())["evidence"]["privacy"]["unchecked"] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("generate --tabel t.csv", "No such option"),
        ("generate --table t.csv --rows many", "--rows"),
        ("generate --table gone.csv", "gone.csv"),
        ("evaluate --real t.csv", "--synthetic"),
        ("generate --table t.csv --rows mssql://me:hunter2@host/db", "--rows"),
        ("generate --table password=hunter2", "Cannot read"),
    ],
)
def test_a_refusal_replaces_the_last_result(synthtab, line, message):
    Path("result").write_text(PASSED)
    assert synthtab(line, "--json=result").status == 2
    error = error_in("result")
    assert error["kind"] == "refused"
    assert message in error["message"]
    assert "hunter2" not in error["message"]


@pytest.mark.parametrize(
    "line",
    [
        "generate --json in.json",
        "inspect --table t.csv --json in.json",
        "generate --table in.json --json ./in.json",
        "generate --table t.csv --schema=in.json --json in.json",
        "generate --database sqlite:///in.json --json in.json --wrong",
        "generate --table t.csv --json in.json --help",
    ],
)
def test_a_refusal_never_replaces_an_input(synthtab, line):
    Path("in.json").write_text('{"name": "Ann"}')
    synthtab(line)
    assert Path("in.json").read_text() == '{"name": "Ann"}'


def test_the_last_result_is_gone_before_any_work_and_no_cell_takes_its_place(tmp_path):
    (path := tmp_path / "r.json").write_text(PASSED)
    message = """Column 'job' has no value "O'Brien's". The model's nearest is 'Keeper'."""

    def work():
        assert error_in(path)["kind"] == "unfinished"
        raise SynthtabError(message)

    with pytest.raises(SynthtabError), recorded(["generate", "--json", str(path)]):
        work()
    said = error_in(path)["message"]
    assert said == "Column 'job' has no value '...'. The model's nearest is '...'."


def test_a_copy_that_fails_is_withheld_or_else_must_not_be_released(synthtab):
    people(60, 0)[["age", "plan"]].to_csv("t.csv", index=False)
    Path("s.toml").write_text("columns.plan.kind = 'category'")
    Path("copy.1.csv").write_text("last month's")
    line = "generate --table t.csv --schema s.toml --out copy.csv --model m --json r.json --seed 0"
    line += " --max-time 0 --holdout-share 0 --no-report"
    run = synthtab(f"{line} --replicates 2 --withhold")
    assert run.status == 1
    assert "nothing was written to m, copy.1.csv and copy.2.csv" in run.err
    assert "Wrote copy" not in run.out
    assert {path.name for path in Path().iterdir()} == {"t.csv", "s.toml", "copy.1.csv", "r.json"}
    assert Path("copy.1.csv").read_text() == "last month's"
    assert "leaves 'age' to inference" in json.loads(Path("r.json").read_text())["notices"][0]
    run = synthtab(f"{line} --check")
    assert run.status == 1
    assert "m and copy.csv must not be released" in run.err


@pytest.mark.parametrize(
    "command", ["", "generate", "inspect", "fit", "sample", "impute", "score", "evaluate"]
)
def test_help_shows_no_type_or_range(synthtab, command):
    said = synthtab(f"{command} --help").out
    assert "--help" in said
    assert not any(sign in said for sign in ("<bool>", "x>=", "None"))
