import pandas as pd
import pytest

from synthtab.identifiers import overlap
from tests.identifiers.samples import ROWS, drawn, invent, people, schema_of

COLUMNS = ["code", "name", "first", "last", "email", "phone"]


def verdicts(real, synthetic):
    real, synthetic = pd.DataFrame(real, dtype=str), pd.DataFrame(synthetic, dtype=str)
    found = overlap(real, synthetic, schema_of(real).identifiers, "en_US")
    return {result.column: result for result in found}


def test_invented_values_match_only_by_chance():
    real = people(ROWS)[COLUMNS]
    found = verdicts(real, invent(schema_of(real).identifiers, rows=5000))
    assert list(found) == COLUMNS
    assert found["last"].share > 0.05
    assert not any(result.copied for result in found.values())


def test_strangers_with_common_names_are_no_copies():
    found = verdicts(people(ROWS)[["name", "last"]], people(ROWS, seed=2))
    assert found["last"].share > 0.2
    assert not any(result.copied for result in found.values())


def test_copies_are_caught_in_any_case():
    real = people(ROWS)[COLUMNS]
    found = verdicts(real, real.map(str.upper))
    assert [(result.share, result.copied) for result in found.values()] == [(1, True)] * 6


def test_a_counter_matches_in_full_and_is_no_copy():
    counter = {"id": [str(row) for row in range(1, ROWS + 1)]}
    result = verdicts(counter, counter)["id"]
    assert (result.share, result.copied) == (1, False)


@pytest.mark.parametrize(
    ("make", "shared", "copied"),
    [
        (lambda f: f.name(), "Zebedee Quillfeather", True),
        (lambda f: f.name(), "John White", False),
        (lambda f: f.free_email(), "jo@corp.com", True),
        (lambda f: f.free_email(), "jo@example.com", False),
        (lambda f: f.uuid4(), "0b1c5e52-7d1f-4c0a-9e57-3f6a1d2c4b88", True),
        (lambda f: f.numerify("K-%####"), "K-12345", False),
    ],
)
def test_a_single_match_counts_only_if_chance_cannot_explain_it(make, shared, copied):
    real = {"a": [shared, *drawn(make)]}
    synthetic = {"a": [shared, *invent(schema_of(real).identifiers)["a"]]}
    assert verdicts(real, synthetic)["a"].copied is copied


def test_blanks_are_not_matches():
    result = verdicts({"a": ["", *drawn(lambda f: f.uuid4())]}, {"a": ["", "Anonymous"]})["a"]
    assert (result.share, result.copied) == (0, False)
