"""What every experiment is handed: the data, the size of the run, and where results go."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import publish
from benchmarks.papers.datasets import Split
from synthtab import DensityEstimator

T = TypeVar("T")

PAGE = Path(__file__).parents[2] / "docs" / "papers.md"


@dataclass(frozen=True)
class Bench:
    data: Path
    quick: bool = False
    presets: bool = False

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    @property
    def seeds(self) -> range:
        return range(self.size(3, 1))

    def table(self, name: str, heading: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
        """A quick run's figures are printed, and leave the page alone."""
        publish(name, heading, rows, None if self.quick else PAGE)

    def figure(self, name: str, figure: Figure) -> None:
        path = Path(f"{name}.quick.png") if self.quick else PAGE.with_name(f"{name}.png")
        figure.savefig(path, dpi=100)
        print(f"Wrote {path}.")


def fitted(split: Split, architecture: str | None, seed: int, **settings: Any) -> DensityEstimator:
    checked = split.validation[: 400_000 // split.validation.shape[1]]
    return DensityEstimator(architecture, seed=seed, **settings).fit(split.train, checked)


def timed(split: Split, **settings: Any) -> tuple[DensityEstimator, str]:
    """A fit of seed 0, and the CPU seconds of all its threads."""
    started = time.process_time()
    model = DensityEstimator(seed=0, **settings).fit(split.train, split.validation)
    return model, f"{time.process_time() - started:.0f}"


def seen(settings: dict[str, Any]) -> list[str]:
    """The steps of a fit, and the rows that they take in."""
    return [f"{settings['steps']:,}", f"{settings['steps'] * settings['batch']:,}"]


def over_rows(scores: np.ndarray, decimals: int = 2) -> str:
    """The mean, and its standard error."""
    return f"{scores.mean():.{decimals}f} ± {scores.std() / len(scores) ** 0.5:.{decimals}f}"


def over_seeds(results: Sequence[float], decimals: int = 2) -> str:
    """The mean, and the standard deviation if there are several."""
    spread = f" ± {np.std(results, ddof=1):.{decimals}f}" if len(results) > 1 else ""
    return f"{np.mean(results):.{decimals}f}{spread}"
