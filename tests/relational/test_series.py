"""Finding series, and holding out whole ones."""

import numpy as np
import pandas as pd
import pytest

from synthtab.api import holdout
from synthtab.relational import Arrangement, Level
from synthtab.schema import infer_schema
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.relational.kinds import SALES, WEEKS, dates, panel, shuffled

KEY = ("store", "department")
COUNTRIES = [
    f"{first}{last}" for first in "BCDFG" for last in ("alia", "enia", "oria", "ustan", "y")
]


def keys_of(frame, **options):
    return [level.name for level in infer_schema(frame, **options).hierarchy.levels]


def test_series_have_a_key_that_stays_modelled():
    profile = TableProfile(SALES.assign(area=SALES.store * 150), SchemaOptions())
    assert profile.schema.hierarchy.levels == (
        Level(KEY, ("area",)),
        Level(order="week", unique=("week",)),
    )
    assert profile.schema.subject is None
    assert set(KEY) < set(profile.schema.measures)
    assert profile.subjects.tolist() == np.repeat(range(30), 12).tolist()
    assert len(np.unique(profile.people)) == len(SALES)


@pytest.mark.parametrize(
    ("frame", "arrangement"),
    [
        (SALES, Arrangement(0, "forwards", "store")),
        (SALES.sort_values("week", kind="stable"), Arrangement(1, "forwards", "week")),
        (shuffled(SALES)[40:], Arrangement(1, "mixed", None)),
    ],
)
def test_series_are_found_in_any_order_and_with_gaps(frame, arrangement):
    hierarchy = infer_schema(frame).hierarchy
    assert (hierarchy.levels[0].key, hierarchy.arrangement) == (KEY, arrangement)


def test_a_key_of_three_is_found_among_many_columns():
    frame = panel(region=list("NSEW"), brand=list("abc"), size=["small", "large"], date=WEEKS)
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (len(frame), 30)))
    assert keys_of(noise.add_prefix("x").join(frame)) == ["region × brand × size", "rows"]


def test_a_year_and_a_month_are_one_clock():
    frame = panel(store=range(1, 26), year=[2020, 2021], month=range(1, 13))
    _, year, rows = infer_schema(shuffled(frame)).hierarchy.levels
    assert (year.key, year.order, rows.order) == (("year",), "year", "month")


@pytest.mark.parametrize("stores", [range(1, 26), [f"S{n:02}" for n in range(25)]])
def test_a_single_key_of_numbers_or_codes_is_the_subject(stores):
    schema = infer_schema(panel(store=stores, date=WEEKS))
    assert schema.subject == "store"
    assert "store" in schema.identifiers
    assert schema.hierarchy.levels[1].order == "date"


def test_a_subject_may_have_series_within_it():
    frame = panel(customer_id=range(100, 125), meter=["gas", "power"], date=WEEKS)
    assert keys_of(frame) == ["customer_id", "meter", "rows"]


@pytest.mark.parametrize(
    ("frame", "name"),
    [
        (panel(country=COUNTRIES, year=range(2000, 2010)), "country"),
        (panel(age=range(30), year=range(2000, 2010)), "age"),
        (panel(store=range(1, 6), date=WEEKS), "store"),
        (panel(store=range(1, 4), department=["toys", "food"], date=WEEKS), "store"),
    ],
)
def test_named_or_few_series_stay_independent_rows(frame, name):
    schema = infer_schema(frame)
    assert (schema.subject, schema.hierarchy) == (None, None)
    assert f"--subject {name!r}" in schema.notices[-1]


@pytest.mark.parametrize("days", [5, 40, 400])
def test_rows_that_merely_have_a_date_are_no_series(days):
    rng = np.random.default_rng(0)
    columns = {f"x{size}": rng.integers(0, size, 1200) for size in (2, 3, 7, 25, 60, 300)}
    schema = infer_schema(pd.DataFrame(columns | {"date": dates(rng.integers(0, days, 1200))}))
    assert (schema.hierarchy, schema.notices) == (None, ())


def test_one_series_is_not_cut_up_by_its_calendar():
    frame = panel(date=dates(range(700)))
    day = pd.to_datetime(frame.date).dt
    schema = infer_schema(frame.assign(weekday=day.day_name(), dom=day.day, month=day.month))
    assert (schema.hierarchy, schema.notices) == (None, ())


@pytest.mark.parametrize("flags", [{"independent_rows": True}, {"subject": ""}])
@pytest.mark.parametrize("frame", [SALES, panel(store=range(1, 26), date=WEEKS)])
def test_no_series_are_sought_for_independent_rows(frame, flags):
    schema = infer_schema(frame, **flags)
    assert (schema.subject, schema.hierarchy, schema.notices) == (None, None, ())


@pytest.mark.parametrize("is_private", [False, True])
def test_whole_series_are_held_out(is_private):
    profile, held = holdout.split(SALES, SchemaOptions(), 0.2, seed=0, is_private=is_private)
    assert set(held.groupby(list(KEY)).size()) == {len(WEEKS)}
    assert profile.schema.series_key == KEY


def test_the_key_is_kept_when_the_holdout_leaves_few_series():
    profile, _ = holdout.split(SALES[:240], SchemaOptions(), 0.2, seed=0, is_private=False)
    assert (profile.schema.series_key, profile.subjects.max() + 1) == (KEY, 16)


@pytest.mark.parametrize(("independent_rows", "rows"), [(False, 6000), (True, 5000)])
def test_the_cap_on_held_out_rows_gives_way_to_whole_subjects(independent_rows, rows):
    frame = pd.DataFrame({"user_id": np.repeat(range(3000), 20), "clicks": 1})
    options = SchemaOptions(independent_rows=independent_rows)
    _, held = holdout.split(frame, options, 0.1, seed=0, is_private=False, is_capped=True)
    assert len(held) == rows
