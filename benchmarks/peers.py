"""Run synthtab beside TabularARGN on every CSV table in a folder, or run SDV's generators.

python -m benchmarks.peers --data DIR [--sdv] [--seed N] [--environments DIR]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.common import README, detection, publish, synthtab

TORCH = "torch==2.13.0"
ENVIRONMENTS = {
    # Its own list of dependencies would bring several GB of CUDA libraries.
    "argn": [
        f"{TORCH} accelerate datasets json-repair opacus peft psutil<6 scikit-learn",
        "--no-deps mostlyai-engine==2.7.3",
    ],
    "sdv": [f"{TORCH} sdv==2.0.0"],
    "aim": ["dpmm==0.1.9"],  # for Python 3.11 at the latest
}
PAIR, SDV = ("synthtab", "TabularARGN"), ("Gaussian copula", "CTGAN", "TVAE")
HOMES = {"TabularARGN": "argn", "AIM": "aim"} | dict.fromkeys(SDV, "sdv")
SLOW, SLOW_TABLES = ("CTGAN", "TVAE"), 2  # they get the smallest tables only
ROWS = 1_000_000  # that each of the pair draws
QUALITY = ["Table", "Generator", "Detector", "Sharp detector"]
COSTS = {
    "fit": "Fit (s)",
    "rate": "Rows a second",
    "memory": "Peak memory (MiB)",
    "memory_at_rows": "With a million rows",
}


def python_for(name: str, environments: Path) -> Path:
    if name not in HOMES:
        return Path(sys.executable)
    home = environments / HOMES[name]
    if not (home / ".installed").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        for packages in ENVIRONMENTS[HOMES[name]]:
            subprocess.run([home / "bin/pip", "install", "--quiet", *packages.split()], check=True)
        (home / ".installed").touch()
    return home / "bin/python"


def contend(python: Path, *arguments: object, script: str = "contender.py") -> dict[str, float]:
    """Run the script in a process of its own, and return the costs that it prints."""
    command = [python, README.with_name(script), *map(str, arguments)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def race(path: Path, pythons: dict[str, Path], seed: int, folder: Path) -> Iterator[dict]:
    real, synthetic, results = folder / "real.csv", folder / "synthetic.csv", folder / "found.json"
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    table.sample(frac=0.8, random_state=seed).to_csv(real, index=False)
    for name, python in pythons.items():
        more = ["--rows", ROWS] if name in PAIR else []
        costs = contend(python, name, seed, real, synthetic, *more)
        pair = "--real", real, "--synthetic", synthetic
        synthtab("evaluate", *pair, "--no-report", "--json", results, "--seed", seed)
        plain, sharp = detection(results.read_text("utf-8"))
        yield dict(costs, table=path.name.split(".")[0], name=name, plain=plain, sharp=sharp)


def quality_of(runs: pd.DataFrame) -> Iterator[list[str]]:
    for run in runs.itertuples():
        yield [run.table, run.name, f"{run.plain:.2f}", f"{run.sharp:.2f}"]


def rows_of(runs: pd.DataFrame) -> Iterator[list[str]]:
    costs = runs[list(COSTS)].round({"rate": -2})
    for quality, own in zip(quality_of(runs), costs.values, strict=True):
        yield [*quality, *(f"{cost:,.0f}" for cost in own)]
    ours, theirs = (costs[runs.name == name].values for name in PAIR)
    ratios = (f"**{geometric_mean(ratio):.2f}**" for ratio in (ours / theirs).T)
    yield ["**geometric mean**", "**synthtab ÷ TabularARGN**", "", "", *ratios]


def draw(runs: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Seconds to fit", ylabel="Detector's AUC")
    axes.axhline(0.5, color="grey", linestyle=":", label="guessing (ideal)")
    for (name, own), marker in zip(runs.groupby("name", sort=False), "os", strict=True):
        axes.scatter(own.fit, own.plain, marker=marker, label=name)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("One mark for each table. Lower and further left is better.", loc="left")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of CSV tables")
    parser.add_argument("--sdv", action="store_true", help="run SDV's generators instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="for the peers")
    options = parser.parse_args()
    names = SDV if options.sdv else PAIR
    pythons = {name: python_for(name, options.environments) for name in names}
    paths = sorted(options.data.glob("*.csv*"), key=lambda path: len(pd.read_csv(path)))
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for place, path in enumerate(paths):
            entered = {n: p for n, p in pythons.items() if place < SLOW_TABLES or n not in SLOW}
            for run in race(path, entered, options.seed, Path(folder)):
                print(run, file=sys.stderr)
                runs.append(run)
    if options.sdv:
        publish("sdv", QUALITY, quality_of(pd.DataFrame(runs)))
        return
    publish("peers", [*QUALITY, *COSTS.values()], rows_of(pd.DataFrame(runs)))
    draw(pd.DataFrame(runs), README.with_name("peers.png"))


if __name__ == "__main__":
    main()
