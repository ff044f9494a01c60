"""A simulated table, and generators of it that are good or bad in known ways."""

import numpy as np
import pandas as pd

from synthtab.evaluation import evaluate
from synthtab.schema import infer_schema
from synthtab.schema.parsed import ParsedTable


def people(rows, seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, rows)
    plan = np.array(["basic", "plus", "max"])[np.digitize(age + rng.normal(0, 12, rows), [42, 62])]
    income = np.round(np.exp(9.5 + age / 50 + rng.normal(0, 0.3, rows)), 2)
    spend = np.round(income * rng.uniform(0.01, 0.03, rows), 2)
    risk = (45 - age) / 12 + (plan == "basic") + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "age": age,
            "plan": plan,
            "income": income,
            "spend": np.where(rng.random(rows) < 0.1, np.nan, spend),
            "town": [f"town {number}" for number in rng.geometric(0.25, rows)],
            "left": np.where(risk > 0.5, "yes", "no"),
        }
    )


def shuffled(table, seed=0):
    rng = np.random.default_rng(seed)
    return table.apply(lambda column: rng.permutation(column))


def noised(table, seed=0):
    """Every amount moves by about 1%."""
    rng = np.random.default_rng(seed)
    moved = {name: table[name] * rng.normal(1, 0.01, len(table)) for name in ("income", "spend")}
    return table.assign(**moved).round(2)


def leaking(fresh, real):
    leaked = len(fresh) // 10
    return pd.concat([fresh[leaked:], real[:leaked]], ignore_index=True)


def parsed(real, synthetic, holdout=None, schema=None):
    table = ParsedTable(real, schema or infer_schema(real))
    return table, table.alike(synthetic), table.alike(holdout)


def judged(real, synthetic, holdout=None, schema=None, **options):
    return evaluate(*parsed(real, synthetic, holdout, schema), **options)


def attacks(evaluation):
    return {attack.name: attack.status for attack in evaluation.evidence.privacy.attacks}


def column(evaluation, name):
    return next(result for result in evaluation.evidence.columns if result.name == name)


def told(evaluation, area):
    return " ".join(str(finding) for finding in evaluation.findings if finding.area == area)
