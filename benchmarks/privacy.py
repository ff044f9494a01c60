"""Quality against ε, for synthtab and for TabularARGN's private mode.

python -m benchmarks.privacy --train train.csv --holdout holdout.csv --target income --keep DIR
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

from benchmarks.common import README, publish
from benchmarks.peers import python_for

RUNS = {"synthtab": (0.25, 0.5, 1, 2, 4, 8), "TabularARGN": (1, 8)}


def made_by(name: str, epsilon: float, options: argparse.Namespace) -> tuple[pd.DataFrame, float]:
    """The synthetic table, and the seconds that the fit took."""
    table, costs = (options.keep / f"{name}-{epsilon}.{ending}" for ending in ("csv", "json"))
    if not costs.exists():
        python, script = python_for(name, options.environments), README.with_name("contender.py")
        command = [python, script, name, "0", options.train, table, str(epsilon)]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
        costs.write_text(done.stdout.splitlines()[-1])
    return pd.read_csv(table), json.loads(costs.read_text())["fit"]


def utility(train: pd.DataFrame, holdout: pd.DataFrame, target: str) -> float:
    """The holdout AUC of boosted trees for a target with two values."""
    both = pd.concat([train, holdout])
    is_first = both.pop(target).to_numpy() == holdout[target].iloc[0]
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    trees = XGBClassifier(max_depth=6, learning_rate=0.2, enable_categorical=True)
    trees.fit(both[: len(train)], is_first[: len(train)])
    return roc_auc_score(is_first[len(train) :], trees.predict_proba(both[len(train) :])[:, 1])


def pair_error(real: pd.DataFrame, made: pd.DataFrame) -> float:
    """The mean total variation of pairs of columns, in percent, on deciles or ten labels."""

    def binned(cells: pd.Series) -> pd.Series:
        known = real[cells.name]
        if pd.api.types.is_numeric_dtype(known):
            deciles = known.quantile(np.linspace(0.1, 0.9, 9)).unique()
            return pd.Series(deciles.searchsorted(cells))
        return pd.Series(known.value_counts().index[:10].get_indexer(cells))

    tables = real.apply(binned), made.apply(binned)
    shares = ([t.value_counts([*pair], True) for t in tables] for pair in combinations(real, 2))
    return 50 * np.mean([ours.sub(theirs, fill_value=0).abs().sum() for ours, theirs in shares])


def measured(options: argparse.Namespace) -> Iterator[tuple]:
    real, holdout = pd.read_csv(options.train), pd.read_csv(options.holdout)
    for name, epsilons in RUNS.items():
        for epsilon in epsilons:
            made, seconds = made_by(name, epsilon, options)
            yield (
                name,
                epsilon,
                utility(made, holdout, options.target),
                pair_error(real, made),
                seconds,
            )


def draw(runs: pd.DataFrame, of_real_rows: float, path: Path) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    panels = figure.subplots(1, 2, subplot_kw={"xscale": "log", "xlabel": "ε"})
    titles = {"utility": "Utility (higher is better)", "error": "Pair error, % (lower is better)"}
    for axes, (key, title) in zip(panels, titles.items(), strict=True):
        for (name, own), marker in zip(runs.groupby("name", sort=False), "os", strict=True):
            axes.plot(own.epsilon, own[key], marker=marker, label=name)
        axes.set_xticks(RUNS["synthtab"], map(str, RUNS["synthtab"]))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(title, loc="left")
    panels[0].axhline(of_real_rows, color="grey", linestyle=":", label="real rows")
    panels[1].set_ylim(bottom=0)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--holdout", type=Path, required=True)
    parser.add_argument("--target", required=True, help="a column with two values")
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="for the peer")
    parser.add_argument("--keep", type=Path, required=True, help="a folder; its runs are reused")
    options = parser.parse_args()
    options.keep.mkdir(exist_ok=True)
    runs = pd.DataFrame(measured(options), columns=["name", "epsilon", "utility", "error", "fit"])
    best = utility(pd.read_csv(options.train), pd.read_csv(options.holdout), options.target)
    rows = [
        [r.name, f"{r.epsilon:g}", f"{r.utility:.3f}", f"{r.error:.1f}", f"{r.fit:.0f}"]
        for r in runs.itertuples()
    ]
    heading = ["Generator", "ε", "Utility", "Pair error, %", "Fit (s)"]
    publish("epsilon", heading, [*rows, ["real rows", "", f"{best:.3f}", "", ""]])
    draw(runs, best, README.with_name("epsilon.png"))


if __name__ == "__main__":
    main()
