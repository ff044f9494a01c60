"""A recurrent network: one running state must carry all that later slots need."""

from typing import TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.models.devices import fast_matrices, is_row_by_row
from synthtab.models.layers import weight
from synthtab.models.trunk import Architecture, Cache, Trunk

Layer = TypeVar("Layer", bound=nn.RNNBase)


class RNN(Trunk):
    def __init__(
        self,
        slots: int,
        architecture: Architecture,
        generator: torch.Generator,
        *,
        cell: type[nn.RNNBase] = nn.GRU,
    ) -> None:
        super().__init__()
        self.rnn = recurrent(cell, architecture.width, generator, architecture.layers)
        self.norm = nn.LayerNorm(architecture.width)

    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        return self.norm(recur(self.rnn, x, cache).float())


def recurrent(cell: type[Layer], width: int, generator: torch.Generator, layers: int = 1) -> Layer:
    layer = cell(width, width, layers, device="meta")  # type: ignore[arg-type]
    for name, blank in list(layer.named_parameters()):
        scale = 0.6 * width**-0.5 if blank.ndim == 2 else 0
        setattr(layer, name, weight(*blank.shape, scale=scale, generator=generator))
    return layer


def recur(layer: nn.RNNBase, x: Tensor, cache: Cache | None) -> Tensor:
    """Run over the slots of `x`, going on from the cache's state."""
    if is_row_by_row.get():
        return _unrolled(layer, x)
    is_lstm = isinstance(layer, nn.LSTM)  # whose state is a pair
    state = cache.kept.get("state") if cache else None
    start = state.chunk(2) if is_lstm and state is not None else state
    with fast_matrices(torch.device("cpu")):  # on a GPU, autocast may pick float16
        summary, end = layer(x, start)
    if cache:
        cache.kept["state"] = torch.cat(end) if is_lstm else end
    return summary


def _unrolled(layer: nn.RNNBase, x: Tensor) -> Tensor:
    """The same in plain operations, since `vmap` cannot batch the fused ones."""
    for into, onward, into_bias, onward_bias in cast(list[list[Tensor]], layer.all_weights):
        hidden = cell = torch.zeros_like(x[0])
        summaries = []
        for told in F.linear(x, into, into_bias):
            recalled = F.linear(hidden, onward, onward_bias)
            if isinstance(layer, nn.LSTM):
                admit, keep, new, show = (told + recalled).chunk(4, -1)
                cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
                hidden = show.sigmoid() * cell.tanh()
            else:
                reset, keep, _ = (told + recalled).sigmoid().chunk(3, -1)
                new = (told.chunk(3, -1)[2] + reset * recalled.chunk(3, -1)[2]).tanh()
                hidden = torch.lerp(new, hidden, keep)
            summaries.append(hidden)
        x = torch.stack(summaries)
    return x
