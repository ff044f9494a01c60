"""A DataFrame comes back with its dtypes and its column labels."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synthtab.core.cells import Cells
from synthtab.core.errors import SynthtabError
from tests.schema.trips import come_back, infer, render, repeated

MOMENTS = pd.Series(pd.to_datetime(["2020-01-31 10:00:01", "2020-07-01 00:00:00", None]))
SPANS = pd.Series(pd.to_timedelta(["1 days 02:00:00", "-5s", None]))
PRICES = [Decimal("7.50"), Decimal("-1200.05"), None]
DAYS = [dt.date(2020, 1, 31), dt.date(9999, 12, 31), None]
CLOCKS = [dt.time(9, 30), dt.time(23, 59, 59, 250_000), None]


def arrow(cells, kind):
    return pd.Series(cells, dtype=pd.ArrowDtype(kind))


def periods(freq):
    return pd.Series([*pd.period_range("2020", periods=3, freq=freq), None])


COLUMNS = [
    ("integer", pd.Series([-128, 127], dtype="int8")),
    ("integer", pd.Series([2**63 - 1, 2**53 + 1, 5], dtype="int64")),
    ("integer", pd.Series([2**64 - 1, 0], dtype="uint64")),
    ("integer", pd.Series([12, None, 2**62 + 1], dtype="Int64")),
    ("integer", pd.Series([12.0, np.nan, 1e20])),
    ("integer", pd.Series([0, 0, 3], dtype="Sparse[int64]")),
    ("number", pd.Series([0, 0, 2.5], dtype=pd.SparseDtype(float, 0))),
    ("integer", arrow([1, None], pa.int16())),
    ("number", pd.Series([0.1 + 0.2, 1e-300, np.inf, np.nan])),
    ("number", pd.Series([1.234, 5.678])),
    ("number", pd.Series([0.1, 3.4e38, np.nan], dtype="float32")),
    ("number", pd.Series([0.1, 2.5], dtype="float16")),
    ("number", pd.Series([0.1, None], dtype="Float64")),
    ("number", arrow([0.1, None], pa.float32())),
    ("number", pd.Series(PRICES)),
    ("number", arrow(PRICES, pa.decimal128(10, 2))),
    ("number", pd.Series([1, 2, 2.5, 4, 5, "<5", None], dtype=object)),
    ("boolean", pd.Series([True, False])),
    ("boolean", pd.Series([True, True])),
    ("boolean", pd.Series([True, False, None], dtype="boolean")),
    ("boolean", pd.Series([True, False, np.nan], dtype=object)),
    ("boolean", arrow([True, False, None], pa.bool_())),
    ("category", pd.Series(["a", "NA", None], dtype=object)),
    ("category", pd.Series(["a", None], dtype="string[python]")),
    ("category", pd.Series(["a", None], dtype="string[pyarrow]")),
    ("category", arrow(["a", None], pa.large_string())),
    ("category", arrow(["a", "b", None], pa.dictionary(pa.int8(), pa.string()))),
    ("category", arrow([b"\xff", b"a", None], pa.binary())),
    ("category", arrow([[1, 2], [], None], pa.list_(pa.int64()))),
    ("category", pd.Series([[1, 2], {"a": 1}, None])),
    ("category", pd.Series(pd.Categorical(["low", "high", None], ["low", "high"], ordered=True))),
    ("category", pd.Series([3, 1, 2], dtype="category")),
    ("category", pd.cut(pd.Series([1, 7]), [0, 5, 10])),
    ("category", pd.Series([None], dtype=object)),
    ("category", pd.Series([np.nan])),
    ("category", pd.Series([pd.NaT], dtype="M8[ns]")),
    ("category", arrow([None], pa.null())),
    ("date", pd.Series(DAYS)),
    ("date", arrow(DAYS, pa.date32())),
    ("date", pd.Series(["2020-01-31", "9999-12-31"], dtype="M8[s]")),
    ("date", pd.Series(pd.period_range("2020-01", periods=3, freq="M"))),
    ("date", pd.Series(pd.period_range("2020-01-30", periods=3, freq="D"))),
    *(("date", periods(freq)) for freq in ("W", "W-WED", "2W", "Q", "Q-MAR", "Y")),
    ("timestamp", periods("h")),
    ("category", periods("Q").astype("category")),
    *(("timestamp", MOMENTS.dt.as_unit(unit)) for unit in ("s", "ms", "us", "ns")),
    ("timestamp", pd.Series([pd.Timestamp("2020-01-31 10:00"), pd.Timestamp.max], dtype="M8[ns]")),
    ("timestamp", MOMENTS.dt.tz_localize("UTC")),
    ("timestamp", MOMENTS.dt.tz_localize("Europe/Paris")),
    ("timestamp", MOMENTS.dt.tz_localize(dt.timezone(dt.timedelta(hours=5.5)))),
    ("timestamp", MOMENTS.dt.tz_localize("UTC").astype("timestamp[ms, tz=Asia/Tokyo][pyarrow]")),
    ("timestamp", pd.Series([dt.datetime(2020, 1, 31, 10), dt.datetime(2020, 2, 1)], dtype=object)),
    ("time", pd.Series(CLOCKS)),
    ("time", arrow(CLOCKS, pa.time64("us"))),
    ("duration", SPANS.dt.as_unit("ns")),
    ("duration", SPANS.dt.as_unit("s")),
    ("duration", SPANS.astype("duration[ms][pyarrow]")),
    ("duration", pd.Series([dt.timedelta(1, 5), dt.timedelta(0, -1)], dtype=object)),
]


@pytest.mark.parametrize(("kind", "column"), COLUMNS, ids=[str(one.dtype) for _, one in COLUMNS])
def test_a_column_comes_back_in_its_dtype(kind, column):
    frame = repeated(column)
    schema = infer(frame)
    back = render(schema, schema.parse(frame), len(frame))
    assert schema.columns[0].kind == kind
    pd.testing.assert_frame_equal(back, frame, check_exact=True)
    assert list(map(type, back["x"])) == list(map(type, frame["x"]))
    assert render(schema, schema.parse(frame[:0]), 0)["x"].dtype == column.dtype


@pytest.mark.parametrize(
    ("column", "held"),
    [
        (pd.Series([1, 100], dtype="int8"), [-128, 127]),
        (pd.Series([1, 100], dtype="UInt16"), [0, 65535]),
        (arrow(PRICES, pa.decimal128(6, 2)), [Decimal("-9999.99"), Decimal("9999.99")]),
    ],
)
def test_a_value_beyond_its_dtype_stops_at_the_limit(column, held):
    frame = render(infer(repeated(column)), {"x": Cells.of_numbers([-1e6, 1e6])}, 2)
    assert (frame["x"].tolist(), frame["x"].dtype) == (held, column.dtype)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (pd.Index([0, 1, 2]), ["0", "1", "2"]),
        (pd.Index(["a", "a", "a.1"], name="field"), ["a", "a.2", "a.1"]),
        (pd.Index(["", 1, "1"]), ["column 1", "1", "1.1"]),
        (pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]), ["a 1", "a 2", "b 1"]),
    ],
)
def test_column_labels_come_back(labels, names):
    frame = pd.DataFrame(np.tile([[1, 2, 3], [4, 5, 6]], (10, 1)), columns=labels)
    assert list(infer(frame).measures) == names
    pd.testing.assert_frame_equal(come_back(frame), frame)


@pytest.mark.parametrize(
    ("freq", "days", "written"),
    [
        ("W", ["2021-03-04", "2021-03-05"], ["2021-03-01/2021-03-07", "2021-03-08/2021-03-14"]),
        ("Q", ["2021-02-10", "2021-03-20"], ["2021Q1", "2021Q2"]),
    ],
)
def test_a_new_time_becomes_the_period_that_starts_nearest(freq, days, written):
    frame = pd.DataFrame({"x": pd.period_range("2020", periods=500, freq=freq)})
    cells = Cells.of_numbers([pd.Timestamp(day).timestamp() for day in days])
    back = render(infer(frame), {"x": cells}, 2)["x"]
    assert (back.astype(str).tolist(), back.dtype) == (written, frame["x"].dtype)


@pytest.mark.parametrize(
    ("kind", "cells", "view"),
    [
        ("category", ["a", "b", None], pa.string_view()),
        ("number", ["1.50", "2.25", None], pa.string_view()),
        ("category", [b"\xff", b"a", None], pa.binary_view()),
    ],
)
def test_an_arrow_view_comes_back(kind, cells, view):
    frame = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(cells * 20, view))})
    back = come_back(frame)["x"]
    assert infer(frame).columns[0].kind == kind
    assert (pa.array(back.array).to_pylist(), back.dtype) == (cells * 20, frame["x"].dtype)


@pytest.mark.parametrize(
    ("cells", "drawn", "subtype"),
    [
        ([0, 0, 3], Cells.of_numbers([0, 3, np.nan]), float),
        ([False, False, True], Cells.of_labels(["False", "True", None]), object),
    ],
)
def test_a_sparse_column_widens_to_hold_a_blank(cells, drawn, subtype):
    back = render(infer(repeated(pd.Series(pd.arrays.SparseArray(cells)))), {"x": drawn}, 3)["x"]
    assert back.dtype == pd.SparseDtype(subtype, cells[0])
    assert back.tolist()[:2] == cells[1:]
    assert pd.isna(back[2])


def test_the_blanks_of_sparse_integers_stay_blank():
    sparse = pd.arrays.SparseArray([np.nan, 2, 3] * 20).astype(pd.SparseDtype(int, np.nan))
    back = come_back(pd.DataFrame({"x": sparse}))["x"]
    np.testing.assert_array_equal(back, [np.nan, 2, 3] * 20)


def test_the_row_index_is_not_kept():
    frame = repeated(pd.Series([1.5, None])).set_axis(["someone"] * 40)
    pd.testing.assert_frame_equal(come_back(frame), frame.reset_index(drop=True))


def test_an_integer_key_keeps_its_dtype_or_says_that_it_is_too_small():
    frame = pd.DataFrame({"user_id": np.arange(1, 101, dtype="int8")})
    schema = infer(frame)
    assert render(schema, {}, 50)["user_id"].dtype == "int8"
    with pytest.raises(SynthtabError, match="too small a dtype"):
        render(schema, {}, 500)


def test_a_type_that_cannot_be_rebuilt_is_announced():
    (notice,) = infer(repeated(pd.Series([frozenset("a"), frozenset("b")]))).notices
    assert "come back as text" in notice


def test_nested_cells_that_json_cannot_hold_are_announced():
    frame = repeated(arrow([DAYS[:1], []], pa.list_(pa.date32())))
    assert "come back as text" in infer(frame).notices[0]
    assert come_back(frame)["x"][0] == ["2020-01-31"]


@pytest.mark.parametrize("column", [pd.Series([1.5, -2e-9]), arrow(DAYS, pa.date32()), MOMENTS])
def test_an_identifier_that_would_not_fit_its_dtype_is_text(column):
    schema = infer(repeated(column), x={"kind": "key"})
    assert {type(cell) for cell in render(schema, {}, 30)["x"].dropna()} == {str}
    assert "come back as text" in schema.notices[0]
