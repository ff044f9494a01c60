"""A column that no check covers keeps privacy from passing."""

from dataclasses import asdict

import pytest

from synthtab.evaluation.privacy.results import UncheckedColumn
from synthtab.schema import Overrides, infer_schema
from tests.evaluation.people import judged, told

ROWS = 150
REAL = [f"user{row}x@corp.com" for row in range(ROWS)]
INVENTED = [f"a{row}@example.com" for row in range(ROWS)]


@pytest.fixture
def judge(real, fresh, holdout):
    def run(drop=None, **columns):
        own, made, held = (table[["age", "income"]][:ROWS] for table in (real, fresh, holdout))
        own = own.assign(user_id=range(ROWS), email=REAL)
        schema = infer_schema(own, Overrides({drop: {"drop": True}} if drop else {}))
        return judged(own, made.assign(**{"email": INVENTED} | columns), held, schema=schema)

    return run


def test_without_one_privacy_passes(judge):
    result = judge()
    assert (result.verdict.privacy, result.evidence.privacy.unchecked) == ("pass", ())


def test_a_dropped_column_that_is_blank_holds_nothing(judge):
    assert judge("email", email=None).evidence.privacy.unchecked == ()


@pytest.mark.parametrize("cells", [REAL, [REAL[0].upper(), *INVENTED[1:]]])
def test_real_identifiers_in_an_extra_column_fail(judge, cells):
    result = judge(**{REAL[0]: cells})
    assert result.verdict.privacy == "fail"
    assert result.evidence.privacy.unchecked == (UncheckedColumn(4, None, "fail", ("email",)),)
    assert "Real values of “email” appear in column 4" in result.headlines.privacy
    assert "corp.com" not in str(asdict(result))


@pytest.mark.parametrize("cells", [INVENTED, range(ROWS), None])
def test_any_other_extra_column_is_untested(judge, cells):
    result = judge(extra=cells)
    assert result.verdict.privacy == "untested"
    assert "column 4" in result.headlines.privacy
    assert "Remove that column" in told(result, "privacy")


@pytest.mark.parametrize(
    ("drop", "emails", "status"),
    [("email", REAL, "fail"), ("email", INVENTED, "untested"), ("age", INVENTED, "untested")],
)
def test_a_dropped_column_that_is_present_is_named(judge, drop, emails, status):
    result = judge(drop, email=emails)
    assert result.verdict.privacy == status
    assert (result.findings[0].columns, result.findings[0].status) == ((drop,), status)
