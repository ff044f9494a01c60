"""Drawing rows from the network, one slot at a time, with cached state."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from synthtab.cells import Cells, Floats, Ints, Rows, concatenate, take
from synthtab.codecs import Encoded, Offer, TableCodec, stack
from synthtab.errors import SynthtabError
from synthtab.models import Batch, Mixture, TraDE
from synthtab.models.mixture import choose

GIVE_UP_AFTER = 20_000  # rows in a row that break a rule


def sample(network: TraDE, codec: TableCodec, count: int, generator: torch.Generator) -> Rows:
    """Exactly `count` rows that keep every rule. A row that runs into a dead end is drawn again."""
    chunks: list[Rows] = []
    missing, fruitless = count, 0
    while missing or not chunks:
        size = min(missing + missing // 20 + 16 + fruitless, codec.chunk_rows)
        drawing = _Drawing(network, size, generator)
        rows = codec.walk(size, drawing.fill)
        broken = {rule: rule.broken(rows) for rule in codec.rules}
        good = np.flatnonzero(~np.any([drawing.stuck, *broken.values()], axis=0))[:missing]
        chunks.append(take(rows, good))
        missing -= len(good)
        fruitless = 0 if len(good) else fruitless + size
        if fruitless > GIVE_UP_AFTER:
            worst = max(broken, key=lambda rule: broken[rule].sum(), default="")
            raise SynthtabError(
                f"No row can keep all the rules; {str(worst)!r} breaks most. "
                "Switch it off in a schema file, and fit again."
            )
    return concatenate(chunks)


def sample_encoded(
    network: TraDE, codec: TableCodec, count: int, generator: torch.Generator
) -> Batch:
    drawing = _Drawing(network, count, generator)
    slots: list[Encoded] = []

    def fill(offer: Offer) -> Cells:
        cells = drawing.fill(offer)
        slots.append(offer.encode(cells))
        return cells

    codec.walk(count, fill)
    return stack(slots).to(network.device)


class _Drawing:
    """Some rows, part of the way through being drawn."""

    @torch.no_grad()
    def __init__(self, network: TraDE, count: int, generator: torch.Generator) -> None:
        self.network, self.generator = network, generator
        self.hidden, self.cache = network.begin(count)
        self.last: tuple[Ints, Floats] | None = None
        self.stuck = np.zeros(count, dtype=bool)

    @torch.no_grad()
    def fill(self, offer: Offer) -> Cells:
        if self.last:
            told = map(self._tensor, (*self.last, offer.hint))
            self.hidden = self.network.advance(self.cache, *told)
        head = self.network.heads[self.cache.slot]
        logits = head.logits(self.hidden, self._tensor(offer.allowed))
        state = choose(logits.softmax(-1), self.generator)

        states = state.cpu().numpy()
        bounds = cache(lambda: self._tensor(offer.bounds(states)))

        def draw_scores(rows: Ints) -> tuple[Ints, Floats]:
            which = self._tensor(rows)
            mixture = Mixture.from_raw(head.raw_mixture(self.hidden[which], state[which]))
            views, scores = mixture.sample(bounds()[which], self.generator)
            return views.cpu().numpy(), scores.cpu().numpy().astype(float)

        cells = offer.decode(states, draw_scores)
        self.stuck |= offer.stuck
        # Later slots see the cell as it was rounded, just as they saw real cells in training.
        self.last = offer.inputs(cells)
        return cells

    def _tensor(self, array: np.ndarray) -> Tensor:
        dtype = torch.float32 if array.dtype == float else None
        return torch.as_tensor(array, dtype=dtype, device=self.network.device)
