import numpy as np
import pandas as pd
import pytest

from synthtab.evaluation.fairness.run import compare_fairness
from synthtab.model.conditions import Conditions
from synthtab.rules.terms import Term
from synthtab.schema.profile import SchemaOptions, TableProfile


def hiring(size, seed, bias):
    rng = np.random.default_rng(seed)
    sex, skill = rng.choice(["f", "m"], size), rng.normal(size=size).round(2)
    is_hired = skill + bias * np.where(sex == "m", 1, -1) + rng.normal(size=size) > 0.5
    return pd.DataFrame({"sex": sex, "skill": skill, "hired": np.where(is_hired, "yes", "no")})


def test_gaps_and_costs_are_measured_and_few_subjects_stay_out_of_sight():
    few = pd.DataFrame({"sex": ["secret"] * 3 + ["x"] * 60, "skill": 0.0, "hired": "no"})
    few.loc[[0, 10], "hired"] = "yes"
    real = TableProfile(pd.concat([hiring(1500, 0, 1), few], ignore_index=True), SchemaOptions())
    plain = real.alike(pd.concat([hiring(1500, 1, 1), few], ignore_index=True)).rows
    asked = Conditions(fair=(Term("hired"), Term("sex")))
    fair, holdout = real.alike(hiring(1500, 2, 0)), real.alike(hiring(600, 3, 1))
    found = compare_fairness(asked.parity(plain), asked.met_by, real, plain, fair, holdout, 0)

    (outcome,) = found.outcomes
    rates = {group.values: group.rate.real for group in outcome.groups}
    assert (outcome.name, found.withheld) == ('hired = "yes"', 1)
    assert rates.keys() == {("f",), ("m",), ("x",)}
    assert rates["x",] is None
    assert rates["m",] == (real.frame.hired[real.frame.sex == "m"] == "yes").mean()
    assert outcome.gap.real == pytest.approx(rates["m",] - 5 / 60)
    assert max(outcome.gap.fair, found.models.fair.gap) < 0.12 < 0.4 < found.models.plain.gap
    assert 0.7 < found.models.fair.auc.value < found.models.plain.auc.value - 0.03


def test_a_withheld_rate_does_not_follow_from_those_of_the_other_outcomes():
    counts = {"f": [40, 40, 2], "m": [30, 30, 30]}
    rows = [(sex, grade) for sex in counts for grade in np.repeat(list("abc"), counts[sex])]
    real = TableProfile(pd.DataFrame(rows, columns=["sex", "grade"]), SchemaOptions())
    asked = Conditions(fair=(Term("grade"), Term("sex")))
    sides = real, real.rows, real, real.alike(None)
    found = compare_fairness(asked.parity(real.rows), asked.met_by, *sides, 0)
    withheld = [g.values for o in found.outcomes for g in o.groups if g.rate.real is None]
    assert (withheld, found.models) == ([("f",)] * 2, None)
