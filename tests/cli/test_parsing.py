"""The pipeline does no slow work twice."""

import cProfile

from synthtab.schema import Schema
from tests.evaluation.people import people


def test_generate_parses_each_table_once(synthtab):
    table = people(200, 0)[["age", "plan"]]
    table.assign(email=[f"p{row}@corp.com" for row in table.index]).to_csv("t.csv", index=False)
    with cProfile.Profile() as profiler:
        run = synthtab("generate --table t.csv --max-time 0 --seed 0")
    assert run.status == 0
    calls = {entry.code: entry.callcount for entry in profiler.getstats()}
    # The training rows, the holdout and the synthetic rows.
    assert calls[Schema.parse.__code__] == calls[Schema.texts.__code__] == 3
