"""Line charts: the detector over growing sets of columns, and the course of training."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from synthtab.evaluation.fidelity.results import CurvePoint
from synthtab.report.canvas import PALETTE, Plot, Span, blank_axes, finish
from synthtab.report.provenance import Provenance
from synthtab.report.ticks import round_ticks


def detection_curve(points: Sequence[CurvePoint]) -> Plot:
    places = range(len(points))
    lows, highs = [point.auc.low for point in points], [point.auc.high for point in points]
    axes, x = blank_axes(), (-0.25, len(points) - 0.75)
    band = [*places, *reversed(places)], [*lows, *reversed(highs)]
    axes.fill(*band, color=PALETTE["synthetic"], alpha=0.14, linewidth=0)
    _guide(axes, x, (0.5, 0.5), "real-dark")
    _line(axes, places, [point.auc.value for point in points], "synthetic", dots=True)
    y = min(0.4, *lows), 1.0
    return finish(axes, x, y, enumerate(str(point.columns) for point in points), round_ticks(y))


def loss_curve(made: Provenance) -> Plot:
    steps, axes = [point.step for point in made.curve], blank_axes()
    training = [point.training_loss for point in made.curve]
    validation = [point.validation_loss for point in made.curve]
    _line(axes, steps, training, "real")
    _line(axes, steps, validation, "ink")
    return _over_steps(axes, made, training + validation)


def memorisation_curve(made: Provenance) -> Plot:
    assert made.memorisation_limit is not None
    steps, axes = [point.step for point in made.curve], blank_axes()
    areas = [point.memorisation for point in made.curve]
    _guide(axes, (0, steps[-1]), (made.memorisation_limit,) * 2, "fail")
    _line(axes, steps, areas, "ink")
    return _over_steps(axes, made, [*areas, 0.5, made.memorisation_limit])


def _over_steps(axes: Axes, made: Provenance, heights: Sequence[float]) -> Plot:
    finite = [height for height in heights if np.isfinite(height)] or [0.0]
    margin = 0.08 * (max(finite) - min(finite)) or 1.0
    x, y = (0, max(1, made.curve[-1].step)), (min(finite) - margin, max(finite) + margin)
    if made.kept_step is not None:
        _guide(axes, (made.kept_step,) * 2, y, "synthetic")
    return finish(axes, x, y, round_ticks(x, whole=True), round_ticks(y))


def _line(
    axes: Axes, x: Sequence[float], y: Sequence[float], colour: str, *, dots: bool = False
) -> None:
    axes.plot(x, y, "-", color=PALETTE[colour], linewidth=2, marker="")
    # A marker would stretch with the chart. The round cap of a very short line does not.
    for left, height in zip(x, y, strict=True) if dots else ():
        dot = [left, left + 1e-3], [height, height]
        axes.plot(*dot, "-", color=PALETTE[colour], linewidth=7, solid_capstyle="round", marker="")


def _guide(axes: Axes, x: Span, y: Span, colour: str) -> None:
    axes.plot(x, y, color=PALETTE[colour], linewidth=1.2, dashes=(4, 3), marker="")
