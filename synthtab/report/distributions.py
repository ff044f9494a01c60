"""One column in both tables: a histogram of its ranges, and a pair of bars for each other slot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.cells import Measure
from synthtab.evaluation.results import Chart
from synthtab.report.canvas import PALETTE, Plot, blank_axes, finish
from synthtab.report.spelling import slot_name, values

FEWEST_RANGES = 3
AXIS_LETTERS = 40  # how many fit under the narrowest histogram


@dataclass(frozen=True)
class Bar:
    name: str
    literal: bool  # a value of the table, as against a word of ours such as "blank"
    real: float | None
    synthetic: float | None


@dataclass(frozen=True)
class Distribution:
    histogram: Plot | None
    bars: tuple[Bar, ...]
    longest: float  # the share that a full bar stands for


def distribution(chart: Chart) -> Distribution:
    """Spikes stay out of the histogram, where they would flatten everything else."""
    (axis,) = chart.axes
    ranges = [index for index, slot in enumerate(axis.slots) if slot.kind == "range"]
    if len(ranges) < FEWEST_RANGES:
        ranges = []
    bars = tuple(
        Bar(slot_name(slot, axis.measure), slot.kind in ("label", "value"), real, synthetic)
        for index, (slot, real, synthetic) in enumerate(
            zip(axis.slots, chart.real, chart.synthetic, strict=True)
        )
        if index not in ranges and (real or synthetic)
    )
    if ranges:
        return Distribution(_histogram(chart, ranges), bars, 1.0)
    longest = max((share or 0 for bar in bars for share in (bar.real, bar.synthetic)), default=1)
    return Distribution(None, bars, longest)


def _histogram(chart: Chart, ranges: Sequence[int]) -> Plot:
    (axis,) = chart.axes
    slots = [axis.slots[index] for index in ranges]
    widths = np.array([slot.steps for slot in slots])
    edges = np.append(0, np.cumsum(widths))
    real, synthetic = (
        np.array([shares[index] or 0 for index in ranges]) / widths
        for shares in (chart.real, chart.synthetic)
    )
    axes = blank_axes()
    axes.stairs(real, edges, fill=True, color=PALETTE["real"], alpha=0.75, linewidth=0)
    axes.stairs(synthetic, edges, color=PALETTE["synthetic"], linewidth=1.8)
    starts = {int(at): s.low for at, s in zip(edges, slots, strict=False) if s.low is not None}
    top = max(real.max(), synthetic.max()) or 1
    return finish(
        axes, (0, edges[-1]), (0, 1.04 * top), _round_ticks(starts, edges[-1], axis.measure)
    )


def _round_ticks(edges: dict[int, float], steps: int, measure: Measure) -> list[tuple[int, str]]:
    """Of the evenly spaced choices of edges whose labels fit, the one that reads most easily."""
    choices = []
    for stride in range(math.ceil(steps / 8), steps + 1):
        for offset in range(stride):
            places = [place for place in range(offset, steps, stride) if place in edges]
            labels = values([edges[place] for place in places], measure)
            if labels and max(map(len, labels)) + 2 <= AXIS_LETTERS * stride / steps:
                choices.append(list(zip(places, labels, strict=True)))
    return min(choices, key=_effort, default=[])


def _effort(ticks: list[tuple[int, str]]) -> tuple[int, int, int, int]:
    digits = ["".join(filter(str.isdigit, label)).strip("0") for _, label in ticks]
    odd = sum(last not in ("", "1", "5") for last in (digit[-1:] for digit in digits))
    return -min(len(ticks), 3), max(map(len, digits)), -len(ticks), odd
