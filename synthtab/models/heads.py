"""From a slot's hidden vector to the distribution of its cell."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.models.batch import Slot
from synthtab.models.layers import WAVES, waves
from synthtab.models.mixture import VIEWS

RULED_OUT = -1e9


class Head(nn.Module):
    """A softmax over a slot's states and, where some are free, a mixture for the score."""

    shapes: Tensor

    def __init__(self, slot: Slot, width: int, components: int) -> None:
        super().__init__()
        self.states = nn.Parameter(torch.zeros(slot.states, width))
        self.bias = nn.Parameter(torch.zeros(slot.states))
        # Near numbers share weights through their scores, so what holds at 41 informs 42.
        self.smooth = nn.Parameter(torch.zeros(WAVES, width))
        is_number = torch.tensor([[score is not None] for score in slot.scores])
        shapes = is_number * waves(torch.tensor([[score or 0.0] for score in slot.scores]))
        self.register_buffer("shapes", shapes, persistent=False)
        if slot.free:
            flat, means = torch.zeros(components), torch.linspace(-1.5, 1.5, components)
            start = torch.cat([flat, means.view(-1, VIEWS).T.flatten(), flat - 0.8])
            self.mixture = nn.Parameter(torch.zeros(3 * components, width))
            self.mixture_bias = nn.Parameter(start)
            self.shifts = nn.Parameter(torch.zeros(slot.states, 3 * components))
        self.gain = width**-0.5

    def logits(self, hidden: Tensor, allowed: Tensor) -> Tensor:
        weights = self.gain * torch.addmm(self.states, self.shapes, self.smooth)
        return F.linear(hidden, weights, self.bias).masked_fill(~allowed, RULED_OUT)

    def raw_mixture(self, hidden: Tensor, state: Tensor) -> Tensor:
        shared = F.linear(hidden, self.gain * self.mixture, self.mixture_bias)
        return shared + F.embedding(state, self.shifts)
