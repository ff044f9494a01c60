import json
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer, SynthtabError
from synthtab.evaluation.results import Evaluation, Finding
from synthtab.evaluation.verdicts.private_fits import INSTEAD, for_a_private_fit
from synthtab.privacy.table import PrivateTable
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.commands import run_command, started
from tests.privacy.people import dollars, manifest, people

ROWS = 4000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    people(ROWS).to_csv(folder / "t.csv", index=False)
    line = "generate --table t.csv --epsilon 12 --seed 0 --model m --json r.json"
    run_command(folder, *line.split())
    return folder


def test_the_output_is_like_the_table(folder):
    made = pd.read_csv(folder / "t.synthetic.csv")
    means = dollars(made.spend).groupby(made.plan).mean()
    assert means.to_dict() == pytest.approx({"free": 50, "paid": 80}, abs=6)
    assert (made.region == "north").mean() == pytest.approx(0.6, abs=0.06)
    assert made.spend.str.fullmatch(r"\$\d+\.\d\d").all()


def test_the_number_of_rows_is_the_noised_one(folder):
    count = manifest(folder / "m")["ledger"]["count"]
    assert len(pd.read_csv(folder / "t.synthetic.csv")) == round(count / 0.9)
    assert manifest(folder / "m")["training_rows"] == count


def test_the_terminal_the_report_and_the_model_tell_the_guarantee(folder):
    said = " ".join((folder / "said").read_text("utf-8").split())
    page = (folder / "t.report.html").read_text("utf-8")
    for words in "one row, with epsilon 12 ", "taken as public", "no seed repeats it":
        assert words in said
    assert said.count("no seed repeats it") == 1
    assert "outside the guarantee" in said
    assert "This report is outside the privacy guarantee" in page
    assert not any(usual in said + page for usual in INSTEAD)
    told = json.loads((folder / "r.json").read_text())["provenance"]["ledger"]
    ledger = Synthesizer.load(folder / "m").ledger
    assert [entry["epsilon"] for entry in told["entries"]] == [e.epsilon for e in ledger.entries]
    assert f"{len(ledger.entries)} items" in page


def test_the_advice_is_what_a_private_fit_can_follow():
    usual = [Finding("fidelity", "warn", (), "", f"Beware. {advice}") for advice in INSTEAD]
    evaluation = Evaluation(None, None, tuple(usual), (), (), 0, None)
    said = " ".join(finding.advice for finding in for_a_private_fit(evaluation).findings)
    assert said.count("Beware.") == len(usual)
    assert "higher epsilon" in said
    assert not any(words in said for words in ("longer", "less training", "generator"))


def test_a_saved_model_repeats_its_samples_and_answers_questions(folder):
    with chdir(folder):
        model, made = Synthesizer.load("m"), pd.read_csv("t.synthetic.csv")
    assert model.sample(len(made), seed=0).to_numpy().tolist() == made.to_numpy().tolist()
    assert (model.sample(200, where="spend > 80").plan == "paid").mean() > 0.8
    assert 25 < model.score_table(people(300, seed=1)).percentile.median() < 75


def test_one_seed_gives_two_different_fits_and_a_small_table_a_warning(caplog):
    first, second = (Synthesizer(0, epsilon=2).fit(people(400)) for _ in range(2))
    assert not first.sample(50).equals(second.sample(50))
    assert "too few for this epsilon" in caplog.text


def test_a_table_too_small_for_anything_gives_blanks(caplog):
    frame = people(20).assign(age=np.arange(20) * 3 % 11, seen=pd.Timestamp("2020-01-01 10:30"))
    made = Synthesizer(0, epsilon=0.1).fit(frame).sample(5)
    assert (made.isna() | (made == "")).all(axis=None)
    assert "too few for this epsilon" in caplog.text


