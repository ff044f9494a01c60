import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer
from synthtab.nn import DESIGNS


def plans(rows, seed=0):
    rng = np.random.default_rng(seed)
    is_paid = rng.random(rows) < 0.4
    return pd.DataFrame(
        {
            "plan": np.where(is_paid, "paid", "free"),
            "region": rng.choice(["north", "south", "east"], rows),
            "hours": rng.normal(50 + 20 * is_paid, 8).round(2),
        }
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_each_architecture_generates_scores_and_is_saved(synthtab, name):
    real = plans(500)
    real.to_csv("t.csv", index=False)
    made = synthtab(f"generate --table t.csv --architecture {name} --model m --seed 0 --no-report")
    assert made.status == 0
    hours = pd.read_csv("t.synthetic.csv").groupby("plan").hours.mean()
    assert hours.paid - hours.free == pytest.approx(20, abs=6)

    synthtab("sample --model m --rows 500 --seed 0 --out again.csv")
    assert Path("again.csv").read_bytes() == Path("t.synthetic.csv").read_bytes()
    assert Synthesizer.load("m").sample(20, where="hours > 75").hours.astype(float).min() > 75

    swapped = real.assign(plan=real.plan.map({"paid": "free", "free": "paid"}))
    pd.concat([real, swapped]).to_csv("both.csv", index=False)
    assert synthtab("score --model m --table both.csv --out scored.csv").status == 0
    scores = pd.read_csv("scored.csv").log_likelihood
    assert scores[:500].mean() > scores[500:].mean() + 1


def test_the_report_names_the_architecture(synthtab):
    plans(200).to_csv("t.csv", index=False)
    synthtab("generate --table t.csv --architecture nade --max-time 0 --json r.json")
    assert json.loads(Path("r.json").read_text())["provenance"]["architecture"] == "nade"
    assert "TraDE" not in Path("t.report.html").read_text("utf-8")


def test_the_help_and_the_error_list_every_architecture(synthtab):
    said = synthtab("fit --help").out, synthtab("fit --table t --model m --architecture x").err
    for words in (text.replace(",", " ").replace(".", " ").split() for text in said):
        assert set(DESIGNS) <= set(words)


def test_scheduled_sampling_blurs_what_follows_from_earlier_cells():
    plain, scheduled = (
        Synthesizer(0, architecture="nade", scheduled_sampling=share)
        .fit(plans(1500))
        .exposure_bias(plans(3000, seed=1))
        for share in (0, 1)
    )
    assert list(plain.index) == ["plan", "region", "hours"]
    assert plain.entropy.region == pytest.approx(np.log(3), abs=0.02)
    np.testing.assert_allclose(plain.entropy, plain.log_loss, atol=0.1)
    assert scheduled.entropy.hours > plain.entropy.hours + 0.05
