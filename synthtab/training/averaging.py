"""A running average of a network's weights, which is less noisy than the latest ones."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn

Module = TypeVar("Module", bound=nn.Module)
Weights = tuple[Tensor, ...]


def frozen_copy(network: Module) -> Module:
    average = copy.deepcopy(network).requires_grad_(False).eval()
    for module in average.modules():
        if isinstance(module, nn.RNNBase):
            module.flatten_parameters()  # cuDNN wants them in one block, as a copy is not
    return average


def average_share(step: int) -> float:
    """The average spans about the last tenth of the steps, and at most the last hundred."""
    return max(10 / (step + 9), 0.01)


def update_average(averages: Weights, weights: Weights, share: Tensor) -> None:
    torch._foreach_lerp_(averages, weights, (share,) * len(averages))
