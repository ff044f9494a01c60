import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import started

EXAMPLE = Path(__file__).parents[2] / "examples" / "customers.csv"
QUICK = "--max-time 0"


@pytest.fixture(autouse=True)
def people(tmp_path):
    table = pd.read_csv(EXAMPLE, dtype=str, keep_default_na=False, nrows=400)
    table = table[["customer_id", "state", "plan", "plan_price", "add_ons", "monthly_total"]]
    table.to_csv(tmp_path / "people.csv", index=False)
    return table


def files():
    return {path.name for path in Path().iterdir()}


def test_generate_writes_a_table_and_a_report(synthtab, people):
    run = synthtab("generate --table people.csv --json r.json")
    assert run.status == 0
    assert files() == {"people.csv", "people.synthetic.csv", "people.report.html", "r.json"}
    made = pd.read_csv("people.synthetic.csv")
    assert (list(made), len(made)) == (list(people), 400)
    assert (made.plan_price + made.add_ons - made.monthly_total).abs().max() < 1e-9
    results = json.loads(Path("r.json").read_text())
    assert results["evidence"]["sizes"]["holdout"] == 40
    assert "people.csv</bdi></b> has 400 rows in all" in Path("people.report.html").read_text(
        "utf-8"
    )
    assert f"seed {results['provenance']['seed']}" in run.out
    assert "Training..." in run.err
    assert "\x1b" not in run.out + run.err


