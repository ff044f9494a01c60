"""Autoregressive decoding: some rows, part of the way through being drawn from the network."""

import torch
from torch import Tensor

from synthtab.codecs import Context, FieldSupport, TableCodec, TensorCells, Walker
from synthtab.nn import Mixture, Network
from synthtab.nn.heads import RULED_OUT
from synthtab.nn.mixture import choose, softmax
from synthtab.runtime.devices import is_static
from synthtab.sampling.prefix_tree import PrefixTree, padded


class DecodeState(Walker):
    """On a GPU, a whole walk reads nothing back and can be captured as a graph."""

    @torch.no_grad()
    def __init__(
        self,
        network: Network,
        codec: TableCodec,
        count: int,
        generator: torch.Generator,
        context: Context | None = None,
        most: int = 0,
    ) -> None:
        """Without a `context`, each row stands alone. `keep` may make them as many as `most`."""
        told, past = (context.told, context.past) if context else (None, None)
        super().__init__(codec, count, device := network.device, told)
        self.network, self.generator, self.context = network, generator, context
        self.stuck = self.zeros > 0  # the rows that broke a rule, or ran into a dead end
        self._tree = (
            PrefixTree.apart(count, device)
            if context
            else PrefixTree(count, device, shares=not is_static(device))
        )
        self._hidden, self._cache = network.begin(
            max(self._tree.most_nodes, most and padded(most)), past
        )
        self._last: tuple[Tensor, Tensor] | None = None  # the last slot's states and scores

    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        state = choose(softmax(self.logits(support)), self.generator).to(self.zeros.device)
        cells, state, _ = support.decode(state, self.scores)
        if self.context and self.codec.slots[self._cache.slot].depth < len(self.codec.counts):
            cells = self.context.held[self._cache.slot].where(self.is_held, cells)
            state = support.inputs(cells)[0]
        self.stuck |= support.stuck
        # Later slots see the cells as they were rounded, as they saw real cells in training.
        self._last = state, support.scores(cells.numbers)
        return cells

    @property
    def is_held(self) -> Tensor:
        """The rows that take the present slot from their parent."""
        opens = self.context.opens if self.context else self.zeros
        return opens > self.codec.slots[self._cache.slot].depth

    def finish(self, name: str, cells: TensorCells) -> None:
        super().finish(name, cells)
        for rule in self.codec.rules_closed_by(name):
            self.stuck |= rule.broken(self.rows)

    @torch.no_grad()
    def logits(self, support: FieldSupport) -> Tensor:
        """Advance the network to the next slot. Returns [rows, states]."""
        device = self.network.device
        if self._last:
            inputs = [each.to(device) for each in (*self._last, support.hint.float())]
            if (parents := self._tree.split(*inputs)) is not None:
                self._cache.take(parents)
            self._hidden = self.network.advance(self._cache, *map(self._tree.of_nodes, inputs))
        earlier = self.context.past.states[:, self._cache.slot] if self.context else None
        logits = self.network.heads.logits_of(self._cache.slot, self._hidden, earlier)
        logits = logits.index_select(0, self._tree.nodes)
        return logits.masked_fill_(~support.allowed.to(device), RULED_OUT)

    @torch.no_grad()
    def mixture(self, rows: Tensor, states: Tensor) -> Mixture:
        """Over [rows, 1]."""
        device = self.network.device
        hidden = self._hidden.index_select(0, self._tree.nodes[rows.to(device)])
        return self.network.heads.mixture_of(self._cache.slot, hidden, states.to(device))

    def scores(
        self, rows: Tensor, states: Tensor, bounds: Tensor, quantiles: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each of these rows: a view, a score within its bounds, and a log-weight of zero."""
        bounds = bounds[:, None].float().to(self.network.device)
        quantiles = None if quantiles is None else quantiles[:, None].to(bounds)
        drawn = self.mixture(rows, states).sample(bounds, self.generator, quantiles)
        views, scores = (each[:, 0].to(rows.device) for each in drawn)
        return views, scores, torch.zeros_like(scores)

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows, some perhaps several times."""
        self._tree.keep(rows.to(self.network.device))
        self.rows = {name: cells[rows] for name, cells in self.rows.items()}
        self.stuck, self.zeros = self.stuck[rows], self.zeros[rows]
        self.context = self.context and self.context[rows]
        self._last = self._last and (self._last[0][rows], self._last[1][rows])
        self.parts = [cells[rows] for cells in self.parts]
