import json

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core import records
from synthtab.core.counter_rng import CounterRNG
from synthtab.identifiers import (
    KINDS,
    Identifier,
    IdentifierGenerator,
    IdentifierSearch,
    learn_identifiers,
    overlap,
)
from tests.identifiers.samples import fake, invent, schema_of, visits

ODD = [
    "",
    "Anonymous",
    "0",
    "007",
    "-1",
    "1.0",
    "٣٤٥٦",
    "²",
    "a@b.co",
    "Dr. Ann Lee",
    "李",
    "{last}",
    "^",
]
CELLS = st.one_of(st.sampled_from(ODD), st.text(max_size=12).map(str.strip))
COLUMNS = st.lists(CELLS, min_size=1, max_size=12).map(lambda cells: (cells * 30)[:30])
HEADERS = st.sampled_from(["", "id", "name", "last name", "customer", "phone", "notes", "dob"])


def find(columns, declared):
    texts = {name: pd.Series(cells, dtype=str) for name, cells in columns.items()}
    found = IdentifierSearch(texts, {}, declared=declared, subject=None, min_count=5)
    return texts, learn_identifiers(found)


@given(st.integers(0, 2**64 - 1), st.integers(1, 3000))
def test_a_shuffle_is_a_permutation(key, size):
    assert np.array_equal(np.sort(CounterRNG(key).shuffle(np.arange(size), size)), np.arange(size))


@settings(max_examples=25)
@given(st.dictionaries(HEADERS, COLUMNS, min_size=1, max_size=3))
def test_any_table_is_judged_and_what_is_found_survives_the_model_file(columns):
    identifiers = find(columns, {})[1]
    stored = json.loads(json.dumps(records.to_json(identifiers), allow_nan=False))
    assert records.from_json(dict[str, Identifier], stored) == identifiers


@settings(max_examples=20)
@given(COLUMNS, st.sampled_from(KINDS))
def test_any_column_can_be_declared_any_kind(cells, kind):
    texts, identifiers = find({"a": cells}, {"a": kind})
    out = invent(identifiers, rows=30)
    assert out["a"].notna().sum() == 30
    shares = [each.share for each in overlap(texts, out, identifiers, "en_US")]
    assert len(shares) == (kind != "prose")  # which the report searches for copied phrases instead
    assert all(0 <= share <= 1 for share in shares)


@settings(max_examples=20)
@given(st.text("#?-/X7", max_size=8), st.integers(1, 3000))
def test_unique_codes_stay_unique_and_keep_their_width(template, rows):
    faker = fake()
    codes = dict.fromkeys(faker.bothify(f"??{template}###").upper() for _ in range(60))
    out = invent(find({"a": list(codes)}, {"a": "key"})[1], rows)["a"]
    assert out.is_unique
    assert set(out.str.len()) == {len(template) + 5}


@settings(max_examples=5)
@given(st.lists(st.integers(0, 200), min_size=1, max_size=5), st.integers(0, 2**32))
def test_chunks_do_not_change_the_rows(counts, seed):
    identifiers = schema_of(visits(30, 200)[["code", "name", "phone"]]).identifiers
    generator = IdentifierGenerator(identifiers, sum(counts), np.random.default_rng(seed), "en_US")
    chunks = pd.concat([pd.DataFrame(generator.draw(count)) for count in counts], ignore_index=True)
    assert chunks.equals(invent(identifiers, sum(counts), seed))


def test_a_column_with_an_empty_header_can_lead_another():
    customers = visits(30)
    out = invent(find({"": customers["code"], "name": customers["name"]}, {})[1])
    assert out[""].nunique() < len(out)
    assert (out.groupby("")["name"].nunique() == 1).all()
