"""Secrets are planted in a table, and then looked for in all that `generate` leaves behind."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faker import Faker

ROWS = 1200
SALARY = 9_876_543
SALARY_SPELLED = r"(?<![\d.])9(?:,876,5|\.?8765)"  # as one number, not across two cells
WORDS = ["Zebulon", "Quixworth", "zq.private", "Lighthouse", "Ottoline", "Vandersnoot", "QV-73519"]


def planted():
    rng, faker = np.random.default_rng(0), Faker()
    faker.seed_instance(0)
    people = pd.DataFrame(
        {
            "customer_id": [f"{faker.lexify('??').upper()}-{10_000 + 37 * i}" for i in range(400)],
            "name": [faker.name() for _ in range(400)],
            "email": [faker.unique.email(safe=False) for _ in range(400)],
            "job": rng.choice(["Nurse", "Driver", "Teacher", "Clerk"], 400),
            "salary": rng.lognormal(10.8, 0.4, 400).round().astype(int),
        }
    )
    people.loc[0, ["name", "email"]] = "Zebulon Quixworth", "zq.private@gmail.com"
    people.loc[1, ["customer_id", "name"]] = "QV-73519", "Ottoline Vandersnoot"
    people.loc[1, ["job", "salary"]] = "Lighthouse keeper", SALARY
    table = people.iloc[[0, *[1] * 150, *rng.integers(2, 400, ROWS - 151)]]
    return table.assign(amount=rng.gamma(2, 30, ROWS).round(2)).sample(frac=1, random_state=0)


@pytest.mark.parametrize("holdout", ["0", "0.1"])
def test_no_secret_is_in_the_output_report_json_log_or_model(synthtab, holdout):
    planted().to_csv("real.csv", index=False)
    run = synthtab(
        "generate --table real.csv --out made.csv --rows 5000 --json r.json --model m --seed 0",
        f"--holdout-share={holdout}",
    )
    assert run.status == 0
    texts = {name: Path(name).read_text() for name in ("made.csv", "real.report.html", "r.json")}
    with zipfile.ZipFile("m") as model:
        texts |= {name: model.read(name).decode("latin-1") for name in model.namelist()}
    texts["log"] = run.out + run.err + synthtab("inspect --table real.csv --out s.toml").out
    texts["schema"] = Path("s.toml").read_text()
    secrets = re.compile("|".join([*WORDS, SALARY_SPELLED, "_RARE_"]), re.IGNORECASE)
    assert all(secrets.search(f"1,{SALARY:{style}},2") for style in ("d", ",", ".1f", "e"))
    assert {name: found for name, text in texts.items() if (found := secrets.findall(text))} == {}

    made = pd.read_csv("made.csv")
    assert made.salary.max() < SALARY / 25
    assert set(made.job) == {"Nurse", "Driver", "Teacher", "Clerk"}
    assert made.groupby("customer_id").name.nunique().max() == 1
    assert "no more matches with real values than chance" in run.out


def test_the_holdout_takes_whole_subjects(synthtab):
    real = planted()
    real.to_csv("real.csv", index=False)
    synthtab("generate --table real.csv --no-report --save-holdout h.csv --max-time 0 --seed 0")
    held = pd.read_csv("h.csv")
    assert len(held) == real.customer_id.isin(held.customer_id).sum()
    assert len(held) == pytest.approx(ROWS / 10, abs=10)


def test_asking_for_no_subject_says_that_rows_are_counted(synthtab):
    planted().to_csv("real.csv", index=False)
    assert "count its values" in synthtab("inspect --table real.csv").err
    notices = synthtab("inspect --table real.csv --subject", "").err
    assert "count rows" in notices
    assert "count its values" not in notices
