"""Tables with too many columns to try every pair."""

import numpy as np

from synthtab.codecs.alike import Alike
from synthtab.core.cells import Cells
from synthtab.evaluation.study import MOST_JOINT, Study
from synthtab.rules import ResidualSearch, find_rules, names
from synthtab.rules.search.partners import MANY_COLUMNS

ROWS, WIDTH = 500, MANY_COLUMNS + 10
SUBJECTS = np.arange(ROWS)


def among_many(planted, measure="number"):
    """Between numbers and labels that all follow eight factors."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2 * WIDTH, 8)) @ rng.normal(size=(8, ROWS))
    values += 2 * rng.normal(size=values.shape)
    rows = {f"n{place}": Cells.of_numbers(each.round(2)) for place, each in enumerate(values[::2])}
    for place, each in enumerate(values[1::2]):
        rows[f"c{place}"] = Cells.of_labels(np.where(each > 0, "up", "down"))
    rows |= planted
    measures = {n: "category" if len(c.labels.categories) else "number" for n, c in rows.items()}
    return rows, measures | {name: measure for name in planted if measures[name] == "number"}


def test_rules_are_found_among_many_columns():
    rng = np.random.default_rng(1)
    net, tax, low = rng.lognormal(3, 0.5, (3, ROWS)).round(2)
    town, age = rng.integers(20, size=ROWS), rng.integers(5, 60, ROWS)
    numbers = {"net": net, "tax": tax, "gross": (net + tax).round(2), "low": low, "age": age}
    numbers["high"] = (low + rng.exponential(5, ROWS)).round(2)
    labels = {
        "town": [f"town {each}" for each in town],
        "shire": [f"shire {each // 4}" for each in town],
        "job": np.where(age < 18, "none", rng.choice(["cook", "nurse", "clerk"], ROWS)),
        "plan": (plan := rng.choice(["free", "basic", "full"], ROWS)),
        "paid": np.where(plan == "free", "never", rng.choice(["card", "cash", "never"], ROWS)),
    }
    planted = {name: Cells.of_numbers(each) for name, each in numbers.items()}
    planted |= {name: Cells.of_labels(each) for name, each in labels.items()}
    rules = find_rules(*among_many(planted), SUBJECTS)
    assert {frozenset(rule.columns) for rule in rules} >= {
        frozenset(each.split())
        for each in ("gross net tax", "low high", "town shire", "age job", "plan paid")
    }
    assert all(set(rule.columns) <= set(planted) for rule in rules)


def test_a_number_follows_its_date_among_many_dates():
    days = np.random.default_rng(1).integers(10_000, 20_000, (30, ROWS))
    dates = {f"d{place}": Cells.of_numbers(each * 86_400) for place, each in enumerate(days)}
    rows, measures = among_many(dates, "time")
    kept = [*dates, *(f"n{place}" for place in range(40))]
    rows = {name: rows[name] for name in kept} | {"stay": Cells.of_numbers(days[8] - days[7])}
    search = ResidualSearch(rows, measures | {"stay": "number"}, ())
    related = [{name, *names(predictor)} for name, predictor in search.best.items()]
    assert related == [{"stay", "d7", "d8"}]


def test_a_column_is_offered_the_one_that_it_often_copies():
    rng = np.random.default_rng(1)
    rows, measures = among_many({"paid": Cells.of_numbers(np.zeros(ROWS))})
    copied = np.where(rng.random(ROWS) < 0.1, rows["n57"].numbers, rng.normal(size=ROWS).round(2))
    alike = Alike(rows | {"paid": Cells.of_numbers(copied)}, measures, list(rows), ())
    assert "n57" in alike.before("paid")
    assert len(alike.before("paid")) <= 8
    assert alike.before("n0") == []


def test_the_report_pairs_some_columns_and_keeps_the_targets():
    rows, measures = among_many({})
    study = Study.of(measures, [rows] * 3, [SUBJECTS] * 3)
    targets = [f"c{place}" for place in range(100)]
    narrow = study.narrowed(targets)
    assert len(narrow.shared) == MOST_JOINT < len(study.shared)
    assert set(targets) <= set(narrow.shared)
    assert narrow.narrowed() is narrow
