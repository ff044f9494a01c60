"""matplotlib draws a chart's marks, and the page sets its words.

So a label is ordinary escaped text in the reader's own fonts, whatever its script, `$x$` is never
taken for mathematics, and the marks stretch to any width while the words keep their size.
"""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

SIDE = 100  # of the drawing, in points
PALETTE = {
    "real": "#b4bdca",
    "real-dark": "#667285",
    "synthetic": "#3a46c9",
    "ink": "#1a2130",
    "fail": "#b93815",
}

Span = tuple[float, float]
Labelled = Iterable[tuple[float, str]]


class Tick(NamedTuple):
    place: float  # from 0 to 1 along the axis
    label: str


@dataclass(frozen=True)
class Plot:
    marks: Markup
    across: tuple[Tick, ...]
    up: tuple[Tick, ...]


def blank_axes() -> Axes:
    figure = Figure(figsize=(SIDE / 72, SIDE / 72), frameon=False)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    return axes


def finish(axes: Axes, x: Span, y: Span, across: Labelled = (), up: Labelled = ()) -> Plot:
    """`axes` may hold lines, patches and meshes. Markers and text would be lost."""
    axes.set(xlim=x, ylim=y)
    for artist in axes.get_children():
        artist.set_clip_on(False)  # a clip path would get a random id
    document = io.StringIO()
    FigureCanvasSVG(cast(Figure, axes.figure)).print_svg(document)
    # Only the paths are kept: the rest would repeat its ids and its style sheet in every chart.
    paths = " ".join("".join(re.findall(r"<path\b[^>]*/>", document.getvalue())).split())
    frame = f'viewBox="0 0 {SIDE} {SIDE}" preserveAspectRatio="none" aria-hidden="true"'
    return Plot(Markup(f"<svg {frame}>{paths}</svg>"), _ticks(across, x), _ticks(up, y))


def _ticks(labelled: Labelled, span: Span) -> tuple[Tick, ...]:
    ticks = (Tick((at - span[0]) / (span[1] - span[0]), label) for at, label in labelled)
    return tuple(tick for tick in ticks if -1e-9 <= tick.place <= 1 + 1e-9)
