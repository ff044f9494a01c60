"""Figure 2: densities in the plane, beside their estimates.

Each is constant within the cells of a fine grid on the unit square, so its true value is known.
"""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib import cbook, image
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from benchmarks.papers.bench import Bench, fitted, over_rows
from benchmarks.papers.datasets import split

CELLS = 256
CENTRES = (np.indices((CELLS, CELLS)) + 0.5) / CELLS


def spiral() -> np.ndarray:
    angles = 3 * np.pi * np.sqrt(np.linspace(0, 1, 20_000))
    arm = 0.045 * angles * np.exp(1j * angles)
    points = np.concatenate([arm, -arm])
    counts = np.histogram2d(points.real, points.imag, CELLS, [(-0.5, 0.5)] * 2)[0]
    return gaussian_filter(counts, 0.012 * CELLS)


def checkerboard() -> np.ndarray:
    return np.floor(4 * CENTRES).sum(0) % 2


def dots() -> np.ndarray:
    return np.exp(-np.square((12 * CENTRES % 1 - 0.5) / 0.1).sum(0) / 2)


def picture() -> np.ndarray:
    """The US Navy's portrait of Grace Hopper, which comes with matplotlib."""
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        return image.imread(file).mean(-1)[: 2 * CELLS : 2, : 2 * CELLS : 2]


TOYS: tuple[Callable[[], np.ndarray], ...] = spiral, checkerboard, dots, picture


def draw(density: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    cells = rng.choice(density.size, count, p=density.ravel() / density.sum())
    return (np.column_stack(np.divmod(cells, CELLS)) + rng.random((count, 2))) / CELLS


def true_scores(density: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.log(density[tuple((points * CELLS).astype(int).T)] / density.mean())


def run(bench: Bench) -> None:
    figure = Figure((9, 4.8), layout="constrained")
    heading = ["Density", "True log-likelihood", "Ours", "Gap"]
    bench.table("figure2", heading, _rows(bench, figure))
    bench.figure("densities", figure)


def _rows(bench: Bench, figure: Figure) -> Iterator[list[str]]:
    for toy, panels in zip(TOYS, figure.subplots(2, len(TOYS)).T, strict=True):
        density = toy() / toy().mean()
        points = split(draw(density, bench.size(1_000_000, 30_000), np.random.default_rng(0)))
        steps = bench.size(3000, 150)
        model = fitted(points, "trade", 0, components=48, batch=512, steps=steps, mmd_every=32)
        estimate = np.exp(model.score_samples(CENTRES.reshape(2, -1).T)).reshape(density.shape)
        for panel, shown in zip(panels, (density, estimate), strict=True):
            panel.imshow(shown, cmap="gray", vmin=0, vmax=1.1 * density.max())
            panel.set(xticks=[], yticks=[])
        panels[0].set_title(toy.__name__)
        if toy is TOYS[0]:
            panels[0].set_ylabel("true")
            panels[1].set_ylabel("estimated")
        true, ours = true_scores(density, points.test), model.score_samples(points.test)
        yield [toy.__name__, f"{true.mean():.3f}", f"{ours.mean():.3f}", over_rows(true - ours, 3)]
