"""Table 1: test log-likelihoods on the five standard sets."""

import time
from collections.abc import Iterator

from benchmarks.papers.bench import Bench, fitted, over_rows
from benchmarks.papers.datasets import FIVE, MissingError

PAPER = {"power": 0.73, "gas": 13.27, "hepmass": -12.01, "miniboone": -9.49, "bsds300": 160.01}
ON_A_CPU = {"width": 96, "components": 48, "batch": 512, "mmd_every": 32}


def run(bench: Bench) -> None:
    bench.table("table1", ["Data", "Ours", "Paper", "Minutes"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[str]]:
    for name, load in FIVE.items():
        try:
            split = load(bench.data).first(bench.size(10**9, 20_000))
        except MissingError:
            yield [name.upper(), "no data", f"{PAPER[name]:.2f}", ""]
            continue
        settings = {"preset": name} if bench.presets else {**ON_A_CPU, "steps": 12_000}
        started = time.perf_counter()
        model = fitted(split, None, 0, **settings | bench.size({}, {"steps": 200}))
        minutes = (time.perf_counter() - started) / 60
        ours = over_rows(model.score_samples(split.test), 3)
        yield [name.upper(), ours, f"{PAPER[name]:.2f}", f"{minutes:.0f}"]
