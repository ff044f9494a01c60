"""Muon for the trunk's matrices, AdamW for all else.

The classes of `torch.optim` take seconds to import the compiler, and its Muon orthogonalises one
matrix at a time in bf16, which is slow on a CPU without it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

MOMENTUM = 0.9
INPUTS = "state_vectors", "score_vectors", "static_attention"
RECALL_DECAY = 10  # times the usual, since a row's past tells it apart more readily than its cells


class Optimiser:
    def __init__(
        self, network: nn.Module, decay: float, *, muon: bool = True, input_rate: float = 1.0
    ) -> None:
        matrices: dict[torch.Size, list[int]] = defaultdict(list)
        tables: list[int] = []
        biases: list[int] = []
        recalled: list[int] = []
        inputs: list[int] = []
        for place, (name, parameter) in enumerate(network.named_parameters()):
            if not parameter.requires_grad:
                continue
            if parameter.ndim == 1 or name.endswith("bias"):
                biases.append(place)
            elif muon and parameter.ndim == 2 and name.startswith("trunk."):
                matrices[parameter.shape].append(place)
            elif name.startswith(("recall.", "briefing.")):
                recalled.append(place)
            elif input_rate != 1 and name.endswith(INPUTS):
                inputs.append(place)
            else:
                tables.append(place)
        kinds: list[tuple[Callable[[list[Tensor], float], _AdamW | _Muon], list[int], float]]
        kinds = [(_AdamW, tables, decay), (_AdamW, biases, 0)]
        kinds += [(_AdamW, recalled, min(RECALL_DECAY * decay, 1))] if recalled else []
        kinds += [(partial(_AdamW, share=input_rate), inputs, decay)] if inputs else []
        kinds += [(_Muon, alike, decay) for alike in matrices.values()]
        weights = list(network.parameters())
        self.groups = [(kind([weights[p] for p in places], d), places) for kind, places, d in kinds]

    @property
    def state(self) -> list[Tensor]:
        """All that it remembers. Write into these to restore it."""
        return [tensor for group, _ in self.groups for tensor in group.state]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: Tensor) -> None:
        """`gradients` has one for each of the network's parameters."""
        for group, places in self.groups:
            group.step([gradients[place] for place in places], rate)


class _AdamW:
    def __init__(self, members: list[Tensor], decay: float, share: float = 1.0) -> None:
        """It takes this `share` of the rate, but decays as it would with all of it."""
        self.members, self.decay, self.share = members, decay / share, share
        self.means = [torch.zeros_like(member) for member in members]
        self.squares = [torch.zeros_like(member) for member in members]
        self.steps = [member.new_zeros(()) for member in members]
        self.state = [*self.means, *self.squares, *self.steps]

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        adamw(
            self.members,
            gradients,
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            capturable=True,
            amsgrad=False,
            beta1=MOMENTUM,
            beta2=0.99,
            lr=self.share * rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )


class _Muon:
    """Matrices of one shape, updated together."""

    def __init__(self, members: list[Tensor], decay: float) -> None:
        self.members, self.decay = members, decay
        self.velocity = members[0].new_zeros(len(members), *members[0].shape)
        self.state = [self.velocity]

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        stacked = torch.stack(gradients)
        self.velocity.lerp_(stacked, 1 - MOMENTUM)
        updates = _orthogonalised(stacked.lerp(self.velocity, MOMENTUM))
        size = rate * max(1, stacked.shape[1] / stacked.shape[2]) ** 0.5
        torch._foreach_mul_(self.members, 1 - rate * self.decay)
        torch._foreach_sub_(self.members, (size * updates).unbind())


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
