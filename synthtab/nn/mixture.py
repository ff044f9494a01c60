"""A mixture of Gaussians over normal scores, cut off at bounds.

A number has a score in each of several views: as itself, or as a residual from other columns.
Each view has its share of the components, so the network chooses row by row which one suits.
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

VIEWS = 4
NARROWEST = 1e-3
TINY = 1e-20
FARTHEST = 7.0
SHORT_AXIS = 16  # floats in the widest vector register


@dataclass(frozen=True)
class Mixture:
    """Spans are [..., views, 2]: the centre and the half-width.

    Parameters are [views, components, ...], since arithmetic is slow along a short last axis.
    """

    weights: Tensor
    means: Tensor
    scales: Tensor

    @classmethod
    def from_raw(cls, raw: Tensor) -> Self:
        """`raw` is [..., 3 * views * components]."""
        logits, means, scales = raw.movedim(-1, 0).contiguous().chunk(3)
        parts = logits.softmax(0), means, scales.clamp(max=2).exp() + NARROWEST
        return cls(*(part.unflatten(0, (VIEWS, -1)) for part in parts))

    @classmethod
    def gaussian(cls, mean: Tensor, raw_scale: Tensor) -> Self:
        """A single component, in the last view."""
        means = mean.expand(VIEWS, 1, *mean.shape)
        weights = torch.cat([torch.zeros_like(means[1:]), torch.ones_like(means[:1])])
        return cls(weights, means, (raw_scale.clamp(max=2).exp() + NARROWEST).expand_as(means))

    def log_mass(self, span: Tensor) -> Tensor:
        centre, half = _by_view(span)
        _, below, above = self._tails(centre, half)
        narrowing, log_common = _narrowing(half)
        masses = self.weights * narrowing * (above - below)
        return (masses.sum((0, 1)) + TINY).log() + log_common

    def log_prob(self, cell: Tensor, bounds: Tensor) -> Tensor:
        """The log-probability that a draw within `bounds` falls in `cell`."""
        return self.log_mass(cell) - self.log_mass(bounds)

    def sample(
        self, bounds: Tensor, generator: torch.Generator, quantiles: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """A view, and a score in it: at uniform `quantiles` of its component, or at random ones."""
        centre, half = _by_view(bounds)
        side, below, above = self._tails(centre, half)
        masses = _narrowing(half)[0] * (self.weights * (above - below) + TINY)
        chosen = choose(masses.flatten(0, 1).movedim(0, -1), generator)
        side, below, above, mean, scale = (
            tensor.flatten(0, 1).gather(0, chosen[None])[0]
            for tensor in (side, below, above, self.means, self.scales)
        )
        along = uniform(below, generator) if quantiles is None else 0.5 + side * (quantiles - 0.5)
        share = torch.lerp(below, above, along).clamp(TINY, 1 - 1e-7)
        normal = torch.special.ndtri(share.cpu() if share.is_mps else share)  # which MPS lacks
        return chosen // masses.shape[1], mean + side * scale * normal.to(mean.device)

    def reparameterise(self, cell: Tensor, bounds: Tensor) -> Tensor:
        """A drawn cell's score in the last view, with a gradient that keeps its quantile."""
        start, end = bounds[..., 0] - bounds[..., 1], cell[..., 0]
        before = torch.stack([(start + end) / 2, (end - start) / 2], dim=-1)
        quantile = self.log_prob(before, bounds).exp()
        density = self.log_prob(cell, bounds).exp() / (2 * cell[..., -1, 1] + TINY)
        return end[..., -1] - (quantile - quantile.detach()) / density.detach().clamp(min=0.01)

    def _tails(self, centre: Tensor, half: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each component's CDF at both ends, mirrored into the left tail, where floats are fine."""
        offset = centre - self.means
        side = -offset.new_ones(()).copysign(offset.detach())
        unit = math.sqrt(0.5) / self.scales
        distance, reach = -side * offset * unit, half.clamp(min=NARROWEST) * unit
        # Past this, erfc gives subnormal floats, which are as good as zero and far slower.
        below, above = (torch.erfc((distance + end).clamp(max=FARTHEST)) for end in (reach, -reach))
        return side, 0.5 * below, 0.5 * above


def _by_view(span: Tensor) -> tuple[Tensor, Tensor]:
    """[..., views, 2] -> the centre and the half-width, each [views, 1, ...]."""
    centre, half = span.movedim((-1, -2), (0, 1)).contiguous().unsqueeze(2)
    return centre, half


def _narrowing(half: Tensor) -> tuple[Tensor, Tensor]:
    """A span too narrow for float32 is measured wider and scaled back, by these two factors."""
    factors = (half / NARROWEST).clamp(1e-30, 1)
    common = factors.amax(0)
    return factors / common, common[0].log()


def uniform(like: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(like.shape, device=like.device, generator=generator)


def softmax(logits: Tensor) -> Tensor:
    """Along the last axis. A CPU is several times as quick if a short one is moved to the front."""
    if logits.shape[-1] >= SHORT_AXIS:
        return logits.softmax(-1)
    return logits.movedim(-1, 0).contiguous().softmax(0).movedim(0, -1).contiguous()


def choose(weights: Tensor, generator: torch.Generator) -> Tensor:
    """Draw an index along the last axis in proportion to `weights`."""
    running = weights.contiguous().cumsum(-1)
    total = running[..., -1:]
    found = torch.searchsorted(running, total * (1 - uniform(total, generator)))[..., 0]
    return found.clamp(max=weights.shape[-1] - 1)  # NaN, from a fit that diverged, sorts last
