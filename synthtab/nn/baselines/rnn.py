"""A recurrent network: one running state must carry all that later slots need."""

import torch
from torch import Tensor, nn

from synthtab.nn.recurrent import recur, recurrent
from synthtab.nn.trunk import Architecture, Cache, Trunk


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
