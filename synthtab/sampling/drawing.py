"""Some rows, part of the way through being drawn."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from synthtab.cells import Cells, Floats, Ints
from synthtab.codecs import Offer
from synthtab.models import Mixture, Network
from synthtab.models.heads import RULED_OUT
from synthtab.models.mixture import choose
from synthtab.sampling.nodes import Nodes, padded


class Drawing:
    @torch.no_grad()
    def __init__(self, network: Network, count: int, generator: torch.Generator) -> None:
        self.network, self.generator = network, generator
        self.stuck = np.zeros(count, dtype=bool)
        self._hidden, self._cache = network.begin(padded(count))
        self._nodes = Nodes(count)
        self._last: tuple[Ints, Floats] | None = None

    def fill(self, offer: Offer) -> Cells:
        """Draw the next slot as the network sees fit."""
        states = choose(self.logits(offer).softmax(-1), self.generator).cpu().numpy()
        bounds = cache(lambda: offer.bounds(states))
        cells = offer.decode(states, lambda rows: self.scores(rows, states[rows], bounds()[rows]))
        self.stuck |= offer.stuck
        self.tell(offer, cells)
        return cells

    @torch.no_grad()
    def logits(self, offer: Offer) -> Tensor:
        """Move on to the slot that is on offer. Returns [rows, states]."""
        if self._last:
            self._advance(*self._last, offer.hint)
        logits = self.network.heads.logits_of(self.slot, self._hidden)
        logits = logits.index_select(0, self.tensor(self._nodes.of_rows))
        return logits.masked_fill_(self.tensor(~offer.allowed), RULED_OUT)

    @torch.no_grad()
    def mixture(self, rows: Ints, states: Ints) -> Mixture:
        """Over [rows, 1]."""
        hidden = self._hidden.index_select(0, self.tensor(self._nodes.of_rows[rows]))
        return self.network.heads.mixture_of(self.slot, hidden, self.tensor(states))

    def scores(self, rows: Ints, states: Ints, bounds: Floats) -> tuple[Ints, Floats]:
        """For each of these rows, a view and a score within its bounds."""
        drawn = self.mixture(rows, states).sample(self.tensor(bounds[:, None]), self.generator)
        views, scores = (each[:, 0].cpu().numpy() for each in drawn)
        return views, scores.astype(float)

    def tell(self, offer: Offer, cells: Cells) -> None:
        """Later slots see the cells as they were rounded, as they saw real cells in training."""
        self._last = offer.inputs(cells)

    def keep(self, rows: Ints) -> None:
        """Go on with these rows, some perhaps several times, but no more than at the start."""
        assert self._last
        self._nodes.keep(rows)
        self.stuck = self.stuck[rows]
        self._last = self._last[0][rows], self._last[1][rows]

    @property
    def slot(self) -> int:
        return self._cache.slot

    def tensor(self, array: np.ndarray) -> Tensor:
        dtype = torch.float32 if array.dtype == float else None
        return torch.as_tensor(array, dtype=dtype, device=self.network.device)

    def _advance(self, states: Ints, scores: Floats, hint: Floats) -> None:
        if self._nodes.may_split:
            self._cache.take(self.tensor(self._nodes.split(states, *scores.T, hint)))
        told = (self.tensor(each[self._nodes.leaders]) for each in (states, scores, hint))
        self._hidden = self.network.advance(self._cache, *told)
