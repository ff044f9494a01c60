"""Tables 7 and 8: every architecture, after the same number of steps of the same batch size."""

from collections.abc import Iterator

from benchmarks.papers.bench import Bench, fitted, over_seeds
from benchmarks.papers.datasets import magic, power
from synthtab.nn import DESIGNS

PAPER = {
    "trade-paper": "0.73",
    "trade-paper-no-mmd": "0.72",
    "trade-no-positions": "0.71",
    "rnn": "0.51",
}


def run(bench: Bench) -> None:
    bench.table("table7", ["Model", "MAGIC", "Part of POWER", "Paper, on POWER"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[str]]:
    splits = magic(bench.data), power(bench.data).first(bench.size(100_000, 4000))
    for name in DESIGNS:
        figures = []
        for split in splits:
            models = (fitted(split, name, s, steps=bench.size(1000, 40)) for s in bench.seeds)
            figures.append(over_seeds([m.score_samples(split.test).mean() for m in models], 3))
        yield [f"`{name}`", *figures, PAPER.get(name, "")]
