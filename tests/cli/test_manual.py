"""The examples of docs/density.md, run as they are printed."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import run_command

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a shell")


def examples(language):
    page = (ROOT / "docs/density.md").read_text("utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, example):
    folder = tmp_path_factory.mktemp("manual")
    lines = (ROOT / "examples/customers.csv").read_text("utf-8").splitlines(keepends=True)
    (folder / "customers.csv").write_text("".join(lines[::8]), "utf-8")
    for line in examples("sh").replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        if program != "synthtab":
            subprocess.run(["bash", "-ec", line], cwd=folder, check=True)
        elif words[0] == "fit":  # untrained, since the example has a trained model of this table
            run_command(folder, *words, "--max-time=0")
            assert (folder / "customers.synthtab").exists()
            shutil.copy(example / "customers.synthtab", folder)
        else:
            run_command(folder, *words, "--device=cpu", *["--seed=0"] * (words[0] != "score"))
    return folder


@pytest.fixture
def read(folder):
    return lambda name: pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False)


def test_conditions(read):
    made, real = read("spenders"), read("customers")
    assert len(made) == 500
    assert set(made.state) == {"NY", "CA"}
    assert made.lifetime_spend.str.replace("[$,]", "", regex=True).astype(float).min() >= 1500
    assert (made.signup_date < real.signup_date.sort_values().iloc[len(real) // 2]).mean() > 0.7


def test_balance(read):
    plans = read("customers").plan.unique()
    assert read("even").plan.value_counts().to_dict() == dict.fromkeys(plans, 600 / len(plans))
    assert read("churn").churned.value_counts().to_dict() == {"Yes": 180, "No": 420}


def test_given_cells(read):
    made = read("completed")
    assert made.plan.tolist() == ["Plus", "Basic"]
    assert made.plan_price.tolist() == ["24.99", "9.99"]
    assert made.state[0] == "NY"
    assert made.state[1] != ""


def test_imputation(read):
    gaps, filled = read("gaps"), read("filled")
    assert (gaps.channel == "").any()
    assert (filled.channel != "").all()
    assert filled.mask(gaps == "", "").equals(gaps)
    assert filled.cancelled_on.equals(gaps.cancelled_on)


def test_outliers(read):
    real, scored = read("customers"), read("scored")
    assert list(scored) == [*real, "log_likelihood", "percentile", "surprising_columns"]
    assert scored[list(real)].equals(real)
    assert 35 < scored.percentile.astype(float).median() < 70


def test_outputs_that_hold_real_rows_say_so(folder):
    assert (folder / "said").read_text("utf-8").count("It holds the real rows") == 2


def test_python(folder):
    names = {}
    with chdir(folder):
        exec(examples("python"), names)
    assert names["recent"].signup_date.min() >= "2024-01-01"
    assert names["recent"].churned.value_counts().tolist() == [50, 50]
    assert names["around"].plan.tolist() == ["Plus", "Basic"]
    assert names["filled"].channel.notna().all()
    assert names["scores"].log_likelihood.tolist() == names["likelihoods"].tolist()
