"""What MMD changes on few and on noisy rows, between fits that differ in nothing else."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist, pdist

from benchmarks.papers.bench import Bench, fitted
from benchmarks.papers.datasets import Split, magic
from benchmarks.papers.noise import noisy
from synthtab import Synthesizer

TRAINING = {"300": (300, False), "1,000, noisy": (1000, True)}
SMALL = {"width": 32, "layers": 1, "components": 8, "batch": 64, "steps": 200}
# A weight of 0 would skip MMD's draws, and so shuffle the later batches differently.
NEXT_TO_NONE = 1e-12

Measure = Callable[[Split, int, float], np.ndarray]


def run(bench: Bench) -> None:
    heading = ["Rows", "Fit", "λ", "Log-likelihood", "Change", "Energy distance", "Change"]
    bench.table("mmd", heading, _rows(bench, magic(bench.data)))


def _rows(bench: Bench, whole: Split) -> Iterator[list[str]]:
    for label, (rows, is_noisy) in TRAINING.items():
        splits = [_part(whole, rows, is_noisy, seed) for seed in range(bench.size(8, 2))]
        for name, measure, weights in ("array", _array, (0.1, 1)), ("table", _table, (0.1,)):
            without = _each(measure, splits, 0)
            for weight in weights:
                changes = _each(measure, splits, weight) - without
                levels = [f"{level:.2f}" for level in without.mean(0)]
                likelihood, distance = zip(levels, map(_interval, changes.T), strict=True)
                yield [label, name, f"{weight:g}", *likelihood, *distance]


def _part(whole: Split, rows: int, is_noisy: bool, seed: int) -> Split:
    """Each seed has training rows of its own, and a fifth as many for validation."""
    drawn = np.random.default_rng(seed).permutation(whole.train)[: rows + rows // 5]
    part = Split(*np.split(drawn, [rows]), whole.test)
    return noisy(part, seed) if is_noisy else part


def _each(measure: Measure, splits: list[Split], weight: float) -> np.ndarray:
    return np.array([measure(split, seed, weight) for seed, split in enumerate(splits)])


def _array(split: Split, seed: int, weight: float) -> np.ndarray:
    model = fitted(split, "trade", seed, mmd_weight=weight or NEXT_TO_NONE, **SMALL)
    made = model.sample(len(split.test))
    return np.array([model.score_samples(split.test).mean(), energy_distance(split.test, made)])


def _table(split: Split, seed: int, weight: float) -> np.ndarray:
    """The median row stands for all, since those outside the training range have no likelihood."""
    train, _, test = (pd.DataFrame(rows).rename(columns=str) for rows in split)
    model = Synthesizer(seed=seed, architecture="trade" if weight else "trade-no-mmd").fit(train)
    made = model.sample(len(test)).to_numpy()
    return np.array([np.median(model.score_samples(test)), energy_distance(split.test, made)])


def energy_distance(real: np.ndarray, made: np.ndarray) -> float:
    """In thousandths. It is an MMD, but not with the kernel that training uses."""
    return 1000 * float(2 * cdist(real, made).mean() - pdist(real).mean() - pdist(made).mean())


def _interval(changes: np.ndarray) -> str:
    """The mean, and half the width of Student's 95% interval."""
    return (
        f"{changes.mean():+.3f} ± {stats.t.ppf(0.975, len(changes) - 1) * stats.sem(changes):.3f}"
    )
