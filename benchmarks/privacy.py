"""Quality under differential privacy, for synthtab and its peers, on every CSV table in a folder.

python -m benchmarks.privacy --data DIR --keep DIR [--target TABLE=COLUMN ...]
"""

import argparse
import json
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.common import publish
from benchmarks.contender import PRIVATE, read
from benchmarks.peers import contend, python_for
from synthtab.schema.profile import SchemaOptions, TableProfile

EPSILONS = 1, 8
TREES = {"max_depth": 6, "learning_rate": 0.2, "enable_categorical": True}
DETECTED_ROWS = 5000  # of each table
FIGURES = {
    "Utility": "{:.3f}",
    "Pair error, %": "{:.1f}",
    "Detector": "{:.2f}",
    "Break a rule, %": "{:.1f}",
    "CPU (s)": "{:.0f}",
}


def stacked(*tables: pd.DataFrame) -> pd.DataFrame:
    """With times as numbers and text as categories."""

    def typed(cells: pd.Series) -> pd.Series:
        if cells.dtype.kind == "M":
            return (cells - pd.Timestamp(0)).dt.total_seconds()
        return cells if cells.dtype.kind in "bif" else cells.fillna("").astype("category")

    return pd.concat(tables, ignore_index=True).apply(typed)


def utility(train: pd.DataFrame, holdout: pd.DataFrame, target: str) -> float:
    """The holdout AUC of boosted trees for a target with two values, and otherwise their R²."""
    both, cut = stacked(train, holdout), len(train)
    wanted = both.pop(target)
    if holdout[target].nunique() > 2:
        trees = XGBRegressor(**TREES).fit(both[:cut], wanted[:cut])
        return r2_score(wanted[cut:], trees.predict(both[cut:]))
    is_last = wanted == wanted.iloc[-1]
    trees = XGBClassifier(**TREES).fit(both[:cut], is_last[:cut])
    return roc_auc_score(is_last[cut:], trees.predict_proba(both[cut:])[:, 1])


def pair_error(real: pd.DataFrame, made: pd.DataFrame) -> float:
    """The mean total variation of pairs of columns, in percent, on deciles or ten labels."""

    def binned(cells: pd.Series) -> pd.Series:
        known = cells[: len(real)]
        if cells.dtype.kind in "if":
            return pd.Series(known.quantile(np.linspace(0.1, 0.9, 9)).unique().searchsorted(cells))
        return pd.Series(known.value_counts().index[:10].get_indexer(cells))

    both = stacked(real, made).apply(binned)
    tables = both[: len(real)], both[len(real) :]
    shares = ([t.value_counts([*pair], True) for t in tables] for pair in combinations(real, 2))
    return 50 * np.mean([ours.sub(theirs, fill_value=0).abs().sum() for ours, theirs in shares])


def detector(real: pd.DataFrame, made: pd.DataFrame) -> float:
    count = min(len(real), DETECTED_ROWS)
    both = stacked(*(table.sample(count, random_state=0) for table in (real, made)))
    is_made = np.repeat([False, True], count)
    return cross_val_score(XGBClassifier(**TREES), both, is_made, scoring="roc_auc", cv=3).mean()


def breaking(real: pd.DataFrame, made: pd.DataFrame) -> float:
    """The percentage of rows that break a rule which a fit with no ε finds in the real ones."""
    profile = TableProfile(real, SchemaOptions())
    rows = profile.schema.parse(made)
    return 100 * np.any([rule.broken(rows) for rule in profile.rules], axis=0).mean()


def measured(folder: Path, name: str, epsilon: int, target: str, environments: Path) -> list[float]:
    """The copy, its costs and its figures are each kept in the folder, and are made only once."""
    copy, costs, figures = (folder / f"{name}-{epsilon}.{e}" for e in ("csv", "json", "figures"))
    if not costs.exists():
        python = python_for(name, environments)
        costs.write_text(json.dumps(contend(python, name, 0, folder / "train.csv", copy, epsilon)))
    if not figures.exists():
        real, holdout, made = map(read, (folder / "train.csv", folder / "holdout.csv", copy))
        quality = (measure(real, made) for measure in (pair_error, detector, breaking))
        figures.write_text(json.dumps([utility(made, holdout, target), *quality]))
    return [*json.loads(figures.read_text()), json.loads(costs.read_text())["cpu"]]


def rows_of(path: Path, options: argparse.Namespace) -> Iterator[list[str]]:
    title = path.name.split(".")[0]
    (folder := options.keep / title).mkdir(parents=True, exist_ok=True)
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    (train := table.sample(frac=0.8, random_state=0)).to_csv(folder / "train.csv", index=False)
    table.drop(train.index).to_csv(folder / "holdout.csv", index=False)
    target = dict(each.split("=", 1) for each in options.target).get(title, table.columns[-1])
    for epsilon, name in product(EPSILONS, options.generators):
        if options.finished and not (folder / f"{name}-{epsilon}.json").exists():
            continue
        figures = measured(folder, name, epsilon, target, options.environments)
        yield [title, str(epsilon), name, *map(str.format, FIGURES.values(), figures)]
    best = utility(read(folder / "train.csv"), read(folder / "holdout.csv"), target)
    yield [title, "", "real rows", f"{best:.3f}", *[""] * (len(FIGURES) - 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of CSV tables")
    parser.add_argument("--keep", type=Path, required=True, help="a folder; its runs are reused")
    parser.add_argument("--target", nargs="*", default=[], help="if it is not the last column")
    parser.add_argument("--generators", nargs="+", choices=PRIVATE, default=["synthtab", "AIM"])
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="for the peers")
    parser.add_argument("--finished", action="store_true", help="list kept runs, and start none")
    options = parser.parse_args()
    rows = (row for path in sorted(options.data.glob("*.csv*")) for row in rows_of(path, options))
    publish("epsilon", ["Table", "ε", "Generator", *FIGURES], rows)


if __name__ == "__main__":
    main()
