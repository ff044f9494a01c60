"""A small language model for a row's texts: an LSTM that is told the rest of the row.

Each text's length is drawn first, with 0 for a blank. At each token the LSTM knows how many are
left, so it ends its sentence in time. A later text is also told the earlier ones' words.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.batch import Cue
from synthtab.nn.briefing import Briefing
from synthtab.nn.layers import weight
from synthtab.nn.mixture import choose
from synthtab.nn.recurrent import recurrent

BANDS = (256, 1280)  # where the commonest tokens end, and the next commonest
LEFT = (*range(13), 15, 19, 25, 35, 50, 80)  # how finely it knows the number of tokens to come
LENGTH_WIDTH = 64
CALIBRATIONS, NEVER = 4, 1e-9


class Passages(NamedTuple):
    """Rows with their texts. The tokens lie end to end, and a part of the rows shares them all."""

    cues: Tensor  # [rows, cues, 2]
    bins: Tensor  # [rows, columns]: the nearest of the lengths that can be drawn
    lengths: Tensor  # [rows, columns]
    starts: Tensor  # [rows, columns]
    tokens: Tensor
    counted: Tensor  # for each token, whether it has a loss

    def take(self, rows: Tensor) -> "Passages":
        cues, bins, lengths, starts = (tensor[rows] for tensor in self[:4])
        return Passages(cues, bins, lengths, starts, self.tokens, self.counted)

    def to(self, device: torch.device) -> "Passages":
        return Passages(*(tensor.to(device) for tensor in self))

    def by_length(self, pieces: int) -> list[Tensor]:
        """The rows in groups that need little padding."""
        return list(self.lengths.sum(1).argsort(stable=True).chunk(pieces))


class Lengths(nn.Module):
    """It has weights of its own, so that the many words do not drown out a row's one blank."""

    def __init__(
        self, cues: Sequence[Cue], bins: Sequence[int], generator: torch.Generator
    ) -> None:
        super().__init__()
        self.briefing = Briefing(cues, len(bins), LENGTH_WIDTH, generator)
        self.inputs, self.outputs = (
            nn.ParameterList(weight(n, LENGTH_WIDTH, scale=0.03, generator=generator) for n in bins)
            for _ in range(2)
        )
        self.biases = nn.ParameterList(nn.Parameter(torch.zeros(count)) for count in bins)

    def forward(self, cues: Tensor, bins: Tensor, column: int) -> Tensor:
        """[rows, bins]: logits, which depend on the `bins` of the earlier columns alone."""
        earlier = sum(self.inputs[c][bins[:, c]] for c in range(column))
        hidden = F.gelu(self.briefing(cues)[column] + earlier)
        logits = F.linear(hidden, self.outputs[column])
        # Being filled is learned once, and not again for each length.
        return torch.cat([4 * logits[:, :1], logits[:, 1:] / 4], 1) + self.biases[column]

    @torch.no_grad()
    def calibrate(self, rows: Passages) -> None:
        """Move the biases until each length, and the blank, is drawn as often as these have it."""
        for column, bias in [*enumerate(self.biases)] * CALIBRATIONS:
            drawn = self(rows.cues, rows.bins, column).softmax(1).sum(0)
            real = rows.bins[:, column].bincount(minlength=len(bias))
            bias += ((real + NEVER) / (drawn + NEVER)).log()


class _Trunk(nn.Module):
    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.lstm = recurrent(nn.LSTM, width, generator)
        # Of the earlier texts, of the context past the LSTM, and of the LSTM's output.
        self.recall, self.skip, self.out = (
            weight(width, width, scale=0.3 * width**-0.5, generator=generator) for _ in range(3)
        )


