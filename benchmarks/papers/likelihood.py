"""Table 1: test log-likelihoods on the five standard sets."""

from collections.abc import Iterator

from benchmarks.papers.bench import Bench, over_rows, seen, timed
from benchmarks.papers.datasets import FIVE, MissingError

PAPER = {"power": 0.73, "gas": 13.27, "hepmass": -12.01, "miniboone": -9.49, "bsds300": 160.01}
# Chosen on POWER's validation rows.
ON_A_CPU = {
    "architecture": "trade-sinusoidal",
    "components": 192,
    "anchored": True,
    "octaves": 8,
    "steps": 6000,
    "batch": 512,
    "rate": 0.02,
    "decay": 0.01,
    "mmd_weight": 0,
}
VALIDATION_ROWS = 10_000


def run(bench: Bench) -> None:
    heading = ["Data", "Ours", "Paper", "Steps", "Rows seen", "CPU seconds"]
    bench.table("table1", heading, _rows(bench))


def _rows(bench: Bench) -> Iterator[list[str]]:
    for name, load in FIVE.items():
        try:
            split = load(bench.data).first(bench.size(10**9, 20_000))
        except MissingError:
            yield [name.upper(), "no data", f"{PAPER[name]:.2f}", "", "", ""]
            continue
        settings = {"preset": name} if bench.presets else ON_A_CPU
        settings = settings | bench.size({}, {"steps": 30})
        split = split._replace(validation=split.validation[:VALIDATION_ROWS])
        model, seconds = timed(split, **settings)
        ours = over_rows(model.score_samples(split.test), 3)
        work = ["", ""] if bench.presets else seen(settings)
        yield [name.upper(), ours, f"{PAPER[name]:.2f}", *work, seconds]
