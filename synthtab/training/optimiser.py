"""Muon for the transformer's matrices, AdamW for all else.

`torch.optim.Muon` orthogonalises one matrix at a time in bf16, which is slow on a CPU without it.
"""

from collections import defaultdict

import torch
from torch import Tensor

from synthtab.models import TraDE

MOMENTUM = 0.9


class Optimiser:
    def __init__(self, network: TraDE, decay: float) -> None:
        self.decay = decay
        self.matrices: dict[torch.Size, list[Tensor]] = defaultdict(list)
        tables, biases = [], []
        for name, parameter in network.named_parameters():
            if parameter.ndim == 1:
                biases.append(parameter)
            elif name.startswith(("blocks.", "gru.")):
                self.matrices[parameter.shape].append(parameter)
            else:
                tables.append(parameter)
        self.velocities = {
            shape: torch.zeros(len(group), *shape, device=network.device)
            for shape, group in self.matrices.items()
        }
        self.adam = torch.optim.AdamW(
            [{"params": tables, "weight_decay": decay}, {"params": biases, "weight_decay": 0}],
            betas=(0.9, 0.99),
            fused=True,
        )

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for settings in self.adam.param_groups:
            settings["lr"] = rate
        self.adam.step()
        for shape, group in self.matrices.items():
            gradients = torch.stack([matrix.grad for matrix in group if matrix.grad is not None])
            velocity = self.velocities[shape].lerp_(gradients, 1 - MOMENTUM)
            updates = _orthogonalised(gradients.lerp(velocity, MOMENTUM))
            size = rate * max(1, shape[0] / shape[1]) ** 0.5
            for matrix, update in zip(group, updates, strict=True):
                matrix.mul_(1 - rate * self.decay).sub_(update, alpha=size)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Push every singular value towards one, by five Newton-Schulz steps with Muon's constants."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.mT if tall else x