class LanguageModel(nn.Module):
    """Tokens are numbered from the commonest. A softmax picks a band, and then a token in it.

    So most tokens cost little, however large the vocabulary (Grave and others, 2017).
    """

    def __init__(
        self,
        tokens: int,
        bins: Sequence[int],
        cues: Sequence[Cue],
        width: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.edges = [0, *(edge for edge in BANDS if edge < tokens), tokens]
        self.start = tokens + 1  # after the one for any rare token, which is read but never drawn
        gates = len(self.edges) - 2
        self.lengths = Lengths(cues, bins, generator)
        self.briefing = Briefing(cues, len(bins), width, generator)
        self.column_vectors = weight(len(bins), width, scale=0.1, generator=generator)
        self.left_vectors = weight(len(LEFT) + 1, width, scale=0.1, generator=generator)
        self.token_vectors = weight(tokens + 2 + gates, width, scale=0.1, generator=generator)
        self.bias = nn.Parameter(torch.zeros(tokens + 2 + gates))
        self.trunk = _Trunk(width, generator)

    @torch.no_grad()
    def start_at_frequencies(self, rows: Passages) -> None:
        self.lengths.calibrate(rows)
        counts = rows.tokens[rows.counted].bincount(minlength=len(self.bias)) + 1.0
        for gate, (low, high) in enumerate(pairwise(self.edges[1:]), self.start + 1):
            counts[gate] = counts[low:high].sum()
        self.bias.copy_(counts.log())

    def forward(self, rows: Passages) -> tuple[Tensor, Tensor]:
        """Each row's log-likelihood, and how many lengths and tokens that is a sum over."""
        count, columns = rows.lengths.shape
        told, bands, earlier = self._told(rows.cues), self._bands(), 0 * self.column_vectors[0]
        total, terms = told.new_zeros(count), told.new_full((count,), columns)
        for column, lengths in enumerate(rows.lengths.T):
            logits = self.lengths(rows.cues, rows.bins, column)
            total = total - F.cross_entropy(logits, rows.bins[:, column], reduction="none")
            places = torch.arange(max(int(lengths.max()), 1), device=lengths.device)[:, None]
            at = (rows.starts[:, column] + places).clamp(max=len(rows.tokens) - 1)
            tokens, counted = rows.tokens[at], rows.counted[at] & (places < lengths)
            context = told[column] + F.linear(earlier, self.trunk.recall)
            read = self._read(F.pad(tokens, (0, 0, 1, 0), value=self.start))
            hidden, _ = self.trunk.lstm(read[:-1] + self._left(lengths - places) + context)
            owners = counted.nonzero()[:, 1]
            outputs = self._outputs(hidden[counted], F.linear(context, self.trunk.skip)[owners])
            total = total.index_add(0, owners, self._log_probs(outputs, tokens[counted], bands))
            terms += counted.sum(0)
            if column + 1 < columns:
                earlier = earlier + _gist(read[1:], lengths)
        return total, terms

    @torch.no_grad()
    def draw(
        self, cues: Tensor, lengths: Tensor, generator: torch.Generator, temperature: float = 1
    ) -> list[Tensor]:
        """For each column, its texts' tokens, end to end."""
        told, earlier, drawn = self._told(cues), 0 * self.column_vectors[0], []
        bands = [(vectors / temperature, bias / temperature) for vectors, bias in self._bands()]
        for column, wanted in enumerate(lengths.T):
            sizes, order = wanted.sort(descending=True, stable=True)
            context = (told[column] + F.linear(earlier, self.trunk.recall))[order]
            skipped, read = F.linear(context, self.trunk.skip), torch.zeros_like(context)
            tokens = sizes.new_full((int(sizes[0]) + 1, len(sizes)), self.start)
            inside = torch.arange(len(tokens) - 1, device=sizes.device)[:, None] < sizes
            state = (torch.zeros_like(context[None]),) * 2
            for place, open_rows in enumerate(inside.sum(1).tolist()):
                some = slice(open_rows)  # the texts that go on
                inputs = self._read(tokens[place, some]) + self._left(sizes[some] - place)
                state = state[0][:, some], state[1][:, some]
                hidden, state = self.trunk.lstm((inputs + context[some])[None], state)
                outputs = self._outputs(hidden[0], skipped[some])
                tokens[place + 1, some] = self._choose(outputs, bands, generator)
                read[some] += self._read(tokens[place + 1, some])
            back = order.argsort()
            drawn.append(tokens[1:].T[back][inside.T[back]])
            earlier = earlier + _gist(read[None, back], wanted)
        return drawn

    def _told(self, cues: Tensor) -> Tensor:
        return self.briefing(cues) + self.column_vectors[:, None]

    def _read(self, tokens: Tensor) -> Tensor:
        return F.layer_norm(F.embedding(tokens, self.token_vectors), self.token_vectors.shape[1:])

    def _left(self, left: Tensor) -> Tensor:
        return 5 * F.embedding(torch.bucketize(left, left.new_tensor(LEFT)), self.left_vectors)

    def _outputs(self, hidden: Tensor, skipped: Tensor) -> Tensor:
        return F.linear(F.layer_norm(hidden, hidden.shape[1:]), self.trunk.out) + skipped

    def _bands(self) -> list[tuple[Tensor, Tensor]]:
        """The vectors and biases of each band. The first ends with a gate to each of the others."""

        def cut(table: Tensor) -> list[Tensor]:
            first, *others, _, gates = table.tensor_split([*self.edges[1:], self.start + 1])
            return [torch.cat([first, gates]), *others]

        return list(zip(cut(self.token_vectors), cut(self.bias), strict=True))

    def _log_probs(
        self, outputs: Tensor, tokens: Tensor, bands: list[tuple[Tensor, Tensor]]
    ) -> Tensor:
        first, losses = tokens.clone(), outputs.new_zeros(len(tokens))
        for gate, (low, high) in enumerate(pairwise(self.edges[1:])):
            rows = ((tokens >= low) & (tokens < high)).nonzero()[:, 0]
            first[rows] = self.edges[1] + gate
            logits = F.linear(outputs[rows], *bands[gate + 1])
            losses = losses.index_add(
                0, rows, F.cross_entropy(logits, tokens[rows] - low, reduction="none")
            )
        return -losses - F.cross_entropy(F.linear(outputs, *bands[0]), first, reduction="none")

    def _choose(
        self, outputs: Tensor, bands: list[tuple[Tensor, Tensor]], generator: torch.Generator
    ) -> Tensor:
        first = choose(F.linear(outputs, *bands[0]).softmax(1), generator)
        tokens = first.clone()
        for gate, low in enumerate(self.edges[1:-1]):
            rows = (first == self.edges[1] + gate).nonzero()[:, 0]
            shares = F.linear(outputs[rows], *bands[gate + 1]).softmax(1)
            tokens[rows] = low + choose(shares, generator)
        return tokens


def _gist(read: Tensor, lengths: Tensor) -> Tensor:
    """[places, rows, width] -> [rows, width]: a text as a bag of its tokens."""
    inside = torch.arange(len(read), device=read.device)[:, None] < lengths
    return (read * inside[..., None]).sum(0) / lengths.clamp(min=1)[:, None] ** 0.75
