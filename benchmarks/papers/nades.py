"""The estimators of Thickstun's notes on binarised MNIST."""

from collections.abc import Iterator

from benchmarks.papers.bench import Bench, fitted, over_rows, seen
from benchmarks.papers.digits import images

SETTINGS = {
    "made": {"width": 2, "layers": 1, "batch": 128, "steps": 3000, "rate": 0.2},
    "nade": {"width": 128, "batch": 32, "steps": 3000, "rate": 0.3},
    "fvsbn": {"width": 2, "batch": 128, "steps": 3000, "rate": 0.2},
}


def run(bench: Bench) -> None:
    bench.table("nades", ["Model", "Ours", "Steps", "Images seen"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[str]]:
    split = images(bench)
    for name, full in SETTINGS.items():
        settings = full | bench.size({}, {"steps": 20})
        scores = fitted(split, name, 0, **settings).score_samples(split.test)
        yield [f"`{name}`", over_rows(-scores, 1), *seen(settings)]
