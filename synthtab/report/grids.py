"""Heat maps: how strongly columns go together, and where the rows of two columns fall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib.colors import LinearSegmentedColormap

from synthtab.core.cells import Floats
from synthtab.evaluation.fidelity.results import Chart, Pairs
from synthtab.evaluation.naming import slot_name
from synthtab.report.canvas import blank_axes, finish

MOST_COLUMNS = 24
SHADES = {
    "amount": ("#f1f3f8", "#8fa9cf", "#3c5a94", "#14213f"),
    "gap": ("#f8f4f0", "#f0b069", "#c8501e", "#6d1c0b"),
}


@dataclass(frozen=True)
class Grids:
    """Heat maps with the same rows and columns, by title."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    maps: dict[str, Markup]


def associations(pairs: Pairs) -> Grids:
    """A wide table shows the columns with the largest gaps, so that names stay readable."""
    largest = np.argsort(-np.max(pairs.gap, axis=1), kind="stable")
    shown = np.sort(largest[:MOST_COLUMNS])
    real, synthetic, gap = (
        np.where(np.eye(len(shown)), np.nan, np.array(matrix)[np.ix_(shown, shown)])
        for matrix in (pairs.real, pairs.synthetic, pairs.gap)
    )
    names = tuple(pairs.columns[index] for index in shown)
    maps = {"Real": _heat(real), "Synthetic": _heat(synthetic), "Gap": _heat(gap, SHADES["gap"])}
    return Grids(names, names, maps)


def joint(chart: Chart) -> Grids | None:
    """None where too few people fill any cell to show it."""
    shape = [len(axis.slots) for axis in chart.axes]
    shares = np.array([chart.real, chart.synthetic], dtype=float).reshape(2, *shape)
    held = (shares[0] > 0) | (shares[1] > 0)
    if not held.any():
        return None
    used = np.flatnonzero(held.any(axis=1)), np.flatnonzero(held.any(axis=0))
    rows, columns = (
        tuple(slot_name(axis.slots[index], axis.measure, whole=axis.whole) for index in indices)
        for axis, indices in zip(chart.axes, used, strict=True)
    )
    # The root keeps small cells visible beside a crowded one.
    real, synthetic = (side[np.ix_(*used)] for side in np.sqrt(shares / np.nanmax(shares)))
    return Grids(rows, columns, {"Real": _heat(real), "Synthetic": _heat(synthetic)})


def _heat(cells: Floats, shades: Sequence[str] = SHADES["amount"]) -> Markup:
    axes = blank_axes()
    colours = LinearSegmentedColormap.from_list("shades", shades).with_extremes(bad="white")
    axes.pcolormesh(
        cells, cmap=colours, vmin=0, vmax=1, shading="flat", edgecolors="white", linewidth=1
    )
    return finish(axes, (0, cells.shape[1]), (cells.shape[0], 0)).marks
