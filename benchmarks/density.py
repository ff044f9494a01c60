"""Conditions, imputation and outlier scores on the Adult table, beside the usual tools.

python -m benchmarks.density --adult FILE.csv [--seed N]
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score

from benchmarks.common import publish
from synthtab import Synthesizer

# The model draws the columns with the most values last.
CONDITIONS = ("fnlwgt > 850000", "capital_gain > 20000 and age < 30")
SAMPLED, TESTED, HIDDEN_SHARE = 10_000, 3000, 0.2


def conditions(model: Synthesizer, real: pd.DataFrame) -> Iterator[list[str]]:
    def seconds(where: list[str]) -> float:
        started = time.perf_counter()
        model.sample(SAMPLED, where=where)
        return time.perf_counter() - started

    plain = min(seconds([]) for _ in range(3))
    for where in CONDITIONS:
        share, took = len(real.query(where)) / len(real), seconds([where])
        yield [f"`{where}`", f"{share:.2%}", f"{took:.1f}", f"{took / plain:.1f}"]


def one_hot(table: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """Numbers in standard units and a column for each label."""
    parts = {}
    for name, column in like.items():
        if pd.api.types.is_numeric_dtype(column):
            parts[name] = ((table[name] - column.mean()) / column.std()).to_frame()
        else:
            labels = {label: table[name] == label for label in column.dropna().unique()}
            parts[name] = pd.DataFrame(labels).astype(float)
    return pd.concat(parts, axis=1)


def iteratively(holed: pd.DataFrame, real: pd.DataFrame, imputer: IterativeImputer) -> pd.DataFrame:
    """It takes numbers only, so each label is given as its rank by frequency."""
    labels = {
        name: real[name].value_counts().index for name in real.select_dtypes(exclude="number")
    }

    def coded(table: pd.DataFrame) -> pd.DataFrame:
        ranks = {name: pd.Series(range(len(each)), each) for name, each in labels.items()}
        return table.assign(**{name: table[name].map(ranks[name]) for name in labels}).astype(float)

    guesses = pd.DataFrame(
        imputer.fit(coded(real)).transform(coded(holed)), holed.index, list(real)
    )
    for name, each in labels.items():
        guesses[name] = each[guesses[name].round().clip(0, len(each) - 1).astype(int)]
    return guesses


def imputation(
    model: Synthesizer, real: pd.DataFrame, test: pd.DataFrame, seed: int
) -> Iterator[list[str]]:
    holed = test.mask(np.random.default_rng(seed).random(test.shape) < HIDDEN_SHARE)
    hidden, numbers = holed.isna() & test.notna(), real.select_dtypes("number").columns
    labels = real.columns.difference(numbers)
    usual = {**real[labels].mode().iloc[0], **real[numbers].median()}
    trees = HistGradientBoostingRegressor(random_state=seed)
    boosted = IterativeImputer(trees, max_iter=3, random_state=seed)
    methods = {
        "synthtab, `best`": lambda: model.impute(holed, method="best"),
        "synthtab, `draw`": lambda: model.impute(holed),
        "IterativeImputer": lambda: iteratively(holed, real, IterativeImputer(random_state=seed)),
        "IterativeImputer with boosted trees": lambda: iteratively(holed, real, boosted),
        "mode or median": lambda: holed.fillna(usual),
    }
    for name, method in methods.items():
        started = time.perf_counter()
        filled = method()
        took = time.perf_counter() - started
        right = (filled[labels] == test[labels]).values[hidden[labels].values].mean()
        errors = (filled[numbers].astype(float) - test[numbers]) / real[numbers].std()
        errors = errors.values[hidden[numbers].values]
        sizes = np.abs(errors).mean(), np.sqrt(np.square(errors).mean())
        yield [name, f"{right:.1%}", *(f"{size:.2f}" for size in sizes), f"{took:.0f}"]


def outliers(
    model: Synthesizer, real: pd.DataFrame, test: pd.DataFrame, seed: int
) -> Iterator[list[str]]:
    rng = np.random.default_rng(seed)
    donors = test.sample(frac=1, random_state=seed).set_axis(test.index)
    swapped = test.mask(rng.random(test.shape).argsort(1) < 2, donors)
    both, is_swapped = pd.concat([test, swapped]), np.repeat([0, 1], len(test))
    forest = IsolationForest(random_state=seed).fit(one_hot(real, real).fillna(0).values)
    of_forest = forest.score_samples(one_hot(both.reset_index(drop=True), real).fillna(0).values)
    for name, scores in (("synthtab", model.score_samples(both)), ("IsolationForest", of_forest)):
        yield [name, f"{roc_auc_score(is_swapped, -scores):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adult", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table, seed = pd.read_csv(options.adult), options.seed
    real = table.sample(frac=0.8, random_state=seed)
    test = table.drop(real.index).sample(TESTED, random_state=seed)
    model = Synthesizer(seed).fit(real)
    heading = "Condition", "Real rows that meet it", "Seconds", "Times as long as plain rows"
    publish("conditions", heading, conditions(model, real))
    heading = "Imputer", "Labels right", "Mean absolute error", "Root mean square error", "Seconds"
    publish("imputation", heading, imputation(model, real, test, seed))
    publish("outliers", ("Scorer", "AUC"), outliers(model, real, test, seed))


if __name__ == "__main__":
    main()
