"""What a row is told of its history, as a vector for each slot."""

from collections.abc import Sequence
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.batch import PAST_SCORES, POSITIONS, Past, Slot
from synthtab.nn.layers import FEATURES, fourier_features, weight


class Recall(nn.Module):
    """A slot is told its own past, and a summary of its level's past and position.

    It is told nothing of a lower level. So a parent's cells are as likely in each of its rows.
    """

    nothing: Tensor
    depths: Tensor
    members: Tensor

    def __init__(self, slots: Sequence[Slot], width: int, generator: torch.Generator) -> None:
        super().__init__()
        *starts, states = accumulate((slot.states + 1 for slot in slots), initial=0)
        depths = torch.tensor([slot.depth for slot in slots])
        members = F.one_hot(depths).T.float()  # [levels, slots]
        members /= members.sum(1, keepdim=True).clamp(min=1).sqrt()
        self.register_buffer("nothing", torch.tensor(starts)[:, None], persistent=False)
        self.register_buffer("depths", depths, persistent=False)
        self.register_buffer("members", members, persistent=False)

        def small(*shape: int) -> nn.Parameter:
            return weight(*shape, width, scale=0.03, generator=generator)

        self.state_vectors = small(states)
        self.score_vectors = small(len(slots), PAST_SCORES * FEATURES)
        self.position_vectors = small(len(members), (POSITIONS + 1) * FEATURES)
        self.summary = small(len(members), width)

    def forward(self, past: Past) -> Tensor:
        """[slots, rows, width]"""
        of_state = F.embedding(self.nothing + 1 + past.states[..., 0].T, self.state_vectors)
        shapes = fourier_features(past.scores.permute(1, 2, 0))
        own = torch.baddbmm(of_state, shapes.mT, self.score_vectors)

        position = past.position[:, : len(self.members)].permute(1, 2, 0)  # [levels, any, rows]
        before, after = position[:, :1] + 1, position[:, 1:2] + 1
        numbers = torch.cat([(position + 2).log() / 2, before / (before + after + 1)], dim=1)
        of_position = torch.bmm(fourier_features(numbers).mT, self.position_vectors)
        of_levels = (self.members @ own.flatten(1)).unflatten(1, own.shape[1:])
        summaries = torch.baddbmm(of_position, of_levels, self.summary)
        return own + summaries.index_select(0, self.depths)
