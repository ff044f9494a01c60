"""Fit every table in a folder with the defaults, and show how well it went and where time goes.

python -m benchmarks.tables --data DIR [--seed N]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import torch

from benchmarks.common import publish
from synthtab.api.assessment import assess
from synthtab.core import seeds
from synthtab.io import read_table, split_name
from synthtab.model.fit import fit_model
from synthtab.model.options import FitOptions
from synthtab.schema.profile import SchemaOptions, TableProfile
from synthtab.training import Plan

T = TypeVar("T")

HEADING = (
    "Table",
    "Rows × columns",
    "Utility kept",
    "Privacy",
    "Memorisation",
    "Rules, % of fit",
    "MMD, % of training",
    "Evaluation, s",
)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def mmd_share(ticks: list[float]) -> float:
    """From the time at which each step ended: the steps with MMD take longer than the others."""
    steps = np.diff(ticks)
    with_mmd = np.arange(2, len(ticks) + 1) % Plan.mmd_every == 0
    extra = np.median(steps[with_mmd]) - np.median(steps[~with_mmd])
    return float(extra * with_mmd.sum() / steps.sum())


def figures(path: Path, seed: int) -> Iterator[str]:
    table = read_table(path)
    real = table.frame.sample(frac=0.8, random_state=seed)
    holdout = table.frame.drop(real.index)
    profile, profiling = timed(lambda: TableProfile(real, SchemaOptions()))
    profiling += timed(lambda: profile.rows)[1]
    _, finding = timed(lambda: profile.rules)
    ticks: list[float] = []
    fitted, learning = timed(
        lambda: fit_model(
            profile,
            FitOptions(),
            table.dialect,
            seed,
            torch.device("cpu"),
            on_step=lambda step, steps: ticks.append(time.perf_counter()),
        )
    )
    rng = seeds.stream(seed, "sample")
    synthetic = pd.concat(fitted.frames(len(real), rng))
    others = profile.alike(synthetic), profile.alike(holdout)
    results, evaluating = timed(lambda: assess(profile, *others, (), seed)._results)

    fitting = profiling + finding + learning
    kept = [target.kept.value for target in results.evidence.targets if target.kept]
    yield from (split_name(path)[0], f"{len(table.frame):,} × {table.frame.shape[1]}")
    yield f"{min(kept):.0%}" if kept else "untested"
    yield from (results.verdict.privacy, f"{fitted.manifest.history.kept.memorisation:.2f}")
    yield from (f"{100 * finding / fitting:.0f}", f"{100 * mmd_share(ticks):.0f}")
    yield f"{evaluating:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of tables")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    paths = sorted(options.data.iterdir())
    publish("tables", HEADING, (figures(path, options.seed) for path in paths))


if __name__ == "__main__":
    main()
