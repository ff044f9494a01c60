"""GRU and LSTM layers that take their weights from a generator, and go on from a cache."""

from typing import TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.layers import weight
from synthtab.nn.trunk import Cache
from synthtab.runtime.devices import fast_matrices, is_row_by_row

Layer = TypeVar("Layer", bound=nn.RNNBase)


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
    """The same in elementary operations, since `vmap` cannot batch the fused ones."""
    for into, onward, into_bias, onward_bias in cast(list[list[Tensor]], layer.all_weights):
        hidden = cell = torch.zeros_like(x[0])
        summaries = []
        for inputs in F.linear(x, into, into_bias):
            recalled = F.linear(hidden, onward, onward_bias)
            if isinstance(layer, nn.LSTM):
                admit, keep, new, show = (inputs + recalled).chunk(4, -1)
                cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
                hidden = show.sigmoid() * cell.tanh()
            else:
                reset, keep, _ = (inputs + recalled).sigmoid().chunk(3, -1)
                new = (inputs.chunk(3, -1)[2] + reset * recalled.chunk(3, -1)[2]).tanh()
                hidden = torch.lerp(new, hidden, keep)
            summaries.append(hidden)
        x = torch.stack(summaries)
    return x
