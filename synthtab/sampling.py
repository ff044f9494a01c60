"""Drawing rows from the network, one slot at a time, with cached state."""

import numpy as np
import torch
from torch import Tensor

from synthtab.cells import Cells, Floats, Ints, Rows, concatenate, take
from synthtab.codecs import Encoded, Offer, TableCodec, stack
from synthtab.errors import SynthtabError
from synthtab.models import Batch, Mixture, TraDE
from synthtab.models.mixture import choose

CACHED_CELLS = 250_000
GIVE_UP_AFTER = 20_000  # rows in a row that break a rule


def sample(network: TraDE, codec: TableCodec, count: int, generator: torch.Generator) -> Rows:
    """Exactly `count` rows that keep every rule. A row that runs into a dead end is drawn again."""
    chunks: list[Rows] = []
    missing, fruitless = count, 0
    while missing or not chunks:
        size = min(missing + missing // 20 + 16 + fruitless, chunk_rows(codec))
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
    codec.walk(count, drawing.fill)
    return stack(drawing.slots).to(network.device)


def chunk_rows(codec: TableCodec) -> int:
    return min(max(CACHED_CELLS // len(codec.slots), 256), 16_384)


class _Drawing:
    """Some rows, part of the way through being drawn."""

    @torch.no_grad()
    def __init__(self, network: TraDE, count: int, generator: torch.Generator) -> None:
        self.network, self.generator = network, generator
        self.hidden, self.cache = network.begin(count)
        self.slots: list[Encoded] = []
        self.stuck = np.zeros(count, dtype=bool)

    @torch.no_grad()
    def fill(self, offer: Offer) -> Cells:
        head = self.network.heads[len(self.slots)]
        logits = head.logits(self.hidden, self._tensor(offer.allowed))
        state = choose(logits.softmax(-1), self.generator)

        def draw_scores(rows: Ints) -> Floats:
            which = self._tensor(rows)
            mixture = Mixture.from_raw(head.raw_mixture(self.hidden[which], state[which]))
            scores = mixture.sample(self._tensor(offer.bounds[rows]), self.generator)
            return scores.cpu().numpy().astype(float)

        cells = offer.decode(state.cpu().numpy(), draw_scores)
        self.stuck |= offer.stuck
        # Later slots see the cell as it was rounded, just as they saw real cells in training.
        self.slots.append(encoded := offer.encode(cells))
        if len(self.slots) < len(self.network.slots):
            inputs = self._tensor(encoded.state), self._tensor(encoded.scores)
            self.hidden = self.network.advance(self.cache, *inputs)
        return cells

    def _tensor(self, array: np.ndarray) -> Tensor:
        dtype = torch.float32 if array.dtype == float else None
        return torch.as_tensor(array, dtype=dtype, device=self.network.device)
