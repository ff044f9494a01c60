import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthtab.io import Dialect, write_table

QUICK = "--max-time 0"


@pytest.fixture
def fitted(synthtab):
    rng = np.random.default_rng(0)
    table = {
        "sex": rng.choice(["female", "male"], 300),
        "age": rng.integers(20, 70, 300),
        "fare": [f"${fare:,.2f}" for fare in rng.gamma(4, 300, 300)],
    }
    pd.DataFrame(table).to_csv("real.csv", index=False)
    assert synthtab(f"fit --table real.csv --model m --seed 0 {QUICK}").status == 0


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_cells_keep_their_spaces_and_are_read_without_them(synthtab, extension):
    table = {"sex": ["male ", " male"], "age": [31, None], "fare": 900, "note": ["a ", "  b"]}
    write_table([pd.DataFrame(table).convert_dtypes()], f"t.{extension}", Dialect())
    synthtab(f"impute --model m --table t.{extension} --out filled.csv")
    filled = pd.read_csv("filled.csv")
    assert (filled.sex.tolist(), filled.note.tolist()) == (["male ", " male"], ["a ", "  b"])
    assert 15 < filled.age[1] < 75
    synthtab("score --model m --table filled.csv --out scored.csv")
    assert pd.read_csv("scored.csv").sex.equals(filled.sex)
    assert pd.read_csv("scored.csv").percentile.min() > 0


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize("command", ["impute", "score"])
def test_a_typed_output_has_numbers_unless_a_cell_would_be_lost(synthtab, command):
    Path("t.csv").write_text('sex,age,fare\nmale,31,"$1,900.50"\nmale,unknown,$7.00\n')
    synthtab(f"{command} --model m --table t.csv --out o.parquet")
    made = pd.read_parquet("o.parquet")
    assert (made.fare.tolist(), made.age.tolist()) == ([1900.5, 7.0], ["31", "unknown"])


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ("--where sex=other", "no value 'other'"),
        ("--given given.csv", "no value 'Male'"),
        ("--balance sex --balance age", "--balance once"),
        ("--fair sex:age --fair age:sex", "--fair once"),
        ("--fair age:sex --where sex=male", "only one value"),
        ("--fair age:sex --balance fare:900=0.5", "can be balanced only"),
    ],
)
def test_generate_refuses_before_it_trains(synthtab, asked, cause):
    Path("given.csv").write_text("sex\nMale\n")
    run = synthtab(f"generate --table real.csv {asked}")
    assert run.status == 2
    assert cause in run.err
    assert "Training" not in run.err


@pytest.mark.usefixtures("fitted")
def test_generate_writes_the_chosen_rows_and_reports_on_plain_ones(synthtab):
    run = synthtab(f"generate --table real.csv --where age>=60 --balance sex --seed 0 {QUICK}")
    made = pd.read_csv("real.synthetic.csv")
    assert made.age.min() >= 60
    assert made.sex.value_counts().tolist() == [150, 150]
    assert "sample with no conditions" in run.err
    assert "sample with no conditions" in Path("real.report.html").read_text("utf-8")


def test_generate_reports_the_gaps_of_a_fair_copy(synthtab):
    rng = np.random.default_rng(0)
    team = rng.choice(["<b>red", "blue"], 400)
    is_paid = rng.random(400) < np.where(team == "blue", 0.6, 0.2)
    pd.DataFrame({"team": team, "paid": is_paid}).to_csv("real.csv", index=False)
    run = synthtab(f"generate --table real.csv --fair paid:team --json r.json --seed 0 {QUICK}")
    made = pd.read_csv("real.synthetic.csv")
    (outcome,) = json.loads(Path("r.json").read_text())["fairness"]["outcomes"]
    assert outcome["gap"]["fair"] == pytest.approx(np.ptp(made.groupby("team").paid.mean()))
    assert outcome["gap"]["fair"] < 0.01 < 0.3 < outcome["gap"]["real"]
    assert "The gap between groups" in run.out
    page = Path("real.report.html").read_text()
    assert 'id="fairness"' in page
    assert "<b>red" not in page
