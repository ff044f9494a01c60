"""Table 2 and Figure 3: binarised MNIST, one pixel after another."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.bench import Bench, fitted, over_rows
from benchmarks.papers.datasets import Split, mnist

SHOWN = 16
PAPER = {"trade": "78.92"}
# A step of the transformer costs far more than the others', so it gets fewer and smaller ones.
SETTINGS = {
    "trade": {"width": 32, "batch": 16, "steps": 1200, "rate": 0.02, "mmd_every": 100},
    "made": {"width": 2, "layers": 1, "batch": 128, "steps": 3000, "rate": 0.2},
    "nade": {"width": 128, "batch": 32, "steps": 3000, "rate": 0.3},
    "fvsbn": {"width": 2, "batch": 128, "steps": 3000, "rate": 0.2},
}


def run(bench: Bench) -> None:
    train, validation, test = mnist(bench.data)
    split = Split(train, validation[: bench.size(200, 4)], test[: bench.size(len(test), 100)])
    figure = Figure((9, 2.6), layout="constrained")
    heading = ["Model", "Ours", "Paper", "Images seen"]
    bench.table("table2", heading, _rows(bench, split, figure))
    bench.figure("digits", figure)


def _rows(bench: Bench, split: Split, figure: Figure) -> Iterator[list[str]]:
    for name, panel in zip(SETTINGS, figure.subplots(len(SETTINGS)), strict=True):
        settings = SETTINGS[name] | bench.size({}, {"steps": 20})
        model = fitted(split, name, 0, **settings)
        panel.imshow(np.hstack(model.sample(SHOWN).reshape(SHOWN, 28, 28)), cmap="gray_r")
        panel.set(xticks=[], yticks=[], ylabel=name)
        ours, seen = over_rows(-model.score_samples(split.test), 1), settings["steps"]
        yield [f"`{name}`", ours, PAPER.get(name, ""), f"{seen * settings['batch']:,}"]
