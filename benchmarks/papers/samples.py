"""Tables 3 and 4: how samples serve a regression, and whether a classifier can spot them."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.papers.bench import Bench, fitted, over_seeds
from benchmarks.papers.datasets import Split, magic

TREES = {"n_estimators": 100, "max_depth": 4, "learning_rate": 0.1}
PAPER = {"real": ("0.773", ""), "trade": ("0.780", "51 ± 1"), "rnn": ("0.803", "55 ± 4")}


def run(bench: Bench) -> None:
    heading = ["Rows from", "Regression error", "Paper", "Discriminator, %", "Paper"]
    bench.table("table3", heading, _rows(bench, magic(bench.data)))


def _rows(bench: Bench, split: Split) -> Iterator[list[str]]:
    for name, (error, accuracy) in PAPER.items():
        if name == "real":
            made = [split.train]
        else:
            models = (fitted(split, name, s, steps=bench.size(1000, 100)) for s in bench.seeds)
            made = [model.sample(len(split.train)) for model in models]
        errors = [regression_error(rows, split.test) for rows in made]
        accuracies = [100 * discriminated(split.test, rows) for rows in made]
        label = "real" if name == "real" else f"`{name}`"
        yield [label, over_seeds(errors, 3), error, over_seeds(accuracies, 1), accuracy]


def regression_error(train: np.ndarray, test: np.ndarray) -> float:
    """The mean squared error of the last column, predicted from the others."""
    trees = XGBRegressor(**TREES).fit(train[:, :-1], train[:, -1])
    return float(np.square(trees.predict(test[:, :-1]) - test[:, -1]).mean())


def discriminated(real: np.ndarray, made: np.ndarray) -> float:
    """The accuracy of telling them apart, averaged over the first 1, 2, ... columns."""
    rows, labels = np.vstack([real, made[: len(real)]]), np.repeat([0, 1], len(real))
    firsts = (rows[:, : last + 1] for last in range(rows.shape[1]))
    return float(
        np.mean([cross_val_score(XGBClassifier(**TREES), x, labels, cv=3) for x in firsts])
    )
