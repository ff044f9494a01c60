"""What the benchmarks share: running synthtab, and putting a table into the README."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

README = Path(__file__).with_name("README.md")


class Cost(NamedTuple):
    seconds: float
    memory: float  # the peak, in MiB


def synthtab(*arguments: object) -> Cost:
    """A child's peak memory starts at its parent's, so a caller must stay small."""
    command, started = [sys.executable, "-m", "synthtab", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def detection(results: str) -> list[float]:
    """The AUCs of the plain and the sharp detector, from an evaluation's JSON."""
    found = json.loads(results)["evidence"]["detection"]
    return [found[kind]["auc"]["value"] for kind in ("plain", "sharp")]


def publish(
    name: str, heading: Sequence[str], rows: Iterable[Iterable[str]], page: Path | None = README
) -> None:
    """Print a table as its rows arrive, then write it between the page's two marks."""
    lines = [f"| {' | '.join(heading)} |", "|---" * len(heading) + "|"]
    print(*lines, sep="\n")
    for row in rows:
        lines.append(f"| {' | '.join(row)} |")
        print(lines[-1], flush=True)
    if page:
        mark = f"<!-- {name} -->"
        before, _, after = page.read_text("utf-8").split(mark)
        page.write_text(before + "\n".join([mark, "", *lines, "", mark]) + after, "utf-8")
