"""A mixture of Gaussians over normal scores, cut off at bounds.

A number has a score in each of several views: as itself, or as what is left after other columns.
Each view has its share of the components, so the network chooses row by row which one suits.
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

VIEWS = 4
NARROWEST = 1e-3
TINY = 1e-20


@dataclass(frozen=True)
class Mixture:
    """Parameters are [..., views, components]. Spans are [..., views, 2]: centre and half-width."""

    weights: Tensor
    means: Tensor
    scales: Tensor

    @classmethod
    def from_raw(cls, raw: Tensor) -> Self:
        logits, means, scales = raw.chunk(3, dim=-1)
        parts = logits.softmax(-1), means, scales.clamp(max=2).exp() + NARROWEST
        return cls(*(part.unflatten(-1, (VIEWS, -1)) for part in parts))

    def log_mass(self, span: Tensor) -> Tensor:
        _, below, above = self._tails(span)
        narrowing, log_common = _narrowing(span)
        masses = self.weights * narrowing * (above - below)
        return (masses.sum((-2, -1)) + TINY).log() + log_common

    def log_prob(self, cell: Tensor, bounds: Tensor) -> Tensor:
        """The log-probability that a draw within `bounds` falls in `cell`."""
        return self.log_mass(cell) - self.log_mass(bounds)

    def sample(self, bounds: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """A view, and a score in it."""
        side, below, above = self._tails(bounds)
        masses = _narrowing(bounds)[0] * (self.weights * (above - below) + TINY)
        chosen = choose(masses.flatten(-2), generator)
        side, below, above, mean, scale = (
            tensor.flatten(-2).gather(-1, chosen[..., None])[..., 0]
            for tensor in (side, below, above, self.means, self.scales)
        )
        share = torch.lerp(below, above, uniform(below, generator)).clamp(TINY, 1 - 1e-7)
        return chosen // masses.shape[-1], mean + side * scale * torch.special.ndtri(share)

    def reparameterise(self, cell: Tensor, bounds: Tensor) -> Tensor:
        """A drawn cell's score in the last view, with a gradient that keeps its quantile."""
        start, end = bounds[..., 0] - bounds[..., 1], cell[..., 0]
        before = torch.stack([(start + end) / 2, (end - start) / 2], dim=-1)
        quantile = self.log_prob(before, bounds).exp()
        density = self.log_prob(cell, bounds).exp() / (2 * cell[..., -1, 1] + TINY)
        return end[..., -1] - (quantile - quantile.detach()) / density.detach().clamp(min=0.01)

    def _tails(self, span: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each component's CDF at both ends, mirrored into the left tail, where floats are fine."""
        offset = span[..., :1] - self.means
        side = 1 - 2 * (offset > 0).to(offset.dtype)
        unit, half = math.sqrt(0.5) / self.scales, span[..., 1:].clamp(min=NARROWEST)
        centre, reach = -side * offset * unit, half * unit
        return side, 0.5 * torch.erfc(centre + reach), 0.5 * torch.erfc(centre - reach)


def _narrowing(span: Tensor) -> tuple[Tensor, Tensor]:
    """A span too narrow for float32 is measured wider and scaled back, by these two factors."""
    factors = (span[..., 1:] / NARROWEST).clamp(1e-30, 1)
    common = factors.amax(-2, keepdim=True)
    return factors / common, common[..., 0, 0].log()


def uniform(like: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(like.shape, device=like.device, generator=generator)


def choose(weights: Tensor, generator: torch.Generator) -> Tensor:
    """Draw an index along the last axis in proportion to `weights`."""
    running = F.normalize(weights, p=1, dim=-1, eps=TINY).cumsum(-1)
    total = running[..., -1:]
    return (running < total * (1 - uniform(total, generator))).sum(-1)
