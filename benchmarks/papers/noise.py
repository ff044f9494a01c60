"""Table 6: noise on a tenth of the training cells, and the likelihood of clean test rows."""

from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.papers.bench import Bench, fitted, over_seeds
from benchmarks.papers.datasets import Split, magic

NOISY_SHARE = 0.1
BATCH = 256
PAPER = {"trade": "-11.98 and -12.43", "trade-no-mmd": "", "NSF": "-14.51 and -14.98"}


def run(bench: Bench) -> None:
    heading = ["Model", "Clean", "Noisy", "Lost", "Paper, on HEPMASS"]
    bench.table("table6", heading, _rows(bench, magic(bench.data)))


def _rows(bench: Bench, split: Split) -> Iterator[list[str]]:
    steps = bench.size(1000, 50)
    for name, published in PAPER.items():
        clean = np.array([_score(name, split, seed, steps) for seed in bench.seeds])
        spoilt = np.array([_score(name, noisy(split, seed), seed, steps) for seed in bench.seeds])
        label = name if name == "NSF" else f"`{name}`"
        yield [label, *map(over_seeds, (clean, spoilt, clean - spoilt)), published]


def noisy(split: Split, seed: int) -> Split:
    """The noise is a standard normal. Validation rows get it too, since no clean ones are known."""
    rng = np.random.default_rng(seed)
    train, validation = (
        rows + rng.normal(size=rows.shape) * (rng.random(rows.shape) < NOISY_SHARE)
        for rows in (split.train, split.validation)
    )
    return Split(train, validation, split.test)


def _score(name: str, split: Split, seed: int, steps: int) -> float:
    if name == "NSF":
        return _spline_flow(split, seed, steps)
    return float(fitted(split, name, seed, steps=steps).score_samples(split.test).mean())


def _spline_flow(split: Split, seed: int, steps: int) -> float:
    """zuko's neural spline flow, after as many steps of the same batch size."""
    import zuko

    torch.manual_seed(seed)
    train, _, test = (torch.as_tensor(rows, dtype=torch.float32) for rows in split)
    flow = zuko.flows.NSF(train.shape[1], transforms=4, hidden_features=(128, 128))
    optimiser = torch.optim.Adam(flow.parameters(), 0.005)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        flow().log_prob(train[torch.randint(len(train), (BATCH,))]).mean().neg().backward()
        torch.nn.utils.clip_grad_norm_(flow.parameters(), 5)
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return flow().log_prob(test).mean().item()
