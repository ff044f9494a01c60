"""Even a network that has learned nothing draws points within their place, and no exact one."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import DatabaseSynthesizer, Synthesizer
from synthtab.codecs import TableCodec
from synthtab.core.cells import take
from synthtab.core.records import from_json, to_json
from synthtab.geography import Located, Point, tiles_of
from synthtab.geography.tiles import GRAIN
from synthtab.model.examples import Examples
from synthtab.sampling.ancestral import sample
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.geography.towns import SIDE, homes, misplaced
from tests.making import codec_of, strangers, table, untrained

HOMES = homes()
BLUR = 0.25  # of points fall over a border by margins, if nothing is learned; by chance, 0.92


def drawn(frame):
    codec = Examples(TableProfile(frame, SchemaOptions()), np.random.default_rng(0)).codec
    network, generator = untrained(codec := from_json(TableCodec, to_json(codec)))
    rows = sample(network, codec, 1500, generator)
    return pd.DataFrame({name: cells.values() for name, cells in rows.items()})


def tiles(frame, subjects=None):
    rows, rng = table(**frame)[0], np.random.default_rng(0)
    subjects = strangers(rows) if subjects is None else subjects
    located = Located(Point("lat", "lon"), rows, subjects, rng)
    return rows, tiles_of(located, "lat", ["district"], (), 5, rng)


@pytest.mark.parametrize("corner", [(48.1, 11.5), (-16.8, 179.985)])
def test_points_keep_to_their_place_also_across_the_180th_meridian(corner):
    made = drawn(homes(corner=corner))
    assert misplaced(made, corner) < BLUR
    assert made.lon.between(-180, 180).all()
    assert ((made.lon - corner[1] + SIDE) % 360 < 6 * SIDE).all()


def test_no_fix_stays_whole_and_nothing_lies_between_it_and_the_town():
    frame = HOMES.copy()
    frame.loc[:99, ["lat", "lon"]], frame.loc[100:199, ["lat", "lon"]] = 0.0, np.nan
    made = drawn(frame).astype({"lat": float, "lon": float})
    assert (made.lat == 0).any()
    assert (made.lat == 0).equals(made.lon == 0)
    assert made.lat.isna().equals(made.lon.isna())
    assert misplaced(made[made.lat > 0]) < BLUR


def test_each_pair_has_its_own_place():
    made = drawn(HOMES.add_prefix("from_").join(homes(seed=1).add_prefix("to_")))
    for end in ("from", "to"):
        assert misplaced(made, lat=f"{end}_lat", lon=f"{end}_lon", place=f"{end}_district") < BLUR


def test_without_a_place_points_keep_to_where_real_ones_are():
    apart = pd.concat([homes(500), homes(500, 1, (52.5, 13.4))], ignore_index=True)
    made = drawn(apart[["lat", "lon"]])
    assert (made.lat > 50).equals(made.lon > 12)
    assert (made.lat.between(48.09, 48.14) | made.lat.between(52.49, 52.54)).all()


def test_an_invented_place_lies_in_the_wider_one():
    frame = HOMES.copy()
    lanes = [f"Lane {number}" for number in np.arange(len(frame)) // 6]
    frame["district"] = frame.district.where((frame.side == "west") | (frame.index % 4 > 0), lanes)
    made = drawn(frame)
    invented = made[~made.district.isin(HOMES.district)]
    assert len(invented)
    assert invented.lon.between(11.518, 11.542).all()


def test_a_stray_stretches_no_place():
    frame = HOMES.copy()
    frame.loc[:2, ["lat", "lon"]] += 0.2
    assert drawn(frame).lat.max() < 48.135


def test_a_point_that_many_share_is_learned_only_as_its_grain():
    stations = HOMES.assign(**HOMES.groupby("district")[["lat", "lon"]].transform("first"))
    rows, measures = table(**stations)
    codec = codec_of(rows, measures, quasi=("lat", "lon"))
    middles = {n: ((stations[n] // GRAIN + 0.5) * GRAIN).round(5) for n in ("lat", "lon")}
    moved = table(**stations.assign(**middles))[0]
    assert torch.equal(*(codec.encode(take(each, slice(200))).cell for each in (rows, moved)))
    both = drawn(stations).merge(stations.drop_duplicates("district"), on="district")
    assert np.hypot(both.lat_x - both.lat_y, both.lon_x - both.lon_y).max() < 4 * GRAIN
    assert ((both.lat_x == both.lat_y) & (both.lon_x == both.lon_y)).mean() < 0.005


def test_a_place_of_few_subjects_has_no_tiles_however_many_rows_they_have():
    subjects = np.where(HOMES.district == "A1", HOMES.index % 4, HOMES.index + 4)
    for each in tiles(HOMES, subjects)[1].values():
        assert set(each.places[0][1]) == set(HOMES.district) - {"A1"}
        assert min(count for line in each.lines for *_, count in line) >= 5


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 6), st.floats(1e-4, 20))
def test_tiles_rise_and_a_residual_is_restored(seed, decimals, spread):
    rng = np.random.default_rng(seed)
    lat, lon = (40 + spread * rng.standard_t(2, (2, 120))).clip(-89, 89).round(decimals)
    rows, found = tiles(
        pd.DataFrame({"lat": lat, "lon": lon, "district": np.where(lat > 40, *"NS")})
    )
    for each in found.values():
        for line in each.lines:
            assert all(start < end for start, end, _ in line)
            assert (np.diff([edge for tile in line for edge in tile[:2]]) >= 0).all()
        lines, shares = each.value(rows), rng.random(120)
        restored = each.residual(each.restore(shares, lines), lines)
        assert np.allclose(restored[~np.isnan(lines)], shares[~np.isnan(lines)], atol=1e-6)


def test_fresh_points_are_no_outliers():
    model = Synthesizer(max_time=0, seed=0).fit(HOMES[:600])
    assert model.score_table(homes(200, 1)).percentile.median() > 20


def visits():
    """Each customer has a home, and calls from near it."""
    rng, people = np.random.default_rng(0), homes(250)
    people.insert(0, "customer_id", [f"C{7919 * number % 99991:05}" for number in people.index])
    calls = people.loc[people.index.repeat(rng.integers(2, 5, 250)), ["customer_id", "district"]]
    spots = HOMES.groupby("district")[["lat", "lon"]]
    near = [spots.get_group(each).to_numpy()[rng.integers(80)] for each in calls.district]
    calls[["call_lat", "call_lon"]] = near
    return people, calls.drop(columns="district").reset_index(drop=True)


def assert_both_are_placed(joined):
    assert misplaced(joined) < BLUR
    assert misplaced(joined, lat="call_lat", lon="call_lon") < BLUR


def test_in_a_history_the_place_may_be_the_subjects():
    people, calls = visits()
    model = Synthesizer(max_time=0, seed=0).fit(calls.merge(people))
    assert_both_are_placed(model.sample(300, seed=0))


def test_in_a_database_the_place_may_be_the_parents():
    people, calls = visits()
    model = DatabaseSynthesizer(max_time=0, seed=0).fit({"customers": people, "calls": calls})
    made = model.sample(seed=0)
    assert_both_are_placed(made["calls"].merge(made["customers"]))
