"""Setting the holdout aside."""

import cProfile
import pstats
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthtab.api.holdout import split
from synthtab.schema import Overrides, find_subject, infer_schema
from synthtab.schema.profile import SchemaOptions

CUSTOMERS = pd.read_csv(Path(__file__).parents[1] / "examples" / "customers.csv", nrows=60)
VISITS = CUSTOMERS.sample(200, replace=True, random_state=0, ignore_index=True)
VISITS.loc[::7, "customer_id"] = None


def inference_calls(profiler):
    calls = {name: stats[1] for (_, _, name), stats in pstats.Stats(profiler).stats.items()}
    return [calls.get(name, 0) for name in ("find_subject", "infer_schema", "learn_identifiers")]


def test_a_run_infers_the_schema_once(synthtab):
    VISITS[["customer_id", "plan"]].to_csv("visits.csv", index=False)
    with cProfile.Profile(builtins=False) as profiler:
        run = synthtab("generate --table visits.csv --holdout-share 0.2 --no-report --max-time 0")
    assert run.status == 0
    assert inference_calls(profiler) == [1, 1, 1]


def test_no_subject_is_searched_for_when_nothing_is_held_out():
    with cProfile.Profile() as profiler:
        split(VISITS, SchemaOptions(), share=0, seed=0, is_private=False)
    assert inference_calls(profiler) == [0, 1, 1]


@pytest.mark.parametrize(("given", "expected"), [(None, "customer_id"), ("email",) * 2, ("", None)])
def test_the_search_finds_the_subjects_of_the_whole_schema(given, expected):
    key, subjects = find_subject(VISITS, Overrides(), given, min_count=5)
    schema = infer_schema(VISITS, subject=given)
    assert next(iter(key), None) == schema.subject == expected
    assert np.array_equal(subjects, schema.subjects(VISITS))
