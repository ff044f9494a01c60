"""Autoregressive decoding: some rows, part of the way through being drawn from the network."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from synthtab.codecs import FieldSupport, TableCodec, Walker
from synthtab.core.cells import Cells, Floats, Ints, take
from synthtab.nn import Mixture, Network
from synthtab.nn.heads import RULED_OUT
from synthtab.nn.mixture import choose
from synthtab.rules import AnyRule, Condition
from synthtab.sampling.prefix_tree import PrefixTree, padded


class DecodeState(Walker):
    @torch.no_grad()
    def __init__(
        self, network: Network, codec: TableCodec, count: int, generator: torch.Generator
    ) -> None:
        super().__init__(codec, count)
        self.network, self.generator = network, generator
        self.relations: list[AnyRule | Condition] = [*codec.rules]  # that every row must keep
        self.stuck = np.zeros(count, dtype=bool)  # the rows that broke one, or ran into a dead end
        self._hidden, self._cache = network.begin(padded(count))
        self._tree = PrefixTree(count)
        self._last: tuple[Ints, Floats] | None = None

    def fill(self, name: str, part: int, support: FieldSupport, narrow: FieldSupport) -> Cells:
        states = choose(self.logits(support).softmax(-1), self.generator).cpu().numpy()
        bounds = cache(lambda: support.bounds(states))
        cells = support.decode(states, lambda rows: self.scores(rows, states[rows], bounds()[rows]))
        self.stuck |= support.stuck
        self.feed(support, cells)
        return cells

    def finish(self, name: str, cells: Cells) -> None:
        super().finish(name, cells)
        for relation in self.codec.closed_by(name, self.relations):
            self.stuck |= relation.broken(self.rows)

    @torch.no_grad()
    def logits(self, support: FieldSupport) -> Tensor:
        """Advance the network to the next slot. Returns [rows, states]."""
        if self._last:
            self._advance(*self._last, support.hint)
        logits = self.network.heads.logits_of(self.slot, self._hidden)
        logits = logits.index_select(0, self.tensor(self._tree.of_rows))
        return logits.masked_fill_(self.tensor(~support.allowed), RULED_OUT)

    @torch.no_grad()
    def mixture(self, rows: Ints, states: Ints) -> Mixture:
        """Over [rows, 1]."""
        hidden = self._hidden.index_select(0, self.tensor(self._tree.of_rows[rows]))
        return self.network.heads.mixture_of(self.slot, hidden, self.tensor(states))

    def scores(self, rows: Ints, states: Ints, bounds: Floats) -> tuple[Ints, Floats]:
        """For each of these rows, a view and a score within its bounds."""
        drawn = self.mixture(rows, states).sample(self.tensor(bounds[:, None]), self.generator)
        views, scores = (each[:, 0].cpu().numpy() for each in drawn)
        return views, scores.astype(float)

    def feed(self, support: FieldSupport, cells: Cells) -> None:
        """Later slots see the cells as they were rounded, as they saw real cells in training."""
        self._last = support.inputs(cells)

    def keep(self, rows: Ints) -> None:
        """Go on with these rows, some perhaps several times, but no more than at the start."""
        assert self._last
        self._tree.keep(rows)
        self.rows, self.stuck, self.count = take(self.rows, rows), self.stuck[rows], len(rows)
        self._last = self._last[0][rows], self._last[1][rows]

    @property
    def slot(self) -> int:
        return self._cache.slot

    def tensor(self, array: np.ndarray) -> Tensor:
        dtype = torch.float32 if array.dtype == float else None
        return torch.as_tensor(array, dtype=dtype, device=self.network.device)

    def _advance(self, states: Ints, scores: Floats, hint: Floats) -> None:
        if self._tree.may_split:
            self._cache.take(self.tensor(self._tree.split(states, *scores.T, hint)))
        inputs = (self.tensor(each[self._tree.leaders]) for each in (states, scores, hint))
        self._hidden = self.network.advance(self._cache, *inputs)
