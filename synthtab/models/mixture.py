"""A mixture of Gaussians on the line of normal scores, cut off at bounds."""

import math
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

NARROWEST = 1e-3
TINY = 1e-20


@dataclass(frozen=True)
class Mixture:
    """Parameters have the shape [..., components], and intervals [..., 2]."""

    weights: Tensor
    means: Tensor
    scales: Tensor

    @classmethod
    def from_raw(cls, raw: Tensor) -> Self:
        logits, means, scales = raw.chunk(3, dim=-1)
        return cls(logits.softmax(-1), means, scales.clamp(max=2).exp() + NARROWEST)

    def __getitem__(self, rows: Tensor) -> "Mixture":
        return Mixture(self.weights[rows], self.means[rows], self.scales[rows])

    def mass(self, interval: Tensor) -> Tensor:
        _, below, above = self._tails(interval)
        return (self.weights * (above - below)).sum(-1).clamp(min=0) + TINY

    def log_prob(self, interval: Tensor, bounds: Tensor) -> Tensor:
        """The log-probability that a draw within `bounds` falls in `interval`."""
        return self.mass(interval).log() - self.mass(bounds).log()

    def density(self, score: Tensor) -> Tensor:
        distance = (score[..., None] - self.means) / self.scales
        heights = (-0.5 * distance.square()).exp() / (self.scales * math.sqrt(2 * math.pi))
        return (self.weights * heights).sum(-1)

    def sample(self, bounds: Tensor, generator: torch.Generator) -> Tensor:
        side, below, above = self._tails(bounds)
        chosen = choose(self.weights * (above - below) + TINY, generator)[..., None]
        side, below, above, mean, scale = (
            tensor.gather(-1, chosen)[..., 0]
            for tensor in (side, below, above, self.means, self.scales)
        )
        share = torch.lerp(below, above, uniform(below, generator)).clamp(TINY, 1 - 1e-7)
        return (mean + side * scale * torch.special.ndtri(share)).clamp(*bounds.unbind(-1))

    def reparameterise(self, score: Tensor, bounds: Tensor) -> Tensor:
        """Give a drawn score its gradient: it moves so as to stay at the same quantile."""
        whole = self.mass(bounds)
        quantile = self.mass(torch.stack([bounds[..., 0], score], dim=-1)) / whole
        slope = (self.density(score) / whole).detach().clamp(min=0.01)
        return score - (quantile - quantile.detach()) / slope

    def _tails(self, interval: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each component's CDF at both ends, mirrored into the left tail, where floats are fine."""
        low, high = ((end[..., None] - self.means) / self.scales for end in interval.unbind(-1))
        side = 1 - 2 * (low + high > 0).to(low.dtype)
        low, high = (0.5 * torch.erfc(end * side * -math.sqrt(0.5)) for end in (low, high))
        return side, torch.minimum(low, high), torch.maximum(low, high)


def uniform(like: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(like.shape, device=like.device, generator=generator)


def choose(weights: Tensor, generator: torch.Generator) -> Tensor:
    """Draw an index along the last axis in proportion to `weights`."""
    running = F.normalize(weights, p=1, dim=-1, eps=TINY).cumsum(-1)
    total = running[..., -1:]
    return (running < total * (1 - uniform(total, generator))).sum(-1)
