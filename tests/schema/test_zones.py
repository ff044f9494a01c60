"""The zoned timestamps of one table lie on one clock."""

import numpy as np
import pandas as pd
import pytest

from synthtab.core.cells import DAY, Cells
from tests.schema.trips import come_back, infer, render

ROWS = 600
PARIS, NEW_YORK = "Europe/Paris", "America/New_York"
RNG = np.random.default_rng(0)
MIXED = RNG.choice(["+01:00", "-05:00", "+09:00"], (2, ROWS))
CHANGES = pd.to_datetime(["2021-03-28 01:00", "2021-10-31 01:00", "2021-11-07 06:00"], utc=True)
GAPS = RNG.integers(60, 7200, ROWS)
STARTS = pd.Series(CHANGES[0] + pd.to_timedelta(RNG.integers(0, 700 * DAY, ROWS), "s"))
STARTS[:60] = CHANGES.repeat(20) + pd.to_timedelta(RNG.integers(-3600, 3600, 60), "s")
ENDS = STARTS + pd.to_timedelta(GAPS, "s")


def written(instants, zones):
    if isinstance(zones, str):
        zones = [zones] * ROWS
    return [one.tz_convert(zone).isoformat() for one, zone in zip(instants, zones, strict=True)]


def trips(first, second):
    return pd.DataFrame({"start": written(STARTS, first), "end": written(ENDS, second)})


TABLES = {
    "two zones": trips(PARIS, NEW_YORK),
    "one zone": trips(PARIS, PARIS),
    "two offsets": trips("UTC", "+05:30"),
    "offsets by row": trips(MIXED[0], MIXED[0]),
    "offsets by cell": trips(*MIXED),
    "dtypes": pd.DataFrame(
        {"start": STARTS.dt.tz_convert(PARIS), "end": ENDS.dt.tz_convert(NEW_YORK)}
    ),
}


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("name", TABLES)
def test_gaps_between_numbers_are_those_between_instants(name, typed):
    schema = infer(TABLES[name])
    start, end = (cells.numbers for cells in schema.parse(TABLES[name]).values())
    assert (end - start).tolist() == GAPS.tolist()
    drawn = {"start": Cells.of_numbers(start + 1800), "end": Cells.of_numbers(end + 1800)}
    back = render(schema, drawn, ROWS, typed=typed)
    for column, instants in (("start", STARTS), ("end", ENDS)):
        assert (pd.to_datetime(back[column], utc=True) - instants == pd.Timedelta("30min")).all()


@pytest.mark.parametrize("name", ["two zones", "one zone", "two offsets", "dtypes"])
def test_each_column_keeps_its_own_zone(name):
    pd.testing.assert_frame_equal(come_back(TABLES[name]), TABLES[name])


def test_a_far_off_time_comes_back_exactly():
    frame = TABLES["two zones"].copy()
    frame.loc[:9, "end"] = "9999-12-31T23:59:59-05:00"
    pd.testing.assert_frame_equal(come_back(frame), frame)


@pytest.mark.parametrize(("name", "share"), [("offsets by row", 1), ("offsets by cell", 1 / 3)])
def test_offsets_agree_within_a_row_only_if_the_real_ones_did(name, share):
    frame = TABLES[name].copy()
    frame.loc[:49, "start"] = None
    back = come_back(frame)
    assert back["start"].isna().equals(frame["start"].isna())
    start, end = (back[column][50:].str[-6:] for column in back)
    assert (start == end).mean() == pytest.approx(share, abs=0.07 * (share < 1))
    assert end.value_counts(normalize=True).tolist() == pytest.approx([1 / 3] * 3, abs=0.08)


@pytest.mark.parametrize("hours", [[0], range(9, 17), [*[0] * 10, *range(24)]])
def test_a_timetable_in_one_zone_keeps_its_hours_all_year(hours):
    hours = np.resize(hours, ROWS)
    walls = pd.date_range("2021-04-01", periods=ROWS) + pd.to_timedelta(hours, "h")
    local = pd.Series(walls.tz_localize(PARIS, ambiguous=np.ones(ROWS, bool), nonexistent="NaT"))
    frame = pd.DataFrame({"start": local, "end": local + pd.Timedelta("10min")}).dropna()
    schema = infer(frame)
    assert (schema.parse(frame)["start"].numbers % DAY / 3600 == hours[frame.index]).all()
    night = Cells.of_numbers(CHANGES[0].timestamp() + np.arange(0, 4 * 3600, 600))
    assert render(schema, {"start": night, "end": night}, 24)["end"].is_monotonic_increasing
