"""What one row or one subject can leave in a model file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer
from synthtab.core.records import to_json
from tests.privacy.people import manifest, people

PLANTED = {
    "plan": "Platinum",
    "region": "Zanzibar",
    "spend": "$987,654,321.125",
    "joined": "1871-03-09",
    "flagged": "yes",
    "remark": "\t=2+2",
    "account": "VIP-7731/QQ",
    "phone": "+99 7731 7731 77",
}


def customers(rows):
    """They spend under $64, so no tail that noise adds goes beyond $256."""
    days, cents = np.random.default_rng(1).integers([0, 2000], [900, 6000], (rows, 2)).T
    return people(rows).assign(
        spend=[f"${amount:.2f}" for amount in cents / 100],
        joined=(np.datetime64("2020-01-01") + days).astype(str),
        flagged="no",
        remark="none",
        account=[f"AC-{number:05}" for number in range(rows)],
        phone=[f"555-{number:03}-{7 * number:04}" for number in range(rows)],
    )


def test_a_planted_row_leaves_no_mark_on_the_model_file(synthtab):
    frame = customers(800)
    pd.concat([frame, pd.DataFrame([PLANTED])]).to_csv("with.csv", index=False)
    frame.to_csv("without.csv", index=False)
    for name in "with", "without":
        assert synthtab(f"fit --table {name}.csv --model {name} --epsilon 8 --seed 0").status == 0
    planted, clean = manifest("with"), manifest("without")
    for part in "schema", "dialect", "hidden", "history", "validation_rows":
        assert planted[part] == clean[part]
    assert planted["ledger"]["public"] == clean["ledger"]["public"]
    for mark in "Platinum", "Zanzibar", '"yes"', "VIP", "QQ":
        assert mark not in json.dumps(planted)
    columns = planted["codec"]["columns"]
    assert columns["spend"]["field"]["span"][1] < 300
    assert columns["joined"]["date"]["span"][0] > 0
    assert set(columns["plan"]["field"]["labels"]) == {"paid", "free"}


def test_the_schema_holds_no_count_or_share_of_the_table():
    def schema(rows):
        frame = customers(rows).assign(region=lambda f: f.region.mask(f.index % 7 == 0))
        return to_json(Synthesizer(0, epsilon=0.1).fit(frame)._fitted.manifest.schema)

    assert schema(300) == schema(411)


def test_a_categorical_dtype_keeps_only_released_categories(tmp_path):
    levels = ["south", "Zanzibar", "unused", "north", "east"]
    frame = people(2000).assign(age=np.arange(2000) % 60, member=np.arange(2000) % 3 == 0)
    frame.loc[:5, "region"] = "Zanzibar"
    frame["region"] = pd.Categorical(frame.region, levels, ordered=True)
    model = Synthesizer(0, epsilon=3).fit(frame)
    model.save(tmp_path / "m")
    assert "Zanzibar" not in json.dumps(manifest(tmp_path / "m"))
    made = model.sample(50)
    assert list(made.region.cat.categories) == ["south", "north", "east"]
    assert made.dtypes.drop("region").equals(frame.dtypes.drop("region"))


def test_a_subject_with_many_rows_counts_once(synthtab):
    frame = people(3000).assign(customer_id=np.arange(3000) // 3 + 1)
    frame.loc[2000:, ["customer_id", "region"]] = 5000, "Zanzibar"
    frame.to_csv("t.csv", index=False)
    run = synthtab("generate --table t.csv --subject customer_id --epsilon 8 --model m --no-report")
    assert "private for all the rows of one 'customer_id'" in " ".join(run.out.split())
    assert "Zanzibar" not in json.dumps(manifest("m")) + Path("t.synthetic.csv").read_text()
    assert pd.read_csv("t.synthetic.csv").customer_id.nunique() == pytest.approx(668, abs=80)
