import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.cells import DAY
from synthtab.evaluation.fidelity.results import Axis, Bin, Chart
from synthtab.evaluation.naming import slot_name
from synthtab.report import formatting
from synthtab.report.distributions import distribution
from synthtab.report.grids import joint
from synthtab.report.ticks import edge_ticks

YEAR_2021 = 1_609_459_200


def ranges(*edges, steps=None):
    ends = [None, *edges, None]
    widths = steps or [1] * (len(edges) + 1)
    return tuple(
        Bin("range", low=low, high=high, steps=width)
        for low, high, width in zip(ends, ends[1:], widths, strict=False)
    )


def outlines(marks):
    """The (x, y) corners of each path, with y from the top and both from 0 to 100."""
    paths = re.findall(r' d="([^"]*)"', marks)
    return [np.array(re.findall(r"[-\d.]+", path), dtype=float).reshape(-1, 2) for path in paths]


def test_a_histogram_shows_density_and_leaves_spikes_and_blanks_to_bars():
    slots = (Bin("value", low=0.0), *ranges(10, 20, steps=[1, 1, 2]), Bin("other"), Bin("blank"))
    real, synthetic = (0.5, 0.2, 0.1, 0.1, None, 0.1), (0.6, 0.1, 0.1, 0.2, None, 0.0)
    drawn = distribution(Chart((Axis("number", slots),), real, synthetic))

    assert [(bar.name, bar.real, bar.synthetic) for bar in drawn.bars] == [
        ("0", 0.5, 0.6),
        ("blank", 0.1, 0.0),
    ]
    heights = [np.unique(100 - corners[:, 1]) for corners in outlines(drawn.histogram.marks)]
    top = heights[0].max()
    assert heights[0] / top == pytest.approx([0, 0.25, 0.5, 1], abs=1e-4)
    assert heights[1] / top == pytest.approx([0, 0.5], abs=1e-4)
    ticks = {tick.label: tick.place for tick in drawn.histogram.across}
    assert (ticks["10"], ticks["20"]) == (0.25, 0.5)


def test_the_pool_of_other_categories_does_not_set_the_scale():
    slots = (Bin("label", label="a"), Bin("other"), Bin("blank"))
    chart = Chart((Axis("category", slots),), (0.04, 0.96, None), (0.05, 0.95, None))
    assert distribution(chart).longest == 0.05


def test_a_grid_drops_empty_slots_and_leaves_hidden_cells_white():
    axis = Axis("category", (Bin("label", label="a"), Bin("label", label="b"), Bin("blank")))
    shares = (0.7, None, None, 0.1, 0.2, None, None, None, None)
    grids = joint(Chart((axis, axis), shares, shares))
    assert grids.rows == grids.columns == ("a", "b")
    assert re.findall(r"fill: (#\w+)", grids.maps["Real"])[:2] == ["#14213f", "#ffffff"]
    assert joint(Chart((axis, axis), (None,) * 9, (None,) * 9)) is None


@pytest.mark.parametrize(
    ("edges", "measure", "logarithmic", "labels"),
    [
        (range(100, 2100, 100), "number", False, ["500", "1000", "1500", "2000"]),
        (range(1, 4), "number", False, ["1", "2", "3"]),
        ([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100], "number", True, ["0.1", "1", "10", "100"]),
        (
            range(YEAR_2021 + DAY, YEAR_2021 + 3 * DAY, DAY),
            "time",
            False,
            ["2021-01-02", "2021-01-03"],
        ),
    ],
)
def test_ticks_are_round(edges, measure, logarithmic, labels):
    starts = dict(enumerate(edges, start=1))
    ticks = edge_ticks(starts, len(starts) + 1, Axis(measure, (), logarithmic))
    assert [label for _, label in ticks] == labels


@settings(max_examples=60)
@given(
    first=st.integers(-5000, 5000),
    step=st.sampled_from([1, 2, 5]),
    power=st.integers(-30, 30),
    count=st.integers(2, 32),
)
def test_a_ticks_label_is_the_value_at_its_place(first, step, power, count):
    unit = step * 10.0**power
    edges = {place: float(f"{(first + place) * unit:.14g}") for place in range(1, count + 1)}
    ticks = edge_ticks(edges, count + 1, Axis("number", ()))
    assert ticks
    for place, label in ticks:
        for spelled, plain in {"−": "-", ",": "", "k": "e3", "M": "e6", "bn": "e9"}.items():
            label = label.replace(spelled, plain)
        assert float(label) / unit == pytest.approx(first + place, abs=1e-6)


@pytest.mark.parametrize(
    ("slot", "measure", "name"),
    [
        (Bin("value", low=2019.0), "number", "2019"),
        (Bin("value", low=-0.0), "number", "0"),
        (Bin("value", low=99_999.0), "number", "99,999"),
        (Bin("range", low=-2.5e6, high=20_000.0), "number", "−2.5M to 20k"),
        (Bin("range", high=0.5), "number", "under 0.5"),
        (Bin("range"), "number", "numbers"),
        (Bin("value", low=YEAR_2021), "time", "2021-01-01"),
        (Bin("value", low=253_402_214_400), "time", "9999-12-31"),
        (Bin("range", high=YEAR_2021), "time", "before 2021"),
        (Bin("range", low=YEAR_2021 + 5400), "time", "from 2021-01-01 01:30"),
        (Bin("range", low=5400, high=5410.5), "seconds", "1:30 to 1:30:10.5"),
        (Bin("value", low=-7 * DAY), "seconds", "−7 days"),
    ],
)
def test_slot_names(slot, measure, name):
    assert slot_name(slot, measure) == name


@given(st.floats(0, 1))
def test_only_none_reads_as_none_and_only_all_as_all(share):
    written = formatting.percent(share)
    assert (written in ("0%", "0.0%")) == (share == 0)
    assert (written in ("100%", "100.0%")) == (share == 1)
