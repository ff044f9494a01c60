"""The language model of a table's prose columns, as a model file keeps it, and writing with it."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from synthtab.codecs import TensorCells
from synthtab.codecs.given import Given, cues_of
from synthtab.core.cells import Ints, Rows, take
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.records import stored
from synthtab.identifiers.generation.pools import FakerPools
from synthtab.nn import Cue
from synthtab.nn.language import LanguageModel
from synthtab.nn.mixture import choose
from synthtab.prose import Corpus, written
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.training import History

ROWS_AT_ONCE = 1024
TEMPERATURE = 0.85  # a small model gives too much weight to words that do not fit


@stored("Prose")
class Prose:
    """The prose columns of one level. It holds no phrase, and no word that few subjects use."""

    lengths: dict[str, tuple[int, ...]]  # those that each column's texts can have, in tokens
    depth: int
    given: dict[str, Given]  # the columns that it is told
    spellings: tuple[str, ...]
    width: int
    history: History | None = None

    def network(self, generator: torch.Generator) -> LanguageModel:
        bins = [len(lengths) for lengths in self.lengths.values()]
        cues = [each.cue for each in self.given.values()] or [Cue(1, 0.0)]
        return LanguageModel(len(self.spellings), bins, cues, self.width, generator)

    def cues(self, rows: Rows, count: int) -> Tensor:
        cpu = torch.device("cpu")
        told = {n: TensorCells.of(rows[n], each.field, cpu) for n, each in self.given.items()}
        return cues_of(self.given, told, count) if told else torch.zeros(count, 1, 2)


class Author:
    """Writes the prose of rows whose other cells are drawn."""

    def __init__(
        self, prose: Sequence[Prose], networks: Sequence[LanguageModel], locale: str
    ) -> None:
        self.levels = list(zip(prose, networks, strict=True))
        self.pools = FakerPools(locale, CounterRNG(0))

    def write(
        self, rows: Rows, count: int, rng: np.random.Generator, units: Sequence[Ints] = ()
    ) -> dict[str, pd.Series]:
        """With each row's `units` at each level, a level's text is written once for each."""
        texts = {}
        for prose, network in self.levels if count else ():
            own = units[prose.depth] if units else np.arange(count)
            _, firsts, of_rows = np.unique(own, return_index=True, return_inverse=True)
            runs = np.array_split(firsts, math.ceil(len(firsts) / ROWS_AT_ONCE))
            device = network.bias.device
            jobs = [
                (prose, network, take(rows, run), len(run), generator_on(device, rng))
                for run in runs
            ]
            with worker_pool(device) as pool:
                drawn = list(pool.map(lambda job: _draw(*job), jobs))
            for name, parts in zip(prose.lengths, zip(*drawn, strict=True), strict=True):
                tokens, lengths = map(np.concatenate, zip(*parts, strict=True))
                cells = written(Corpus(tokens, list(prose.spellings), lengths), self.pools, rng)
                texts[name] = pd.Series(cells, dtype=str).take(of_rows)
        return texts


@torch.no_grad()
def _draw(
    prose: Prose, network: LanguageModel, rows: Rows, count: int, generator: torch.Generator
) -> list[tuple[Ints, Ints]]:
    """Each column's tokens and lengths. In a history, the rows may already say which are blank."""
    cues = prose.cues(rows, count).to(generator.device)
    bins = cues.new_zeros(count, len(prose.lengths), dtype=torch.long)
    lengths = bins.clone()
    for column, (name, choices) in enumerate(prose.lengths.items()):
        logits = network.lengths(cues, bins, column)
        if name in rows and len(choices) > 1:
            logits[:, 0] = torch.tensor(np.where(rows[name].blank, 1e9, -1e9), dtype=logits.dtype)
        bins[:, column] = choose(logits.softmax(1), generator)
        lengths[:, column] = bins.new_tensor(choices)[bins[:, column]]
    drawn = zip(network.draw(cues, lengths, generator, TEMPERATURE), lengths.T, strict=True)
    return [(tokens.cpu().numpy(), sizes.cpu().numpy()) for tokens, sizes in drawn]
