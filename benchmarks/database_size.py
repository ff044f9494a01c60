"""Time whole commands on a simulated shop, and on one ten times its size.

python -m benchmarks.database_size [--customers N] [--max-time SECONDS]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import README, publish, synthtab
from benchmarks.size import HEADING, row

SIMULATOR = README.parents[1] / "examples" / "simulate_shop.py"


def size_of(folder: Path) -> str:
    rows = 0
    for path in folder.iterdir():
        with path.open("rb") as file:
            rows += sum(1 for _ in file) - 1
    return f"{rows:,} rows"


def rows(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    shop, model, out = folder / "shop", folder / "shop.synthtab", folder / "copy"
    cap = [] if options.max_time is None else ["--max-time", options.max_time]
    for customers in (options.customers, 10 * options.customers):
        subprocess.run([sys.executable, SIMULATOR, shop, str(customers)], check=True)
        yield row("`inspect`", size_of(shop), synthtab("inspect", "--database", shop))
        cost = synthtab("fit", "--database", shop, "--model", model, "--seed", 0, *cap)
        yield row("`fit`", size_of(shop), cost)
        for scale in (1, 10) if customers == options.customers else (1,):
            cost = synthtab("sample", "--model", model, "--out", out, "--scale", scale, "--seed", 0)
            yield row(f"`sample --scale {scale}`", size_of(out), cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=4000, help="of the smaller shop")
    parser.add_argument("--max-time", type=float, help="for each fit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = [line[:-1] for line in rows(options, Path(folder))]
    publish("database size", HEADING[:-1], table, page=None)


if __name__ == "__main__":
    main()
