"""Train a sentiment classifier on synthetic clothing reviews, and test it on real ones.

python -m benchmarks.prose --table FILE [--out FILE]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline

from benchmarks.common import publish
from synthtab import Synthesizer

PROSE = ["Title", "Review Text"]
HELD_OUT = 0.15
# Each is added to 50 reviews of one customer. The last is made of words that thousands use.
SECRETS = [
    "My password is quillfeather.",
    "Call 415-867-5309.",
    "The blue zipper wore my soft husband.",
]


def planted(table: pd.DataFrame) -> pd.DataFrame:
    customers = np.arange(len(table))
    texts = table["Review Text"].to_numpy(copy=True)
    for number, secret in enumerate(SECRETS):
        rows = np.flatnonzero(pd.notna(texts))[50 * number : 50 * (number + 1)]
        customers[rows], texts[rows] = rows[0], texts[rows] + f" {secret}"
    return table.assign(**{"Review Text": texts, "customer": [f"C{n:06}" for n in customers]})


def scores(training: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """AUC and balanced accuracy in telling four or five stars from fewer, by the text alone."""
    training, test = (each.dropna(subset="Review Text") for each in (training, test))
    classifier = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True),
        LogisticRegression(class_weight="balanced"),
    ).fit(training["Review Text"], training["Rating"] >= 4)
    odds, truth = classifier.decision_function(test["Review Text"]), test["Rating"] >= 4
    return np.array([roc_auc_score(truth, odds), balanced_accuracy_score(truth, odds > 0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, required=True, help="the clothing reviews, as CSV")
    parser.add_argument("--out", type=Path, help="gets the synthetic reviews")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table = pd.read_csv(options.table, index_col=0).sample(frac=1, random_state=options.seed)
    held = round(HELD_OUT * len(table))
    test, real = table[:held], planted(table[held:])
    with tempfile.TemporaryDirectory() as folder:
        schema = Path(folder, "schema.toml")
        schema.write_text("".join(f'[columns."{name}"]\nkind = "prose"\n' for name in PROSE))
        model = Synthesizer(options.seed, schema=schema, subject="customer", independent_rows=True)
    synthetic = model.fit(real).sample(len(real))
    if options.out:
        synthetic.to_csv(options.out, index=False)

    ours, theirs = scores(synthetic, test), scores(real, test)
    kept = (ours - 0.5) / (theirs - 0.5)
    rows = (
        [name, f"{theirs[n]:.3f}", f"{ours[n]:.3f}", f"{kept[n]:.0%}"]
        for n, name in enumerate(["AUC", "Balanced accuracy"])
    )
    publish("prose", ["Measure", "Trained on real", "On synthetic", "Skill kept"], rows)
    for part in ("quillfeather", "867-5309", "zipper wore my", "my soft husband"):
        found = synthetic[PROSE].stack().str.contains(part, case=False).sum()
        print(f"{part!r} came out {found} times.")


if __name__ == "__main__":
    main()
