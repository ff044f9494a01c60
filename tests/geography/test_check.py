"""The report passes fresh points, fails misplaced ones, and maps no cell that few people fill."""

import numpy as np
import pandas as pd
import pytest

from synthtab.evaluation.fidelity.places import compare_points
from synthtab.evaluation.intake import build_study
from synthtab.report import render_html
from synthtab.schema import infer_schema
from tests.evaluation.people import judged, parsed
from tests.geography.towns import SIDE, homes

REAL, FRESH, HOLDOUT = homes(1500), homes(1500, 1), homes(400, 2)
SCHEMA = infer_schema(REAL)


def compared(synthetic, real=REAL, holdout=HOLDOUT, schema=SCHEMA):
    (point,) = compare_points(build_study(*parsed(real, synthetic, holdout, schema), 5, 0)[0])
    return point


def blurred(frame):
    noise = np.random.default_rng(0).normal(0, SIDE / 3, (len(frame), 2))
    return frame.assign(lat=frame.lat + noise[:, 0], lon=frame.lon + noise[:, 1]).round(5)


@pytest.mark.parametrize("holdout", [HOLDOUT, None])
def test_fresh_points_pass_and_blurred_ones_fail(holdout):
    assert {compared(homes(1500, seed), holdout=holdout).status for seed in (3, 4, 5)} == {"pass"}
    point = compared(blurred(FRESH), holdout=holdout)
    assert (point.place, point.misplaced.status) == ("district", "fail")


def test_without_a_place_points_in_empty_country_fail():
    real = pd.concat([homes(500), homes(500, 1, (52.5, 13.4))], ignore_index=True)[["lat", "lon"]]
    crossed = real.assign(lon=np.random.default_rng(0).permutation(real.lon))
    point = compared(crossed, real, None, infer_schema(real))
    assert (point.misplaced, point.status) == (None, "fail")


def test_a_copy_gives_no_hidden_cell_away():
    real = REAL.copy()
    real.loc[:3, ["lat", "lon"]] = 48.1333, 11.5111
    drawn = compared(pd.concat([real] * 3), real).map
    held = (real[["lat", "lon"]] / list(drawn.steps)).apply(np.floor).value_counts()
    assert held.min() < 5
    assert {(cell.north, cell.east) for cell in drawn.cells} == set(held.index[held >= 5])


def test_a_map_across_the_180th_meridian_is_in_one_piece():
    real, fresh = (homes(1500, seed, (-16.8, 179.985)) for seed in (0, 1))
    point = compared(fresh, real, None, infer_schema(real))
    assert point.status == "pass"
    assert np.ptp([cell.east for cell in point.map.cells]) * point.map.steps[1] < 5 * SIDE


def test_the_page_tells_the_fault_and_draws_both_maps():
    evaluation = judged(REAL[:500], blurred(FRESH[:500]), HOLDOUT[:200], SCHEMA)
    assert evaluation.verdict.fidelity == "fail"
    assert any("outside their “district”" in finding.text for finding in evaluation.findings)
    assert render_html(evaluation).count("Map of densities") == 2
