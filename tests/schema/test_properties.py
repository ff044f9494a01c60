"""Columns that other programs wrote come back unchanged, and no cell breaks the schema."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.cells import Cells
from tests.schema.trips import come_back, infer, render, repeated

FEW = settings(max_examples=30)
EUROPEAN = str.maketrans(",.", ".,")
NUMBER_WRITERS = [
    *(layout.format for layout in ["{:.0f}", "{:.2f}", "{:,.2f}", "{:.1f}%", "{:.3e}", "{}"]),
    lambda number: f"{number:,.2f} €".translate(EUROPEAN),
    lambda number: f"${number:,.2f}" if number >= 0 else f"(${-number:,.2f})",
]
LAYOUTS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%B %d, %Y %I:%M:%S %p"]
LAYOUTS += ["%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%y", "%H:%M:%S"]
PIECES = [*"0129.,-+/: eE$%()#TZ\n\0é", "2020", "-01", "12:30", "inf", "NA", "Jan", " days ", "999"]

amounts = st.floats(1, 1e8).flatmap(lambda size: st.sampled_from([size, -size]))
moments = st.datetimes(dt.datetime(1971, 1, 1), dt.datetime(2040, 1, 1))
junk = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


def some(cells):
    return st.lists(cells, min_size=1, max_size=8)


def modelled(frame, **options):
    return come_back(frame, x={"identifier": False}, **options)


@FEW
@given(some(amounts), st.sampled_from(NUMBER_WRITERS), st.sampled_from(["", "NA", "?"]))
def test_written_numbers_come_back(numbers, write, blank):
    frame = repeated(pd.Series([*map(write, numbers), blank]))
    assert infer(frame, x={"identifier": False}).columns[0].measure != "category"
    pd.testing.assert_frame_equal(modelled(frame), frame)


@FEW
@given(some(moments), st.sampled_from(LAYOUTS))
def test_written_times_come_back(times, layout):
    times = [*times, dt.datetime(2001, 2, 3, 4, 5, 6), dt.datetime(2020, 11, 25, 18)]
    frame = repeated(pd.Series([time.strftime(layout) for time in times]))
    assert infer(frame).columns[0].measure in ("time", "seconds")
    pd.testing.assert_frame_equal(come_back(frame), frame)


@FEW
@given(
    some(st.floats()).map(pd.Series)
    | some(st.floats(width=32)).map(lambda cells: pd.Series(cells, dtype="float32"))
    | some(st.integers(-(2**53), 2**53) | st.none()).map(
        lambda cells: pd.Series(cells, dtype="Int64")
    )
    | some(st.decimals(-(10**9), 10**9, places=3)).map(pd.Series)
    | some(moments).map(lambda cells: pd.Series(cells, dtype="M8[us]"))
    | some(st.timedeltas(dt.timedelta(-9999), dt.timedelta(9999))).map(pd.Series)
)
def test_typed_values_come_back(column):
    frame = repeated(column)
    pd.testing.assert_frame_equal(modelled(frame), frame, check_exact=True)


@settings(max_examples=80)
@given(some(junk | st.text(max_size=5)), st.booleans())
def test_any_text_is_taken_and_no_filled_cell_is_lost(cells, typed):
    frame = repeated(pd.Series(cells))
    schema = infer(frame, x={"identifier": False})
    rows = schema.parse(frame)
    assert len(render(schema, rows, len(frame), typed=typed)) == len(frame)
    again = schema.parse(render(schema, rows, len(frame)))
    assert again["x"].blank.tolist() == rows["x"].blank.tolist()
    np.testing.assert_allclose(again["x"].numbers, rows["x"].numbers, rtol=1e-14)


@pytest.mark.parametrize(
    "cells",
    [
        ["$1,200.50"],
        ["1e+05", "12"],
        ["1.5E-03"],
        ["31/01/20 10:00+01:00"],
        ["09:30"],
        ["26:00:00"],
    ],
)
@settings(max_examples=10)
@given(some(st.floats(allow_infinity=False)))
def test_any_number_that_a_model_draws_is_written_readably(cells, numbers):
    schema = infer(repeated(pd.Series(cells)))
    frame = render(schema, {"x": Cells.of_numbers(numbers)}, len(numbers))
    assert schema.parse(frame)["x"].blank.tolist() == np.isnan(numbers).tolist()
    unread = schema.parse(frame)["x"].labels.notna()
    assert not unread[np.abs(numbers) < 1e12].any()
