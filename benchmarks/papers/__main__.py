"""Rerun the TraDE paper's experiments, and rewrite their tables in docs/papers.md."""

import argparse
from pathlib import Path

from benchmarks.papers import (
    ablations,
    digits,
    exposure,
    likelihood,
    mmd,
    nades,
    noise,
    outliers,
    samples,
    toys,
)
from benchmarks.papers.bench import Bench
from benchmarks.papers.datasets import MissingError

EXPERIMENTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        likelihood,
        toys,
        digits,
        nades,
        samples,
        outliers,
        noise,
        mmd,
        ablations,
        exposure,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.papers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(EXPERIMENTS)}")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="at any depth")
    parser.add_argument("--quick", action="store_true", help="run small, and only print")
    parser.add_argument("--presets", action="store_true", help="Table 9's settings, for a GPU")
    asked = parser.parse_args()
    if unknown := [name for name in asked.names if name not in EXPERIMENTS]:
        parser.error(f"there is no experiment {unknown[0]!r}; they are {', '.join(EXPERIMENTS)}")
    if not asked.data.is_dir():
        parser.error(f"{asked.data} is no folder")
    skipped = []
    for name in asked.names or EXPERIMENTS:
        print(f"\n{name}. {EXPERIMENTS[name].__doc__.splitlines()[0]}\n", flush=True)
        try:
            EXPERIMENTS[name].run(Bench(asked.data, asked.quick, asked.presets))
        except MissingError as error:
            skipped.append(f"Skipped {name}: {error}.")
    if skipped:
        raise SystemExit("\n".join(skipped))


if __name__ == "__main__":
    main()
