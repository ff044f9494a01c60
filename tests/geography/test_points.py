"""Coordinates are paired by their headers and values, and the column that holds them is found."""

import numpy as np
import pandas as pd
import pytest

from synthtab.geography import Located, Point, find_points
from synthtab.schema import infer_schema
from synthtab.schema.parsed import ParsedTable
from tests.geography.towns import homes
from tests.making import strangers, table

HOMES = homes(300, corner=(37.7, -122.5))


def points_in(**columns):
    frame = pd.DataFrame(columns)
    schema = infer_schema(frame)
    quasi = [column.name for column in schema.columns if column.quasi]
    return find_points(ParsedTable(frame, schema).rows, quasi)


@pytest.mark.parametrize(
    ("north", "east"),
    [
        ("Latitude", "Longitude"),
        ("lat", "long"),
        ("homelat", "homelng"),
        ("flat_lat", "flat_lon"),
        ("Y", "X"),
        ("V2", "V1"),
    ],
)
def test_a_pair_is_found_in_either_order(north, east):
    assert points_in(**{east: HOMES.lon, north: HOMES.lat}) == [(north, east)]


@pytest.mark.parametrize(("one", "other"), [("from_{}", "to_{}"), ("{}1", "{}2")])
def test_each_latitude_takes_its_own_longitude(one, other):
    pairs = [(each.format("lat"), each.format("lon")) for each in (one, other)]
    (a, b), (c, d) = pairs
    assert points_in(**{a: HOMES.lat, c: HOMES.lat, d: HOMES.lon, b: HOMES.lon}) == pairs


def test_other_fine_numbers_are_no_point():
    x, y = np.random.default_rng(0).normal(1, 2, (2, 300)).round(6)
    assert points_in(x=x, y=y, weight=HOMES.lat, height=-HOMES.lon) == []
    assert points_in(gps_speed=HOMES.lat, gps_error=-HOMES.lon) == []


def test_the_finest_place_comes_first_and_other_columns_are_none():
    rows, _ = table(**homes())
    located = Located(Point("lat", "lon"), rows, strangers(rows), np.random.default_rng(0))
    assert located.places(["rooms", "side", "district"], 5) == ["district", "side"]