def test_times_declared_limits_and_rules_are_kept(tmp_path):
    rng = np.random.default_rng(0)
    start = pd.to_datetime("2023-01-01") + pd.to_timedelta(rng.integers(500_000, size=2000), "min")
    frame = pd.DataFrame(
        {
            "opened": start.strftime("%d.%m.%Y %H:%M"),
            "net": rng.integers(10, 500, 2000),
            "tax": rng.integers(0, 90, 2000),
            "hour": start.strftime("%H:%M"),
        }
    ).assign(gross=lambda f: f.net + f.tax)
    (tmp_path / "s.toml").write_text("""
        columns.net = { min = 0, max = 300 }
        columns.tax = { min = 0, max = 250 }
        columns.gross = { min = 0, max = 2000 }
        columns.opened = { min = 2023-03-01, max = "31.12.2023 23:59" }
        rules.keep = ["gross = net + tax", "net = gross - tax", "tax <= net"]
    """)
    model = Synthesizer(0, epsilon=6, schema=tmp_path / "s.toml").fit(frame)
    made = model.sample(1000)
    opened = pd.to_datetime(made.opened, format="%d.%m.%Y %H:%M")
    assert opened.between("2023-03-01", "2024-01-01").all()
    assert opened.dt.hour.nunique() == made.hour.str[:2].nunique() == 24
    assert made.net.between(made.tax, 300).all()
    assert made.gross.equals(made.net + made.tax)
    assert model.sample(20, where="tax > 200").tax.between(201, 250).all()


@pytest.mark.parametrize("rules", [("c = a + b", "b = 0.2 * c"), ("a = b", "b = c", "c = a")])
def test_rules_in_a_true_circle_are_refused_before_anything_is_spent(rules):
    frame = pd.DataFrame(np.arange(300).reshape(-1, 3) % 47, columns=list("abc"))
    with pytest.raises(SynthtabError, match="by way of itself"):
        PrivateTable(TableProfile(frame, SchemaOptions(Overrides(rules=rules))))


def test_a_killed_fit_resumes_with_the_same_releases_and_ledger(synthtab):
    people(800).to_csv("t.csv", index=False)
    line = "fit --table t.csv --model m --epsilon 4 --checkpoint-every 0"
    with started(line, Path("said")) as fit:
        while fit.is_alive() and not Path("m.checkpoint").exists():
            time.sleep(0.01)
        fit.kill()
    kept = Path("m.checkpoint").read_bytes()
    assert "other options" in synthtab(line.replace("4", "5"), "--resume").err
    assert synthtab(line, "--resume").status == 0
    assert not Path("m.checkpoint").exists()
    first = manifest("m")
    Path("m.checkpoint").write_bytes(kept)
    synthtab(line, "--resume")
    assert [first[key] for key in ("ledger", "codec")] == [
        manifest("m")["ledger"],
        manifest("m")["codec"],
    ]
    assert first["ledger"]["epsilon"] <= 4
    assert first["codec"]["columns"]["spend"]["field"]["span"]  # which only noised counts gave


def test_without_the_extra_the_flag_says_how_to_install_it():
    script = "import sys; sys.modules['opendp'] = None; from synthtab.cli import main; main()"
    line = [sys.executable, "-c", script, "generate", "--table", "t.csv", "--epsilon", "1"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, 'pip install "synthtab[dp]"' in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "schema", "message"),
    [
        ({"epsilon": 0}, "", "from 0.1 to 100"),
        ({"epsilon": float("nan")}, "", "from 0.1 to 100"),
        ({"epsilon": None, "delta": 1e-6}, "", "epsilon too"),
        ({"delta": 1}, "", "Delta must be"),
        ({"max_time": 5}, "", "fixed in advance"),
        ({"scheduled_sampling": 0.5}, "", "no scheduled sampling"),
        ({}, '[rules]\nkeep = ["plan -> region"]', "cannot keep the rule"),
        ({}, "[columns.spend]\nmin = 9\nmax = 1", "min above its max"),
        ({}, "[columns.plan]\nmin = 9", "cannot hold that"),
        ({}, '[columns.plan]\nkind = "key"\nmin = 1', "is an identifier"),
        ({}, '[columns.plan]\ncategories = "paid"', "a list of cells"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, options, schema, message):
    (tmp_path / "s.toml").write_text(schema)
    with pytest.raises(SynthtabError, match=message):
        Synthesizer(schema=tmp_path / "s.toml", **{"epsilon": 1} | options).fit(people(100))
