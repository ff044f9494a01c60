"""A faulty synthetic table is a finding. Faulty real input is an error."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.errors import SynthtabError
from synthtab.evaluation import STAGES, check_targets
from synthtab.rules import parse_rules
from synthtab.schema import infer_schema
from tests.evaluation.people import column, judged, people, told

pytestmark = pytest.mark.filterwarnings("error")

FAULTS = {
    "absent": ("spend", lambda table: table.drop(columns="spend")),
    "empty": ("age", lambda table: table.assign(age=np.nan)),
    "type": ("age", lambda table: table.assign(age=table.plan)),
    "unknown": ("plan", lambda table: table.assign(plan=table.plan.str.upper())),
    "missing": ("age", lambda table: table.assign(age=table.age.mask(table.index % 2 == 0))),
    "shape": ("income", lambda table: table.assign(income=table.income * 2)),
}


@pytest.mark.parametrize("problem", FAULTS)
def test_a_faulty_column_is_named_with_its_problem(real, fresh, holdout, problem):
    name, damage = FAULTS[problem]
    rules = parse_rules("spend <= income", infer_schema(real).measures)
    result = judged(real, damage(fresh), holdout, rules=rules, targets=[name])
    worst = result.evidence.columns[0]
    assert (worst.name, worst.problem, worst.status) == (name, problem, "fail")
    assert result.verdict.fidelity == "fail"
    assert result.findings[0].columns == (name,)
    assert f"“{name}”" in result.findings[0].text
    assert f"“{name}”" in result.headlines.fidelity


@pytest.mark.parametrize("damage", [lambda t: t[:0], lambda t: t.add_prefix("x"), lambda t: t[[]]])
def test_a_table_with_nothing_to_compare_fails_and_passes_nothing(real, fresh, holdout, damage):
    verdict = judged(real, damage(fresh), holdout).verdict
    assert (verdict.fidelity, verdict.utility, verdict.privacy) == ("fail", "untested", "untested")


def test_order_and_dtypes_do_not_matter_but_the_seed_repeats(real, fresh, holdout):
    as_text = fresh.astype(str).where(fresh.notna(), "")[fresh.columns[::-1]]
    assert judged(real, as_text, holdout, seed=4) == judged(real, fresh, holdout, seed=4)


def test_a_target_with_too_few_values_gets_a_notice(real, fresh):
    tables = (table.assign(spend=table.spend[:10]) for table in (real[:100], fresh[:100]))
    result = judged(*tables, targets=["left", "spend"])
    assert [target.column for target in result.evidence.targets] == ["left"]
    assert "too little to predict “spend”" in result.notices[0]


def test_a_single_column_is_tested_as_far_as_it_can_be(real, fresh, holdout):
    result = judged(*(table[["income"]] for table in (real, fresh, holdout)))
    assert asdict(result.verdict) == {"fidelity": "pass", "utility": "untested", "privacy": "pass"}
    assert column(result, "income").coverage > 0.99


def test_a_table_of_identifiers_is_untested():
    real, made = (pd.DataFrame({"email": [f"{n}{i}@example.com" for i in range(50)]}) for n in "ab")
    result = judged(real, made)
    assert set(asdict(result.verdict).values()) == {"untested"}
    assert "identifier" in told(result, "fidelity")


CELLS = [
    st.floats(),
    st.integers(-2, 2),
    st.sampled_from([None, "", "a", "b", "1", "2020-01-01", "<b>", 1e300, -1e300]),
    st.dates().map(str),
    st.booleans(),
]
POOLS = st.one_of([st.lists(cells, min_size=1, max_size=12) for cells in CELLS])


@settings(max_examples=60)
@given(st.lists(st.tuples(POOLS, POOLS | st.none()), min_size=1, max_size=3), st.data())
def test_any_tables_give_finite_figures(pools, data):
    rng = np.random.default_rng(0)

    def table(columns, sizes):
        rows = data.draw(st.sampled_from(sizes))
        cells = (pd.Series(pool).iloc[rng.integers(len(pool), size=rows)] for pool in columns)
        return pd.DataFrame({f"c{at}": series.to_numpy() for at, series in enumerate(cells)})

    own = [pool for pool, _ in pools]
    made = table([other or pool for pool, other in pools], [40, 1, 90])
    result = judged(table(own, [60, 30]), made, table(own, [20, 0, 2]))
    assert json.loads(json.dumps(asdict(result), allow_nan=False))["verdict"]
    assert all(finding.text and finding.advice for finding in result.findings)


def test_a_holdout_that_lacks_a_column_is_an_error(real, fresh, holdout):
    with pytest.raises(SynthtabError, match="holdout table lacks “age”"):
        judged(real, fresh, holdout.drop(columns="age"))


def test_a_bad_target_is_refused_with_the_way_out(real):
    schema = infer_schema(real.assign(email=[f"p{row}@example.com" for row in real.index]))
    check_targets(schema, ["left", "income"])
    with pytest.raises(SynthtabError, match="The nearest is 'income'"):
        check_targets(schema, ["Incom"])
    with pytest.raises(SynthtabError, match="'email' is an identifier"):
        check_targets(schema, ["email"])
    with pytest.raises(SynthtabError, match="no other column"):
        check_targets(infer_schema(real[["age"]]), ["age"])


def test_progress_hears_of_every_stage():
    stages = []
    judged(people(60, 1), people(60, 2), progress=stages.append)
    assert tuple(stages) == STAGES


def test_importing_loads_no_heavy_library():
    heavy = {"xgboost", "torch", "scipy.stats", "sqlalchemy"}
    script = f"import sys, synthtab.evaluation.queries.run; print({heavy} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.strip() == b"set()"
