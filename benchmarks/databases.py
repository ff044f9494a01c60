"""Time synthtab and TabularARGN on a folder of related tables, and keep the copies.

python -m benchmarks.databases --database DIR --out DIR [--cap SECONDS]

TabularARGN is told the keys that synthtab finds. synthtab is told nothing.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from benchmarks.common import publish
from benchmarks.histories import SHOWN
from benchmarks.peers import COSTS, PAIR, contend, python_for
from benchmarks.size import apart


def layout_of(folder: Path) -> dict[str, dict]:
    from synthtab.database.finding import find_layout
    from synthtab.database.options import DatabaseOptions
    from synthtab.io import open_source

    source = open_source(folder)
    files = dict(zip(source.tables, source.files, strict=True))
    layout = find_layout({name: source.read(name).frame for name in files}, DatabaseOptions())
    return {
        name: {
            "file": files[name].name,
            "key": table.key,
            "copied": table.copied,
            "owner": asdict(owner) if (owner := layout.owner(name)) else None,
            "references": [asdict(link) for link in layout.links_from(name) if link != owner],
        }
        for name, table in layout.tables.items()
    }


def race(options: argparse.Namespace, pythons: dict[str, Path]) -> Iterator[list[str]]:
    more = [json.dumps(apart(layout_of, options.database))]
    more += ["--cap", options.cap] if options.cap else []
    for name, python in pythons.items():
        (copy := options.out / name).mkdir(parents=True, exist_ok=True)
        arguments = name, options.seed, options.database, copy, *more
        costs = contend(python, *arguments, script="database_contender.py")
        yield [name, *(f"{costs[cost]:,.0f}" for cost in (*SHOWN, "capped"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", type=Path, required=True, help="a folder of CSV tables")
    parser.add_argument("--out", type=Path, required=True, help="gets a folder for each copy")
    parser.add_argument("--cap", type=float, help="the most seconds for a table of TabularARGN's")
    parser.add_argument("--only", choices=PAIR, help="run one of the two")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="for the peer")
    options = parser.parse_args()
    names = [options.only] if options.only else PAIR
    pythons = {name: python_for(name, options.environments) for name in names}
    heading = ["Generator", *(COSTS[cost] for cost in SHOWN), "Tables stopped at the cap"]
    publish("databases", heading, list(race(options, pythons)), page=None)


if __name__ == "__main__":
    main()
