"""Boosted trees, set up once for the detectors and for train-on-synthetic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthtab.cells import Floats, Ints
from synthtab.evaluation.features import Feature

ROUNDS = 60


class Learner:
    """Fits on some rows of a feature table and predicts others."""

    def __init__(self, features: Sequence[Feature]) -> None:
        table = np.column_stack([feature.values for feature in features])
        self._table = np.clip(table, -1e30, 1e30).astype(np.float32)
        self._types = ["c" if feature.categorical else "q" for feature in features]

    def predict(
        self, train: Ints, truth: Floats, test: Ints, classes: int, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Predictions for `test`, and each feature's gain. No `classes` means regression."""
        import xgboost

        gains = np.zeros(len(self._types))
        if not len(train) or not len(test):
            return np.zeros((len(test), classes) if classes > 2 else len(test)), gains
        kinds: dict[str, Any] = {"feature_types": self._types, "enable_categorical": True}
        rows = xgboost.DMatrix(self._table[train], truth, weight=weights, **kinds)
        booster = xgboost.train(_settings(len(train), classes), rows, ROUNDS)
        for feature, gain in booster.get_score(importance_type="total_gain").items():
            gains[int(feature[1:])] = gain
        return booster.predict(xgboost.DMatrix(self._table[test], **kinds)).astype(float), gains


def _settings(rows: int, classes: int) -> dict[str, Any]:
    small = rows < 1000
    settings = {
        "max_depth": 3 if small else 6,
        "learning_rate": 0.12 if small else 0.15,
        "min_child_weight": 1 if classes else 5,
        "max_bin": 128,
        "verbosity": 0,
    }
    if classes > 2:
        return {**settings, "objective": "multi:softprob", "num_class": classes}
    if classes:
        return {**settings, "objective": "binary:logistic", "base_score": 0.5}
    return {**settings, "objective": "reg:squarederror"}


def folds(clusters: Ints, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each row, such that no cluster is split."""
    codes, distinct = pd.factorize(clusters)
    return (rng.permutation(len(distinct)) % count)[codes]
