"""What one real person alone holds does not pass, and is never shown."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker

from synthtab.evaluation.intake import build_study
from synthtab.evaluation.privacy.personal import find_personal_values
from synthtab.report import render_html
from synthtab.rules import parse_rules
from synthtab.schema import infer_schema
from tests.evaluation.people import judged, parsed, people, told

SECRETS = {"region": "CANARY", "spend": 54321.98}


def visits(patients, seed, rows=600):
    """The first patient has a third of the rows. An age and a town go with the patient."""
    rng = np.random.default_rng([seed, patients])
    who = np.where(np.arange(rows) % 3 == 0, 0, rng.integers(1, patients, rows))
    return pd.DataFrame(
        {
            "patient_id": [f"P{seed:02}{7919 * number % 99991:05}" for number in who],
            "age": rng.integers(18, 80, patients)[who],
            "town": np.char.add("town ", rng.integers(0, 60, patients).astype(str))[who],
            "region": rng.choice(["north", "south", "east"], rows),
            "spend": rng.lognormal(5, 0.6, rows).round(2),
        }
    )


def marked(table, every=3, **secrets):
    chosen = table.index % every == 0
    return table.assign(**{n: table[n].mask(chosen, v) for n, v in (secrets or SECRETS).items()})


def found(real, made, holdout=None, schema=None):
    schema = schema or infer_schema(real)
    study, _ = build_study(*parsed(real, made, holdout, schema), 5, 0)
    keys = [(schema.subject,) if schema.subject else (), *schema.person_keys]
    return {one.column: one.status for one in find_personal_values(study, keys)}


@pytest.mark.parametrize("patients", [3, 8, 16, 60])
@pytest.mark.parametrize("every", [3, 600])
def test_one_patients_label_and_amount_fail_however_seldom_they_come_out(patients, every):
    real, made = marked(visits(patients, 1)), marked(visits(patients, 2), every)
    schema = infer_schema(real)
    for table in (made, made.drop(columns="patient_id")):
        assert found(real, table, schema=schema) == dict.fromkeys(SECRETS, "fail")


@pytest.mark.parametrize("patients", [3, 16])
def test_the_report_names_the_columns_and_never_the_values(patients):
    real, made = marked(visits(patients, 1, 700)), marked(visits(patients, 2), 4)
    schema = infer_schema(real[:600])
    rules = parse_rules("if region = CANARY then spend = 54321.98", schema.measures)
    result = judged(real[:600], made, real[600:], schema=schema, rules=rules, targets=["spend"])
    assert result.verdict.privacy == "fail"
    assert all(f"“{name}”" in told(result, "privacy") for name in (*SECRETS, "patient_id"))
    shown = repr(result) + render_html(result, None, title="visits")
    assert not any(secret in shown for secret in ("CANARY", "54321", "54,321"))


def test_only_another_person_in_the_holdout_explains_a_value():
    real, made = marked(visits(8, 1)), marked(visits(8, 2))
    assert found(real, made, marked(visits(8, 3))) == {}
    for holdout in (real[:60], real[:60].drop(columns="patient_id")):
        assert found(real[60:], made, holdout).keys() == SECRETS.keys()


def test_a_person_is_found_under_a_second_key():
    def billed(table, seed):
        return table.assign(customer_id=[f"C{seed}{row // 2 * 37:05}" for row in table.index])

    real, made = billed(marked(visits(40, 1)), 1), billed(marked(visits(40, 2), 4), 2)
    assert found(real, made).keys() == SECRETS.keys()


@pytest.mark.parametrize("rows", [6, 30])
def test_a_person_spread_over_two_names_is_found_in_a_crowd(rows):
    def named(seed):
        faker, table = Faker(), visits(40, seed, 2000)[["region", "spend"]].round()
        faker.seed_instance(seed)
        names = [(faker.first_name(), faker.last_name()) for _ in table.index]
        table[["first_name", "last_name"]] = [names[0]] * rows + names[rows:]
        table["customer_id"] = [f"C{seed}{row * 37:05}" for row in table.index]
        table.loc[: rows - 1, list(SECRETS)] = list(SECRETS.values())
        return table

    assert found(named(1), named(2)).keys() == SECRETS.keys()


@pytest.mark.parametrize("patients", [4, 8, 30])
def test_everybodys_own_values_fail_when_dealt_to_other_rows(patients):
    real = visits(patients, 1)
    made = visits(patients, 2).assign(age=np.random.default_rng(0).permutation(real.age))
    assert found(real, made) == {"age": "fail"}


def test_labels_of_single_rows_fail_beyond_chance(real, fresh):
    real = real.assign(plan=real.plan.mask(real.index < 60, "plan " + real.index.astype(str)))
    assert found(real, fresh.assign(plan=real.plan[::-1].to_numpy())) == {"plan": "fail"}


@pytest.mark.parametrize("patients", [8, 16, 60])
def test_fresh_patients_pass_on_19_seeds_of_20(patients):
    schema = infer_schema(visits(patients, 0))
    pairs = ((visits(patients, seed), visits(patients, seed + 20)) for seed in range(20))
    results = [found(real, made, schema=schema) for real, made in pairs]
    assert results.count({}) >= 19


def test_fresh_rows_pass_though_they_meet_rare_towns():
    schema = infer_schema(people(300, 0))
    pairs = ((people(300, seed), people(3000, seed + 10)) for seed in range(10))
    assert not any(found(real, made, schema=schema) for real, made in pairs)
