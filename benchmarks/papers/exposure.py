"""Exposure bias: entropy after the model's own cells, and log-loss after real ones."""

from collections.abc import Iterator

from benchmarks.papers.bench import Bench, fitted
from benchmarks.papers.datasets import power

SHARES = 0, 0.25


def run(bench: Bench) -> None:
    bench.table("exposure", ["Scheduled share", "Entropy", "Log-loss"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[str]]:
    split, steps = power(bench.data).first(bench.size(100_000, 4000)), bench.size(1000, 50)
    for share in SHARES:
        model = fitted(split, "trade", 0, steps=steps, scheduled_sampling=share)
        yield [f"{share:g}", *(f"{each.sum():.2f}" for each in model.exposure_bias(split.test))]
