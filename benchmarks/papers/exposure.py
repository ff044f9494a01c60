"""Exposure bias: entropy after the model's own cells, and log-loss after real ones."""

from collections.abc import Iterator

import numpy as np

from benchmarks.papers.bench import Bench, fitted
from benchmarks.papers.datasets import power

SHARES = 0, 0.25
COLUMNS = "active power", "voltage", "sub-meter 1", "sub-meter 2", "sub-meter 3", "time of day"


def run(bench: Bench) -> None:
    heading = ["Column", "Entropy", "Log-loss", "Entropy, scheduled", "Log-loss, scheduled"]
    bench.table("exposure", heading, _rows(bench))


def _rows(bench: Bench) -> Iterator[list[str]]:
    split, steps = power(bench.data).first(bench.size(100_000, 4000)), bench.size(1000, 50)
    models = (fitted(split, "trade", 0, steps=steps, scheduled_sampling=s) for s in SHARES)
    figures = np.vstack([model.exposure_bias(split.test) for model in models]).T
    for name, row in zip([*COLUMNS, "**whole row**"], [*figures, figures.sum(0)], strict=True):
        yield [name, *(f"{figure:.2f}" for figure in row)]
