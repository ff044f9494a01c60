"""The network for arrays, with the paper's own heads: a Gaussian mixture, or a sigmoid."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.layers import OCTAVES, fourier_features, weight
from synthtab.nn.mixture import choose, uniform
from synthtab.nn.registry import design_of
from synthtab.nn.trunk import Architecture

LOG_SCALES = -9.0, 4.0


class Conditionals(NamedTuple):
    """Each cell's distribution, given the cells before it. A binary one's logit is `means[0]`."""

    means: Tensor  # [columns, components, rows]
    log_weights: Tensor
    log_scales: Tensor
    binary: Tensor  # [columns, 1]

    def log_prob(self, x: Tensor) -> Tensor:
        """[columns, rows] -> the same."""
        terms = self.log_weights - self.log_scales - self._deviations(x).square() / 2
        of_bits = F.logsigmoid((2 * x - 1) * self.means[:, 0])
        return torch.where(self.binary, of_bits, terms.logsumexp(1) - math.log(2 * math.pi) / 2)

    @torch.no_grad()
    def sample(self, generator: torch.Generator) -> Tensor:
        chosen = choose(self.log_weights.exp().mT, generator)[:, None]
        mean, log_scale = (each.gather(1, chosen)[:, 0] for each in (self.means, self.log_scales))
        normal = torch.randn(mean.shape, device=mean.device, generator=generator)
        bits = uniform(mean, generator) < self.means[:, 0].sigmoid()
        return torch.where(self.binary, bits, mean + log_scale.exp() * normal)

    def reparameterise(self, x: Tensor, temperature: float, generator: torch.Generator) -> Tensor:
        """The drawn `x`, with the gradient that keeps its quantile or, for a bit, its noise."""
        quantile = (self.log_weights.exp() * torch.special.ndtr(self._deviations(x))).sum(1)
        moved = -quantile / self.log_prob(x).detach().exp().clamp(min=0.01)
        # A bit is 1 when its uniform noise is below its chance. Draw noise that agrees with it.
        logit = self.means[:, 0]
        noise = torch.lerp(1 - x.clamp(0, 1), logit.detach().sigmoid(), uniform(x, generator))
        soft = ((logit - noise.logit(1e-6)) / temperature).sigmoid()
        path = torch.where(self.binary, soft, moved)
        return x + (path - path.detach())

    def _deviations(self, x: Tensor) -> Tensor:
        return (x[:, None] - self.means) * (-self.log_scales).exp()


class ArrayNetwork(nn.Module):
    """Rows are [rows, columns]: standardised numbers, and 0 or 1 in the `binary` columns."""

    binary: Tensor
    anchors: Tensor | None

    def __init__(
        self,
        binary: Tensor,
        architecture: Architecture,
        generator: torch.Generator,
        *,
        octaves: int = OCTAVES,
        window: int = 0,
        anchors: Tensor | None = None,
    ) -> None:
        """With `anchors`, a component's mean and scale are learned in units of its own span."""
        super().__init__()
        self.design = design = design_of(architecture.name)
        self.register_buffer("binary", binary[:, None], persistent=False)
        width, own = architecture.width, len(binary) if design.by_slot else 1
        components = 1 if design.linear or binary.all() else architecture.components
        self.octaves = 0 if design.linear or binary.all() else octaves
        self.register_buffer("anchors", anchors if components > 1 else None, persistent=False)

        inputs = 1 + 2 * self.octaves - design.tied
        self.value_vectors = weight(own, inputs, width, scale=0.3, generator=generator)
        self.slot_vectors = weight(own, 1, width, scale=0.3, generator=generator)
        if design.dense:  # where hundreds of these would add up to one restless bias
            self.slot_vectors.requires_grad_(False).zero_()
        self.trunk = design.trunk(len(binary), architecture, generator)
        self.heads = nn.Parameter(torch.zeros(own, 3 * components, width))
        flat, means = torch.zeros(components), torch.linspace(-2, 2, components + 2)[1:-1]
        start = torch.cat([means, flat, flat - math.log(components) / 2])
        self.bias = nn.Parameter(start[:, None].repeat(own, 1, 1) * (self.anchors is None))
        self.window_vectors = (
            weight(window, width, scale=window**-0.5, generator=generator) if window else None
        )

    def forward(self, rows: Tensor, inputs: Tensor | None = None) -> Tensor:
        """[rows, columns]: the log-density of each cell, after its row's cells or `inputs`'s."""
        return self.predict(rows if inputs is None else inputs).log_prob(rows.T).T

    def predict(self, rows: Tensor) -> Conditionals:
        inputs = F.pad(self._embed(rows.T[:-1], slice(-1)), (0, 0, 0, 0, 1, 0))
        if self.window_vectors is not None:
            window = len(self.window_vectors)
            recent = F.pad(rows.T[:-1], (0, 0, window, 0)).unfold(0, window, 1)
            inputs = inputs + recent @ self.window_vectors
        return self._conditionals(self.trunk(inputs + self.slot_vectors), slice(None))

    @torch.no_grad()
    def sample(self, count: int, generator: torch.Generator) -> Tensor:
        cache, starts = self.trunk.cache(count), self._each(self.slot_vectors).expand(-1, count, -1)
        drawn: list[Tensor] = []
        for cache.slot, start in enumerate(starts.split(1)):
            own, last = slice(cache.slot, cache.slot + 1), slice(cache.slot - 1, cache.slot)
            x = start + self._embed(drawn[-1], last) if drawn else start
            if drawn and self.window_vectors is not None:
                recent = torch.cat(drawn[-len(self.window_vectors) :])
                x = x + recent.T @ self.window_vectors[-len(recent) :]
            drawn.append(self._conditionals(self.trunk(x, cache), own).sample(generator))
        return torch.cat(drawn).T

    def _embed(self, x: Tensor, columns: slice) -> Tensor:
        """[columns, rows] -> [columns, rows, width]"""
        vectors = self._each(self.value_vectors)[columns]
        if self.design.tied:
            vectors = torch.cat([self.heads[columns, :1], vectors], dim=1)
        return torch.bmm(fourier_features(x[:, None], self.octaves).mT, vectors)

    def _conditionals(self, hidden: Tensor, columns: slice) -> Conditionals:
        bias, heads = self._each(self.bias)[columns], self._each(self.heads)[columns]
        raw = torch.baddbmm(bias, heads, hidden.mT, alpha=hidden.shape[-1] ** -0.5)
        means, logits, log_scales = raw.chunk(3, dim=1)
        if self.design.linear:
            log_scales = bias[:, -1:].expand_as(means)
        if self.anchors is not None:
            centres, widths = self.anchors[:, columns]
            means, log_scales = centres.addcmul(widths, means), log_scales + widths.log()
        log_scales = log_scales.clamp(*LOG_SCALES)
        return Conditionals(means, logits.log_softmax(1), log_scales, self.binary[columns])

    def _each(self, vectors: Tensor) -> Tensor:
        return vectors.expand(len(self.binary), -1, -1)
