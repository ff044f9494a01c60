"""Table 2 and Figure 3: binarised MNIST, one pixel after another."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.bench import Bench, over_rows, seen, timed
from benchmarks.papers.datasets import Split, mnist

SHOWN = 16
PAPER = "78.92"
# Chosen on the validation images. The window reaches three rows up, and two pixels more.
SETTINGS = {
    "architecture": "trade-paper-sinusoidal",
    "layers": 1,
    "heads": 1,
    "window": 86,
    "steps": 3000,
    "batch": 4,
    "rate": 0.02,
    "decay": 0.01,
    "mmd_weight": 0,
}


def run(bench: Bench) -> None:
    split, settings = images(bench), SETTINGS | bench.size({}, {"steps": 20})
    model, seconds = timed(split, **settings)
    ours = over_rows(-model.score_samples(split.test), 1)
    heading = ["Model", "Ours", "Paper", "Steps", "Images seen", "CPU seconds"]
    row = [f"`{settings['architecture']}`", ours, PAPER, *seen(settings), seconds]
    bench.table("table2", heading, [row])
    figure = Figure((9, 0.7), layout="constrained")
    panel = figure.subplots()
    panel.imshow(np.hstack(model.sample(SHOWN).reshape(SHOWN, 28, 28)), cmap="gray_r")
    panel.set(xticks=[], yticks=[])
    bench.figure("digits", figure)


def images(bench: Bench) -> Split:
    train, validation, test = mnist(bench.data)
    return Split(train, validation[: bench.size(200, 4)], test[: bench.size(len(test), 100)])
