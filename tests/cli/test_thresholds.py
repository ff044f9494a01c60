"""`public` and `min_count` on a column of the schema file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthtab.core.errors import SynthtabError
from synthtab.schema import Overrides, infer_schema
from tests.making import rules_of, table


def visits(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "email": [f"p{seed}.{row}@mail.test.org" for row in range(150)],
            "town": [f"Town {n}" for n in range(20)] + ["Leeds", "York"] * 65,
            "ward": rng.choice(["A", "B", "Seldom"], 150, p=[0.46, 0.46, 0.08]),
            "spend": rng.gamma(2, 30, 150).round(2),
        }
    )


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("email", {"public": True}, "is an identifier .email.*identifier = false"),
        ("email", {"min_count": 2}, "cannot have a min_count"),
        ("spend", {"public": True}, "only labels can be public"),
        ("town", {"public": "yes"}, "true or false"),
        ("town", {"min_count": 0}, "whole number"),
        ("town", {"min_count": True}, "whole number"),
        ("town", {"public": True, "min_count": 3}, "Remove one"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(name, settings, words):
    with pytest.raises(SynthtabError, match=words):
        infer_schema(visits(0), Overrides({name: settings}))


def test_inspect_and_the_report_list_both_and_a_public_label_is_no_leak(synthtab):
    visits(0).to_csv("real.csv", index=False)
    visits(1).to_csv("made.csv", index=False)
    Path("s.toml").write_text("[columns.town]\npublic = true\n[columns.ward]\nmin_count = 30\n")
    shown = synthtab("inspect --table real.csv --schema s.toml --out again.toml").out
    assert "public" in shown
    assert "minimum count 30" in " ".join(shown.split())
    line = "evaluate --real real.csv --synthetic made.csv --json r.json --report r.html"
    synthtab(line, "--schema=again.toml")
    evidence = json.loads(Path("r.json").read_text())["evidence"]
    assert evidence["thresholds"] == [
        {"column": "town", "public": True, "min_count": 1},
        {"column": "ward", "public": False, "min_count": 30},
    ]
    assert evidence["privacy"]["personal"] == []
    page = Path("r.html").read_text()
    assert "is public" in page
    assert "Seldom" not in page + Path("r.json").read_text()


def test_a_private_fit_reads_no_public_label_from_the_rows(synthtab):
    visits(0).drop(columns="email").to_csv("real.csv", index=False)
    Path("s.toml").write_text("[columns.town]\npublic = true\n")
    run = synthtab("generate --table real.csv --schema s.toml --epsilon 1 --no-report --out m.csv")
    assert "list them under categories" in " ".join((run.out + run.err).split())
    assert "Town" not in Path("m.csv").read_text()


def test_no_lookup_rests_on_public_labels_that_one_subject_holds():
    rng = np.random.default_rng(0)
    places = np.append(np.arange(60).repeat(3), 100 + np.arange(3000))
    rows, measures = table(place=[f"P{n}" for n in places], illness=rng.choice([*"abcdef"], 3180))
    assert not rules_of(rows, measures, min_count=1)
