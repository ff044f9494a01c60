"""Maps of where each table's points lie. They have no coastlines: the points draw their own."""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from synthtab.evaluation.fidelity.maps import DensityMap
from synthtab.report.canvas import Plot, blank_axes, finish
from synthtab.report.grids import SHADES
from synthtab.report.ticks import round_ticks

LEVELS = 10
ASPECTS = 0.8, 2.2  # of width to height; a map beyond these gets wider margins
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


@dataclass(frozen=True)
class Maps:
    plots: dict[str, Plot]
    aspect: float
    top: float  # the share of points in the darkest cell


def densities(drawn: DensityMap) -> Maps:
    size = np.array(drawn.steps[::-1])
    corners = size * [(cell.east, cell.north) for cell in drawn.cells]
    shares = np.array([(cell.real or 0, cell.synthetic) for cell in drawn.cells]).T
    low, high = corners.min(0) - size, corners.max(0) + 2 * size
    middle, extent = (low + high) / 2, high - low
    natural = extent[0] * max(np.cos(np.radians(middle[1])), 0.1) / extent[1]
    aspect = float(np.clip(natural, *ASPECTS))
    extent *= max(aspect / natural, 1), max(natural / aspect, 1)
    x, y = (
        (float(at - span / 2), float(at + span / 2))
        for at, span in zip(middle, extent, strict=True)
    )
    across = [(at, _degrees((at + 180) % 360 - 180, "WE")) for at, _ in round_ticks(x, 4)]
    up = [(at, _degrees(at, "SN")) for at, _ in round_ticks(y, 4) if abs(at) <= 90]
    colours = LinearSegmentedColormap.from_list("shades", SHADES["amount"])
    # The root keeps small cells visible beside a crowded one.
    levels = np.ceil(LEVELS * np.sqrt(shares / shares.max()))
    plots = {}
    for title, own in zip(("Real", "Synthetic"), levels, strict=True):
        axes = blank_axes()
        for level in np.unique(own[own > 0]):
            squares = Path.make_compound_path_from_polys(
                corners[own == level, None] + SQUARE * size
            )
            axes.add_artist(PathPatch(squares, color=colours(level / LEVELS), linewidth=0.3))
        plots[title] = finish(axes, x, y, across, up)
    return Maps(plots, aspect, float(shares.max()))


def _degrees(at: float, sides: str) -> str:
    return f"{round(abs(at), 6):g}°{sides[at > 0] * (0 < abs(at) < 180)}"
