"""The schema of a private model gets no noise, so it must owe nothing to any one row."""

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.records import to_json
from synthtab.privacy.table import PrivateTable
from synthtab.privacy.wording import taken_as_public
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from synthtab.schema.storage import Storage

ROWS = 24
DECLARED = {
    "region": {"kind": "category", "categories": ["north", "south", ""]},
    "plan": {"kind": "category"},
    "spend": {"kind": "number", "examples": ["$1,200.50"], "min": 0, "max": 2000},
    "born": {"kind": "date", "examples": ["31/12/99"]},
    "member": {"identifier": False, "examples": ["True", "False"]},
    "account": {"kind": "key", "examples": ["10482"]},
    "note": {"drop": True},
}
TEXT = {
    "region": ["north", "south"],
    "plan": ["free", "paid"],
    "spend": ["$5.25", "$1,100.00"],
    "born": ["25/01/72", "13/03/99"],
    "member": ["True", "False"],
    "account": ["10001", "10002"],
    "note": ["a", "b"],
}
TYPED = TEXT | {
    "spend": [5.25, 1100.0],
    "born": [dt.date(1972, 1, 25), dt.date(1999, 3, 13)],
    "member": [True, False],
    "account": [10001, 10002],
}
DTYPES = {
    "region": "category",
    "plan": "string",
    "spend": "float64",
    "born": "datetime64[s]",
    "member": "boolean",
    "account": "Int64",
    "note": object,
}
NULLS = st.sampled_from([None, np.nan, pd.NA, pd.NaT])
WORDS = st.sampled_from(["", " ", "NA", "Unknown", "01/01/31", "12/31/2020", "1.234,5", "a@b.org"])
TEXTS = NULLS | WORDS | st.text(max_size=8)
OBJECTS = TEXTS | st.sampled_from([7, 0.125, True, Decimal("1.5"), dt.date(1871, 3, 9), b"x"])
TYPED_ROWS = st.fixed_dictionaries(
    {
        "region": st.none() | WORDS,
        "plan": st.none() | WORDS,
        "spend": st.floats(),
        "born": st.none() | st.datetimes().map(lambda time: time.replace(microsecond=0)),
        "member": st.none() | st.booleans(),
        "account": st.none() | st.integers(-(2**63), 2**63 - 1),
        "note": OBJECTS,
    }
)


def public(frame, **columns):
    return PrivateTable(TableProfile(frame, SchemaOptions(Overrides(columns, subject="")))).public


def stored(frame, **columns):
    """The schema, and what the ledger says of it."""
    known = public(frame, **columns)
    schema = known.holding({})
    return json.dumps([to_json(schema), *taken_as_public(schema, known.domains)])


def rows_of(cells):
    return st.fixed_dictionaries(dict.fromkeys(DECLARED, cells))


@pytest.mark.parametrize(
    ("usual", "rows", "dtypes"),
    [
        (TEXT, rows_of(TEXTS), "string"),
        (TEXT, rows_of(OBJECTS), object),
        (TYPED, rows_of(OBJECTS), object),
        (TYPED, TYPED_ROWS, DTYPES),
    ],
    ids=["text", "text as objects", "typed objects", "dtypes"],
)
def test_declared_tables_one_row_apart_have_the_same_schema(usual, rows, dtypes):
    def with_odd(*odd):
        cells = {name: [row[name] for row in odd] + usual[name] * (ROWS // 2) for name in usual}
        return stored(pd.DataFrame(cells, dtype=object).astype(dtypes), **DECLARED)

    without = with_odd()

    @settings(max_examples=8)
    @given(rows)
    def check(odd):
        # The fifth such row makes a value common by the minimum count, which is no protection here.
        assert without == with_odd(odd) == with_odd(*[odd] * 5)

    check()


def test_the_other_ways_to_count_people_do_not_show():
    numbers = np.arange(200)
    frame = pd.DataFrame(
        {"customer_id": 1000 + numbers // 2, "patient_id": 5000 + numbers % 40, "x": numbers % 3}
    )
    survey = TableProfile(frame, SchemaOptions(subject="customer_id"))
    assert survey.schema.person_keys
    assert PrivateTable(survey).public.holding({}).person_keys == ()


@pytest.mark.parametrize(
    ("cell", "dtype"),
    [
        (1.5, "float64"),
        (3, "Int64"),
        (1.5, "Sparse[float64]"),
        (True, "boolean"),
        ("a", "string"),
        (pd.Timestamp("2020-01-01", tz="UTC"), "datetime64[us, UTC]"),
        (pd.Timedelta("1h"), "timedelta64[us]"),
        (pd.Period("2020-01"), "period[M]"),
        (dt.date(2020, 1, 1), pd.ArrowDtype(pa.date32())),
        (Decimal("1.5"), pd.ArrowDtype(pa.decimal128(5, 1))),
        (dt.date(2020, 1, 1), object),
        ("a", object),
    ],
)
def test_the_only_filled_cell_does_not_show_and_a_full_column_keeps_its_type(cell, dtype):
    def frame(filled):
        return pd.DataFrame({"x": pd.Series([cell] * filled + [None] * ROWS, dtype=dtype)})

    declared = {"kind": "category"}
    assert stored(frame(0), x=declared) == stored(frame(1), x=declared)
    (column,) = public(frame(ROWS), x=declared).schema.columns
    assert column.storage.types == Storage.of(frame(ROWS).x).types


@pytest.mark.parametrize(
    ("usual", "odd", "times"),
    [
        (["north", "south"], "Unknown", 5),
        (["north", "south"], "", 5),
        (["north", "south"], np.nan, 5),
        (["12", "34"], pd.NA, 5),
        (["25/11/72", "13/12/99"], "25/11/45", 1),
        (["2020-01-15 10:30+01:00", "2020-07-15 10:30+02:00"], "2020-01-15 10:30+05:00", 1),
    ],
)
def test_an_undeclared_schema_shows_no_blank_century_or_lone_offset(usual, odd, times):
    cells = usual * (ROWS // 2)
    first, second = (pd.DataFrame({"x": c}, dtype=object) for c in (cells, [odd] * times + cells))
    assert stored(first) == stored(second)


@pytest.mark.parametrize(
    ("limits", "years"),
    [
        ({}, [2035, 2004]),
        ({"min": dt.date(1925, 1, 1)}, [1935, 2004]),
        ({"min": "01/01/30", "max": "31/12/05"}, [1935, 2004]),
        ({"max": dt.date(2110, 1, 1)}, [2035, 2104]),
    ],
)
def test_declared_limits_settle_the_century(limits, years):
    frame = pd.DataFrame({"born": ["25/11/35", "13/12/04"] * ROWS})
    seconds = public(frame, born=limits).rows()["born"].numbers[:2]
    assert pd.to_datetime(seconds, unit="s").year.tolist() == years


def test_a_typed_cell_changes_the_reading_of_no_text():
    def labels(last):
        frame = pd.DataFrame({"zip": ["501", "00777"] * ROWS + [last]}, dtype=object)
        return public(frame, zip={"kind": "code", "examples": ["00777"]}).rows()["zip"].labels

    assert list(labels(501)) == [*labels("00777")[:-1], "00501"]
