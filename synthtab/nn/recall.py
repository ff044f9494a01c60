"""What a row is told of its history, as a vector for each slot."""

from collections.abc import Sequence
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.batch import PAST_SCORES, POSITIONS, Batch, Past, Slot
from synthtab.nn.layers import FEATURES, fourier_features, weight

SMOOTH_FEATURES = 3  # of one octave: finer ones would mostly tell training rows apart
LEAST_GAIN = 0.05
FULL_CORRELATION = 0.3  # from which a past score has a gain of one
ROWS_A_STATE = 1000  # from which a past state has


class Recall(nn.Module):
    """A slot is told its own past, and a summary of its level's past and position.

    It is told nothing of a lower level. So a parent's cells are as likely in each of its rows.
    """

    nothing: Tensor
    depths: Tensor
    members: Tensor
    state_gains: Tensor
    score_gains: Tensor

    def __init__(self, slots: Sequence[Slot], width: int, generator: torch.Generator) -> None:
        super().__init__()
        *starts, states = accumulate((slot.states + 1 for slot in slots), initial=0)
        depths = torch.tensor([slot.depth for slot in slots])
        members = F.one_hot(depths).T.float()  # [levels, slots]
        members /= members.sum(1, keepdim=True).clamp(min=1).sqrt()
        self.register_buffer("nothing", torch.tensor(starts)[:, None], persistent=False)
        self.register_buffer("depths", depths, persistent=False)
        self.register_buffer("members", members, persistent=False)
        self.register_buffer("state_gains", torch.ones(len(slots)))
        self.register_buffer("score_gains", torch.ones(len(slots), PAST_SCORES))
        self._states = [slot.states for slot in slots]

        def small(*shape: int) -> nn.Parameter:
            return weight(*shape, width, scale=0.03, generator=generator)

        self.state_vectors = small(states)
        self.score_vectors = small(len(slots), PAST_SCORES * SMOOTH_FEATURES)
        self.position_vectors = small(len(members), (POSITIONS + 1) * FEATURES)
        self.summary = small(len(members), width)

    def forward(self, past: Past) -> Tensor:
        """[slots, rows, width]"""
        of_state = F.embedding(self.nothing + 1 + past.states[..., 0].T, self.state_vectors)
        shapes = fourier_features(past.scores.permute(1, 2, 0), 1)
        vectors = (
            self.score_vectors * self.score_gains.repeat_interleave(SMOOTH_FEATURES, 1)[..., None]
        )
        own = torch.baddbmm(self.state_gains[:, None, None] * of_state, shapes.mT, vectors)

        position = past.position.permute(1, 2, 0)  # [levels, any, rows]
        before, after = position[:, :1] + 1, position[:, 1:2] + 1
        numbers = torch.cat([(position + 2).log() / 2, before / (before + after + 1)], dim=1)
        of_position = torch.bmm(fourier_features(numbers).mT, self.position_vectors)
        of_levels = (self.members @ own.flatten(1)).unflatten(1, own.shape[1:])
        summaries = torch.baddbmm(of_position, of_levels, self.summary)
        return own + summaries.index_select(0, self.depths)

    @torch.no_grad()
    def set_gains(self, batch: Batch, rows: int) -> None:
        """Turn down what would sooner tell one training row from another than foretell a row.

        That is a score which goes with no later cell, and a state out of very many.
        """
        states = self.state_gains.new_tensor(self._states)
        self.state_gains.copy_((rows / ROWS_A_STATE / states).sqrt().clamp(LEAST_GAIN, 1))
        for slot, gains in enumerate(self.score_gains):
            later = batch.take(batch.past_states[:, slot, 0] >= 0)
            now = later.scores[:, self.depths >= self.depths[slot]].flatten(1)
            past, now = (
                F.normalize(t - t.mean(0), dim=0) for t in (later.past_scores[:, slot], now)
            )
            correlations = (past.T @ now).abs().amax(1) - 4 / max(later.rows, 1) ** 0.5
            gains.copy_((correlations / FULL_CORRELATION).clamp(LEAST_GAIN, 1))
