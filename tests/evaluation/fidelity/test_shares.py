"""A column that came out empty, or all one value, is told and does not pass."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.evaluation import share_warnings
from synthtab.schema import infer_schema, read_overrides
from tests.evaluation.people import column, judged, parsed, told

CODES = pd.Series([f"kind {row // 2}" for row in range(800)])


def warnings(real, made, schema=None):
    return share_warnings(*parsed(real, made, schema=schema)[:2])


@pytest.fixture(scope="module")
def as_labels(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema") / "schema.toml"
    path.write_text("[columns.code]\nidentifier = false\n")
    return read_overrides(path)


@pytest.mark.parametrize(
    ("codes", "written", "status", "words"),
    [
        (CODES, None, "fail", "“code” is blank in 100% of the synthetic rows and 0%"),
        (CODES.mask(CODES.index < 8, "usual"), "usual", "fail", "one value takes 100%"),
        (CODES.mask(CODES.index >= 48), None, "warn", "rows and 94% of the real ones"),
        (CODES.mask(CODES.index >= 64, "usual"), "usual", "warn", "real value takes 92%"),
    ],
)
def test_hiding_rare_labels_does_not_excuse_a_ruined_column(
    real, fresh, as_labels, codes, written, status, words
):
    real, made = real.assign(code=codes), fresh.assign(code=written)
    schema = infer_schema(real, as_labels)
    result = judged(real, made, schema=schema, targets=["left"])
    assert result.verdict.fidelity == column(result, "code").status == status
    (warning,) = warnings(real, made, schema)
    assert words in warning
    assert told(result, "fidelity") == warning


@pytest.mark.parametrize("written", [None, " ", "someone@example.com"])
def test_an_identifier_that_is_emptied_or_constant_fails(real, fresh, written):
    real = real.assign(email=[f"p{row}@mail.test.org" for row in real.index])
    result = judged(real, fresh.assign(email=written), targets=["left"])
    assert result.verdict.fidelity == "fail"
    assert "“email” does not match" in result.headlines.fidelity
    assert "“email”" in told(result, "fidelity")


def test_a_few_hidden_labels_are_no_fault(real, fresh, as_labels):
    real = real.assign(code=CODES.mask(CODES.index >= 8, "usual"))
    assert warnings(real, fresh.assign(code="usual"), infer_schema(real, as_labels)) == []


@settings(max_examples=25, derandomize=True)
@given(st.integers(0, 800), st.floats(0, 1))
def test_fresh_rows_raise_no_warning_however_few(real, fresh, rows, blank):
    rng = np.random.default_rng(rows)
    real, made = (t.assign(plan=t.plan.mask(rng.random(800) < blank)) for t in (real, fresh))
    assert warnings(real, made[:rows]) == []
