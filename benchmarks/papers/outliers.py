"""Table 5: average precision at finding outliers, with the outliers as the positive class."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors

from benchmarks.papers.bench import Bench
from benchmarks.papers.datasets import odds
from synthtab import DensityEstimator

PAPER = {"pendigits": 0.98, "cover": 0.95, "satimage-2": 1.0}
NEIGHBOURS = 5


def run(bench: Bench) -> None:
    scorers = ["`trade`", "IsolationForest", "Nearest neighbours", "Chance"]
    heading = ["Data", "Training rows", *scorers, "`trade`, inliers as positive", "Paper"]
    bench.table("table5", heading, _rows(bench))


def _rows(bench: Bench) -> Iterator[list[str]]:
    for name, published in PAPER.items():
        rows, odd = odds(bench.data, name)
        half = min(len(rows) // 2, bench.size(len(rows), 2000))
        train, test, is_odd, truth = train_test_split(
            rows, odd, train_size=half, test_size=half, stratify=odd, random_state=0
        )
        for label, known in ("inliers only", train[~is_odd]), ("outliers left in", train):
            scores = _oddness(known, test, bench.size(600, 30))
            found = [average_precision_score(truth, each) for each in scores]
            flipped = average_precision_score(~truth, -scores[0])
            figures = [f"{figure:.2f}" for figure in (*found, truth.mean())]
            yield [name, label, *figures, f"{flipped:.3f}", f"{published:.2f}"]


def _oddness(known: np.ndarray, test: np.ndarray, steps: int) -> list[np.ndarray]:
    return [
        -DensityEstimator(seed=0, steps=steps, batch=128).fit(known).score_samples(test),
        -IsolationForest(random_state=0).fit(known).score_samples(test),
        NearestNeighbors(n_neighbors=NEIGHBOURS).fit(known).kneighbors(test)[0][:, -1],
    ]