@pytest.mark.parametrize("wish", [[], ["--where", "plan = basic"]])
def test_a_ruined_column_is_told_without_a_report(synthtab, people, wish):
    table = pd.DataFrame({"plan": people.plan.str.lower(), "code": people.index // 2})
    table.assign(code="kind " + table.code.astype(str)).to_csv("codes.csv", index=False)
    allowed = json.dumps([f"kind {n}" for n in range(200)])  # so that no label may be invented
    Path("s.toml").write_text(f"[columns.code]\nidentifier = false\ncategories = {allowed}\n")
    run = synthtab(f"generate --table codes.csv --schema s.toml --no-report {QUICK}", *wish)
    assert run.status == 0
    assert "“code” is blank in 100% of the synthetic rows" in run.err
    assert "“plan”" not in run.err


def test_a_broken_xgboost_stops_only_a_report_and_before_training(synthtab, monkeypatch, tmp_path):
    (tmp_path / "xgboost.py").write_text("raise ValueError('No library.')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    run = synthtab("generate --table people.csv")
    assert run.status == 2
    assert "brew install libomp" in run.err
    assert "Training" not in run.err
    assert synthtab(f"generate --table people.csv --no-report --rows 5 {QUICK}").status == 0


def test_fit_then_sample_equals_generate(synthtab):
    synthtab(
        "generate --table people.csv --out a.csv --no-report --seed 4 --rows 50", *QUICK.split()
    )
    synthtab(f"fit --table people.csv --model m --seed 4 {QUICK}")
    synthtab("sample --model m --rows 50 --out b.csv --seed 4")
    assert files() == {"people.csv", "a.csv", "b.csv", "m"}
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_nothing_in_fitting_sees_the_holdout(synthtab, people):
    line = f"generate --table people.csv --no-report --seed 1 --save-holdout h.csv {QUICK} --model"
    synthtab(line, "before")
    held = people.customer_id.isin(pd.read_csv("h.csv").customer_id)
    assert held.sum() == 40
    people.loc[held, ["state", "add_ons"]] = ["ZZ", "1234.567"]
    people.to_csv("people.csv", index=False)
    synthtab(line, "after")
    assert Path("before").read_bytes() == Path("after").read_bytes()


def test_a_saved_holdout_serves_a_later_evaluate_of_the_whole_table(synthtab):
    synthtab(f"generate --table people.csv --no-report --save-holdout h.csv --out s.csv {QUICK}")
    synthtab("evaluate --real people.csv --synthetic s.csv --holdout h.csv --json r.json")
    sizes = json.loads(Path("r.json").read_text())["evidence"]["sizes"]
    assert (sizes["real"], sizes["holdout"]) == (360, 40)


def test_check_exits_with_one_on_a_copy_and_on_what_is_untested(synthtab, people):
    people[:300].to_csv("train.csv", index=False)
    people[300:].to_csv("rest.csv", index=False)
    line = "evaluate --real train.csv --no-report --synthetic"
    assert synthtab(f"{line} train.csv --holdout rest.csv").status == 0
    copied = synthtab(f"{line} train.csv --holdout rest.csv --check")
    assert (copied.status, "fail" in copied.out) == (1, True)
    untested = synthtab(f"{line} rest.csv --check")
    assert (untested.status, "untested" in untested.out) == (1, True)


def test_the_output_keeps_the_dialect_or_gets_types(synthtab, people):
    people.to_csv("semi.csv", index=False, sep=";", lineterminator="\r\n", encoding="utf-8-sig")
    synthtab(f"fit --table semi.csv --model m {QUICK}")
    synthtab("sample --model m --rows 30 --out s.csv")
    synthtab("sample --model m --rows 30 --out s.parquet")
    assert Path("s.csv").read_bytes().startswith(Path("semi.csv").read_bytes().split(b"\n")[0])
    assert pd.read_parquet("s.parquet").add_ons.dtype.kind == "f"


def test_an_edited_schema_file_drops_a_column_and_declares_a_rule(synthtab):
    run = synthtab("inspect --table people.csv --out schema.toml")
    assert "monthly_total = add_ons + plan_price" in run.out
    text = Path("schema.toml").read_text().replace("keep = []", 'keep = ["add_ons < 1000"]')
    Path("schema.toml").write_text(text.replace('"state"]', '"state"]\ndrop = true'))
    run = synthtab(f"generate --table people.csv --schema schema.toml --no-report {QUICK}")
    assert "add_ons < 1000" in run.err
    assert "state" not in pd.read_csv("people.synthetic.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate --table peple.csv", "The nearest is 'people.csv'"),
        ("generate --table people.csv --out people.csv", "overwrite the input"),
        ("generate --table people.csv --report ./people.csv", "overwrite the input"),
        ("generate --table people.csv --out a.csv --json a.csv", "overwrite the --out file"),
        ("generate --table people.csv --out nowhere/a.csv", "there is no folder"),
        (f"generate --table people.csv --out {'x' * 300}.csv", "name too long"),
        ("generate --table people.csv --out people.csv/a.csv", "there is no folder"),
        ("generate --table people.csv --model .", "it is a folder"),
        ("generate --table people.csv --out a.pdf", "not a known format"),
        ("generate --table people.csv --save-holdout a.pdf", "not a known format"),
        ("generate --table people.csv --out a.xlsx --rows 2000000", "1,048,57"),
        ("generate --table people.csv --target plna", "The nearest is 'plan'"),
        ("generate --table people.csv --subject customer", "The nearest is 'customer_id'"),
        ("generate --table people.csv --report a.html --no-report", "contradict"),
        ("generate --table people.csv --schema none.toml", "Cannot read the schema"),
        ("generate --table people.csv --rows 0", "--rows"),
        ("fit --table people.csv --model people.csv", "overwrite the input"),
        ("sample --model people.csv --rows 5 --out a.csv", "no synthtab model"),
        ("evaluate --real people.csv --synthetic none.csv", "no such file"),
    ],
)
def test_a_mistake_is_named_before_any_training(synthtab, line, cause):
    before = Path("people.csv").read_bytes()
    run = synthtab(line)
    assert (run.status, files()) == (2, {"people.csv"})
    assert cause in run.err
    assert "Training" not in run.err
    assert Path("people.csv").read_bytes() == before


def test_an_output_whose_name_leaves_no_room_for_a_checkpoint_is_written(synthtab):
    name = "x" * 245 + ".csv"
    assert synthtab(f"generate --table people.csv --no-report --out {name} {QUICK}").status == 0
    assert len(pd.read_csv(name)) == 400


def test_a_link_to_the_input_is_not_overwritten(synthtab):
    Path("link.csv").symlink_to("people.csv")
    assert "overwrite the input" in synthtab("generate --table people.csv --out link.csv").err


def test_the_table_and_the_model_survive_a_report_that_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gone").mkdir()
    line = f"generate --table people.csv --model m --report gone/r.html {QUICK}"
    with started(line, said := tmp_path / "said") as running:
        while not said.stat().st_size and running.is_alive():  # by then the paths have been checked
            time.sleep(0.01)
        (tmp_path / "gone").rmdir()
    assert running.exitcode == 2
    assert b"Cannot write gone/r.html" in said.read_bytes()
    assert len(pd.read_csv(tmp_path / "people.synthetic.csv")) == 400
    assert (tmp_path / "m").exists()


def test_names_stay_text_in_the_terminal(synthtab, people):
    people.rename(columns={"state": "[bold]x[/]", "plan": "\x1b[2Jy"}).to_csv(
        "odd.csv", index=False
    )
    run = synthtab("inspect --table odd.csv")
    assert "[bold]x[/]" in run.out
    assert "\x1b" not in run.out


def test_a_terminal_that_lacks_a_letter_shows_its_code(tmp_path, people):
    people.rename(columns={"state": "州"}).to_csv(tmp_path / "odd.csv", index=False)
    command = [sys.executable, "-m", "synthtab", "inspect", "--table", "odd.csv"]
    shown = subprocess.check_output(command, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert rb"\u5dde" in shown


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "synthtab", "generate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--holdout-share" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "torch", "xgboost", "matplotlib"}
