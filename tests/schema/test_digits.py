"""Dates, times and codes that are written as plain numbers, and the schema file's `format`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.cells import DAY, Cells
from synthtab.core.errors import SynthtabError
from synthtab.schema import Overrides, infer_schema
from synthtab.schema.inference.public import PublicSchema
from synthtab.schema.kinds.layouts import layout_of
from synthtab.schema.overrides import read_overrides
from synthtab.schema.values import RarityThreshold
from tests.schema.files import write_schema
from tests.schema.trips import come_back, infer, render

ROWS = 120
SECONDS = np.random.default_rng(0).uniform(1.2e9, 1.7e9, ROWS).round(3)
MOMENTS = pd.Series(pd.to_datetime((SECONDS * 1000).round(), unit="ms"))
EARLY = MOMENTS.map(lambda moment: moment.replace(day=moment.day % 12 + 1))
HOLDERS = {
    "text": lambda texts: texts,
    "integers": lambda texts: texts.astype("int64"),
    "floats": lambda texts: texts.astype(float),
    "objects": lambda texts: texts.map(int).astype(object),
    "text of integers": lambda texts: texts.astype("int64").astype(str),
    "text of floats": lambda texts: texts.astype(float).astype(str),
}


def spelled(layout, moments=MOMENTS, name="x"):
    return moments.dt.strftime(layout).to_frame(name)


def only(frame, **settings):
    (column,) = infer(frame, **settings).columns
    return column


def check_moments(frame, layout, **settings):
    """It is read as strptime reads it, and comes back as it was."""
    schema = infer(frame, **settings)
    (cells,) = (rows := schema.parse(frame)).values()
    wanted = pd.to_datetime(MOMENTS.dt.strftime(layout), format=layout)
    assert cells.numbers == pytest.approx((wanted - pd.Timestamp(0)).dt.total_seconds(), abs=1e-4)
    pd.testing.assert_frame_equal(render(schema, rows, ROWS), frame, check_column_type=False)
    assert not schema.notices


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("layout", ["%d%m%Y", "%m%d%Y%H%M%S"])
def test_dates_in_digits_are_found_though_they_lost_a_zero(layout, holder):
    check_moments(spelled(layout, name="visit").apply(HOLDERS[holder]), layout)


@pytest.mark.parametrize(
    "layout",
    [
        *("%m%d%Y", "%Y%d%m", "%Y-%d-%m", "%Y/%d/%m %H:%M", "%d%m%Y %H:%M:%S"),
        *("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S%f"),
    ],
)
def test_layouts_that_the_values_settle_are_found(layout):
    check_moments(spelled(layout), layout)


def test_milliseconds_in_a_long_integer_are_kept():
    frame = spelled("%Y%m%d%H%M%S%f").map(lambda text: int(text[:-3]))
    check_moments(frame, "%Y%m%d%H%M%S%f")


@pytest.mark.parametrize("layout", ["%Y%m", "%d%m%y", "%y%m%d"])
def test_six_digits_are_a_date_only_under_a_dates_header(layout):
    frame = spelled(layout, MOMENTS[MOMENTS > "2016"], "sale_date").astype("int64")
    assert only(frame).format.settings == {"format": layout}
    assert only(frame.set_axis(["x"], axis=1)).kind == "integer"


@pytest.mark.parametrize(
    ("layout", "rival"), [("%m%d%Y", "%d%m%Y"), ("%Y-%m-%d", "%Y-%d-%m"), ("%Y%m%d", "%Y%d%m")]
)
def test_an_order_that_the_values_leave_open_gets_a_notice(layout, rival):
    frame = spelled(rival, EARLY)
    (notice,) = infer(frame).notices
    assert only(frame).format.settings == {"format": layout}
    assert f'set format = "{rival}"' in notice
    for schema in infer(frame, x={"format": rival}), infer(frame.join(spelled(rival, name="y"))):
        assert not schema.notices
        days = schema.parse(frame)["x"].numbers // DAY
        assert (pd.to_datetime(days, unit="D") == EARLY.dt.floor("D")).all()


def test_a_year_first_in_two_digits_is_not_taken_silently_for_a_day():
    (notice,) = infer(spelled("%y-%m-%d", MOMENTS[MOMENTS > "2016"])).notices
    assert "could be YY-MM-DD or DD-MM-YY" in notice


@pytest.mark.parametrize("layout", ["%Y-%m-01", "%Y%m01", "%Y-%m-%d", "%d/%m/%y"])
def test_usual_dates_raise_no_doubt(layout):
    assert not infer(spelled(layout, MOMENTS[MOMENTS > "2016"])).notices


@pytest.mark.parametrize(
    ("declared", "layout"),
    [
        ("DDMMYY", "%d%m%y"),
        ("yyyy-MM-dd HH:mm:ss", "%Y-%m-%d %H:%M:%S"),
        ("%a %b %d %T %Y", "%a %b %d %H:%M:%S %Y"),
        ("%I.%M %p (%d %B %Y)", "%I.%M %p (%d %B %Y)"),
        ("lot+%Y_%d_%m", "lot+%Y_%d_%m"),
    ],
)
def test_a_format_makes_a_date_of_any_column(declared, layout):
    check_moments(spelled(layout, name="id"), layout, id={"format": declared})


@pytest.mark.parametrize("declared", ["%d%m", "%Y%m%d%j", "%Y%m%m", "%Y%m%d%", "", 8, "#,##0.00"])
def test_a_format_that_spells_no_date_is_refused(declared):
    with pytest.raises(SynthtabError, match="must spell a date or a time of day"):
        Overrides({"x": {"format": declared}})


@pytest.mark.parametrize(
    ("layout", "declared"), [("%d%m%Y", "%m%d%Y"), ("%Y-%m-%d", "%Y-%d-%m"), ("%Y%m%d", "%H%M")]
)
def test_a_format_that_the_cells_contradict_is_refused(layout, declared):
    with pytest.raises(SynthtabError, match="sets format for column 'x'"):
        infer(spelled(layout), x={"format": declared})


def test_a_format_gives_way_to_another_kind_and_to_a_dtype_of_dates():
    frame, declared = spelled("%d%m%Y").astype("int64"), {"format": "%d%m%Y"}
    assert only(frame, x=declared | {"kind": "integer"}).kind == "integer"
    assert come_back(MOMENTS.to_frame("x"), x=declared)["x"].equals(MOMENTS)


@pytest.mark.parametrize("holder", HOLDERS)
def test_times_of_day_in_digits_are_found_and_stay_on_the_clock(holder):
    texts = spelled("%H%M")
    texts.loc[:1, "x"] = ["2400", "0005"]
    frame = texts.apply(HOLDERS[holder])
    schema = infer(frame)
    assert schema.parse(frame)["x"].numbers[:2].tolist() == [DAY, 300]
    pd.testing.assert_frame_equal(come_back(frame), frame, check_column_type=False)
    drawn = render(schema, {"x": Cells.of_numbers(np.linspace(-99, DAY + 99, 999))}, 999)["x"]
    assert (drawn.astype(float) % 100).max() == 59
    assert drawn.astype(float).between(0, 2400).all()


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("x", [100 * floor + room for floor in range(1, 12) for room in range(1, 31)]),
        ("x", range(0, 2400, 50)),
        ("start", [*range(1950, 1960), *range(2000, 2025)]),
        ("response_time", range(100, 2000, 13)),
        ("x", range(10012000, 10012100, 2)),
        ("units per store", range(1, 29)),
        ("area", range(1, 29)),
        ("month_code", range(1, 13)),
    ],
)
def test_other_numbers_are_no_times_dates_or_codes(name, numbers):
    assert only(pd.DataFrame({name: [*numbers] * 5})).kind in ("integer", "key")


@pytest.mark.parametrize("holder", ["integers", "floats", "text of integers", "text of floats"])
@pytest.mark.parametrize("name", ["City_Code_Patient", "admission_type_id"])
def test_numbers_under_a_codes_header_are_labels_and_none_is_invented(name, holder):
    codes = pd.DataFrame({name: [*range(1, 9)] * 9 + [28]})
    frame = codes.astype(str).apply(HOLDERS[holder])
    schema = infer(frame)
    assert (schema.columns[0].kind, schema.open_columns) == ("code", [])
    pd.testing.assert_frame_equal(come_back(frame), frame, check_column_type=False)
    assert come_back(frame, typed=True)[name].tolist() == codes[name].tolist()
    assert schema.parse(codes)[name].labels.equals(schema.parse(frame)[name].labels)


def test_the_written_schema_file_has_the_formats_and_changes_nothing(tmp_path):
    layouts = {"a": "%d%m%Y", "b": "%H%M", "c": "%Y-%d-%m", "d": "%Y%m%d%H%M%S%f"}
    frame = pd.concat([spelled(layout, name=name) for name, layout in layouts.items()], axis=1)
    write_schema(schema := infer(frame), tmp_path / "schema.toml")
    overrides = read_overrides(tmp_path / "schema.toml")
    assert {name: each["format"] for name, each in overrides.columns.items()} == layouts
    assert infer_schema(frame, overrides) == schema


@pytest.mark.parametrize("declared", [{}, {"format": "DDMMYYYY", "examples": [31012020]}])
def test_a_private_fit_keeps_the_layout(declared):
    frame, overrides = spelled("%d%m%Y").astype("int64"), Overrides({"x": declared})
    rarity = RarityThreshold(np.arange(ROWS), 5)
    public = PublicSchema(frame, infer_schema(frame, overrides), overrides, rarity)
    assert render(public.schema, public.rows(), ROWS)["x"].equals(frame["x"])


@settings(max_examples=15)
@given(st.permutations(["%Y", "%m", "%d", "%H%M"]), st.sampled_from(["", "-", " ", "|"]))
def test_any_order_of_fields_can_be_declared(fields, mark):
    layout = mark.join(fields)
    assert layout_of(layout) == layout
    check_moments(spelled(layout), layout, x={"format": layout})
