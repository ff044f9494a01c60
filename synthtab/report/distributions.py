"""One column in both tables: a histogram of its ranges, and a pair of bars for each other slot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.evaluation.fidelity.results import Bin, Chart
from synthtab.evaluation.naming import slot_name
from synthtab.report.canvas import PALETTE, Plot, blank_axes, finish
from synthtab.report.ticks import edge_ticks, share_ticks

FEWEST_RANGES = 3


@dataclass(frozen=True)
class Bar:
    slot: Bin
    name: str
    real: float | None
    synthetic: float | None


@dataclass(frozen=True)
class Distribution:
    histogram: Plot | None
    bars: tuple[Bar, ...]
    longest: float  # the share that a full bar stands for


def distribution(chart: Chart) -> Distribution:
    """Point masses and far tails stay out of the histogram, which has no true place for them."""
    (axis,) = chart.axes
    ranges = [index for index, slot in enumerate(axis.slots) if slot.kind == "range" and slot.steps]
    if len(ranges) < FEWEST_RANGES:
        ranges = []
    bars = tuple(
        Bar(slot, slot_name(slot, axis.measure, whole=axis.whole), real, synthetic)
        for slot, real, synthetic in zip(axis.slots, chart.real, chart.synthetic, strict=True)
        if not (ranges and slot.kind == "range" and slot.steps) and (real or synthetic)
    )
    if ranges:
        return Distribution(_histogram(chart, ranges), bars, 1.0)
    # The pool of all other categories may run off the scale, or it would dwarf the named ones.
    named = [bar for bar in bars if bar.slot.kind != "other"]
    longest = max((share or 0 for bar in named for share in (bar.real, bar.synthetic)), default=1)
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
    ticks, top = edge_ticks(starts, int(edges[-1]), axis), 1.04 * max(*real, *synthetic) or 1
    return finish(axes, (0, edges[-1]), (0, top), ticks, share_ticks(top))
