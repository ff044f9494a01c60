"""What a row is told of other tables' rows, as a vector for each slot."""

from collections.abc import Sequence
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.batch import Cue
from synthtab.nn.layers import fourier_features, weight

OCTAVES = 2  # finer ones would mostly tell one parent from another


class Briefing(nn.Module):
    """Cues take no slots, so a row may have many at little cost."""

    first_state: Tensor
    gains: Tensor

    def __init__(
        self, cues: Sequence[Cue], slots: int, width: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        *starts, states = accumulate((cue.states for cue in cues), initial=0)
        gains = torch.tensor([cue.gain for cue in cues])
        gains /= gains.norm().clamp(min=1).sqrt()
        self.register_buffer("first_state", torch.tensor(starts), persistent=False)
        self.register_buffer("gains", gains[:, None], persistent=False)
        self.state_vectors = weight(states, width, scale=0.03, generator=generator)
        features = len(cues) * (1 + 2 * OCTAVES)
        self.score_vectors = weight(features, width, scale=0.03, generator=generator)
        self.emphases = nn.Parameter(torch.zeros(slots, 1, width))

    def forward(self, cues: Tensor) -> Tensor:
        """[rows, cues, 2] -> [slots, rows, width]"""
        states, scores = cues.unbind(2)
        of_states = F.embedding(self.first_state + states.long(), self.state_vectors)
        shapes = fourier_features(scores.T, OCTAVES).unflatten(0, (len(self.gains), -1))
        of_scores = (self.gains[..., None] * shapes).flatten(0, 1).T @ self.score_vectors
        return ((self.gains * of_states).sum(1) + of_scores) * (1 + self.emphases)
