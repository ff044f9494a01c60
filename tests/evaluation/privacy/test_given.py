"""Given cells count against a copy only where they may be real."""

import numpy as np
import pandas as pd
import pytest

from synthtab.evaluation.privacy.given import search_given
from synthtab.evaluation.verdicts.given import given_findings
from synthtab.identifiers import overlap
from synthtab.schema import infer_schema
from synthtab.schema.parsed import ParsedTable

RNG = np.random.default_rng(0)
REAL = pd.DataFrame(
    {
        "email": [f"person{n}@firm.de" for n in RNG.permutation(200)],
        "plan": RNG.choice(["a", "b"], 200),
        "income": RNG.integers(20_000, 90_000, 200),
    }
)


@pytest.mark.parametrize(
    ("given", "statuses"),
    [
        (REAL[["plan"]], []),
        (REAL[:0], []),
        (REAL[["plan", "income"]].assign(income=range(200)), []),
        (REAL[["plan"]].assign(email="nobody@example.com"), []),
        (REAL[["plan"]].assign(mine=1), ["warn"]),
        (REAL[["income"]], ["warn"]),
        (REAL[["plan", "income"]], ["fail"]),
        (REAL[["email"]], ["fail"]),
    ],
)
def test_what_may_be_real_is_a_finding(given, statuses):
    real = ParsedTable(REAL, schema := infer_schema(REAL))
    overlaps = overlap(real.texts, schema.texts(given), schema.identifiers, schema.locale)
    found = given_findings(search_given(real, given, overlaps, 5))
    assert [finding.status for finding in found] == statuses
