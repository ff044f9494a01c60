"""Time synthtab and TabularARGN's sequential model on a table of histories, and keep the copies.

python -m benchmarks.histories --table FILE --subject COLUMN --out DIR [--cap SECONDS]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.common import publish
from benchmarks.peers import COSTS, PAIR, contend, python_for

SHOWN = ("fit", "rate", "memory")


def race(options: argparse.Namespace, pythons: dict[str, Path]) -> Iterator[list[str]]:
    rows = len(pd.read_csv(options.table, usecols=[options.subject]))
    more = ["--subject", options.subject, "--rows", rows]
    more += ["--cap", options.cap] if options.cap else []
    for name, python in pythons.items():
        copy = options.out / name / options.table.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        costs = contend(python, name, options.seed, options.table, copy, *more)
        ended = f"at the cap of {options.cap:g} s" if costs.get("capped") else "by itself"
        yield [name, *(f"{costs[cost]:,.0f}" for cost in SHOWN), ended]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, required=True, help="a CSV table, in order of time")
    parser.add_argument("--subject", required=True, help="the column that says whose row it is")
    parser.add_argument("--out", type=Path, required=True, help="gets a folder for each copy")
    parser.add_argument("--cap", type=float, help="the most seconds that TabularARGN may train")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="for the peer")
    options = parser.parse_args()
    pythons = {name: python_for(name, options.environments) for name in PAIR}
    heading = ["Generator", *(COSTS[cost] for cost in SHOWN), "Training ended"]
    publish("histories", heading, list(race(options, pythons)), page=None)


if __name__ == "__main__":
    main()
