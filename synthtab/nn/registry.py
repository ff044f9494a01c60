"""The architectures by name. A new one is a `Trunk` in a file here, and a line in `DESIGNS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import nn

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.nn.baselines.convnade import ConvNADE
from synthtab.nn.baselines.fvsbn import FVSBN
from synthtab.nn.baselines.made import MADE
from synthtab.nn.baselines.nade import NADE
from synthtab.nn.baselines.rnn import RNN
from synthtab.nn.pooled import Pooled
from synthtab.nn.trade import TraDE
from synthtab.nn.trunk import Architecture, Trunk


@dataclass(frozen=True)
class Design:
    """A trunk, and what it asks of the embedding, the heads and the loss."""

    trunk: Callable[[int, Architecture, torch.Generator], Trunk]
    widening: float = 1  # of the width that suits a transformer, for about the same work
    mmd: bool = False
    has_lean_form: bool = False  # which all but large tables get
    by_slot: bool = True  # whether each slot embeds its number with weights of its own
    dense: bool = False  # whether the trunk itself has a bias for each slot, and sums over them
    tied: bool = False  # whether the heads' weights also embed the cells
    linear: bool = False  # numbers go in as they are, and come out of one Gaussian


MOST_ATTENDED = 500  # slots: attention costs their square, so wider tables are pooled instead

_PAPERS = partial(TraDE, static_attention=False)

DESIGNS = {
    "trade": Design(TraDE, mmd=True, has_lean_form=True),
    "trade-no-mmd": Design(TraDE, has_lean_form=True),
    "trade-sinusoidal": Design(partial(TraDE, positions="sinusoids"), mmd=True),
    "trade-paper": Design(_PAPERS, mmd=True, by_slot=False),
    "trade-paper-no-mmd": Design(_PAPERS, by_slot=False),
    "trade-paper-sinusoidal": Design(
        partial(_PAPERS, positions="sinusoids"), mmd=True, by_slot=False
    ),
    "trade-no-positions": Design(partial(_PAPERS, positions=None), mmd=True, by_slot=False),
    "pooled": Design(Pooled),
    "rnn": Design(RNN, widening=1.5),
    "rnn-lstm": Design(partial(RNN, cell=nn.LSTM), widening=1.5),
    "made": Design(MADE, widening=0.5, dense=True),
    "convnade": Design(ConvNADE),
    "nade": Design(NADE, widening=4, dense=True),
    "nade-tied": Design(NADE, widening=4, dense=True, tied=True),
    "fvsbn": Design(FVSBN, widening=0.5, dense=True, linear=True),
}


def design_of(name: str) -> Design:
    if name not in DESIGNS:
        raise SynthtabError(
            f"There is no architecture {name!r}. {nearest_name(str(name), DESIGNS)} "
            f"The architectures are {', '.join(DESIGNS)}."
        )
    return DESIGNS[name]


def sized(name: str, width: int = 64, layers: int = 2, components: int = 16) -> Architecture:
    """The named architecture, about as large as a transformer of this width."""
    return Architecture(round(width * design_of(name).widening), layers, 2, components, name)


def lean(architecture: Architecture) -> Architecture:
    """With one narrow head and no GRU. Where each column has its own weights, they add little."""
    return replace(architecture, heads=1, key_width=architecture.width // 4, gru=False)
