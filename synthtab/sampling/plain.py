"""Drawing rows on no condition."""

import numpy as np
import torch

from synthtab.cells import Bools, Cells, Rows, concatenate, take
from synthtab.codecs import Encoded, Offer, TableCodec, stack
from synthtab.errors import SynthtabError
from synthtab.models import Batch, Network
from synthtab.sampling.drawing import Drawing

GIVE_UP_AFTER = 20_000  # rows in a row that break a rule


@torch.inference_mode()
def sample(network: Network, codec: TableCodec, count: int, generator: torch.Generator) -> Rows:
    """Exactly `count` rows that keep every rule. A row that runs into a dead end is drawn again."""
    chunks: list[Rows] = []
    missing, fruitless = count, 0
    while missing or not chunks:
        size = missing + missing // 100 + 16 + min(fruitless, codec.chunk_rows)
        drawing = Drawing(network, size, generator)
        rows = codec.walk(size, drawing.fill)
        good = np.flatnonzero(keeping_rules(codec, rows) & ~drawing.stuck)[:missing]
        chunks.append(take(rows, good))
        missing -= len(good)
        fruitless = 0 if len(good) else fruitless + size
        if fruitless > GIVE_UP_AFTER:
            worst = max(codec.rules, key=lambda rule: rule.broken(rows).sum(), default="")
            raise SynthtabError(
                f"No row can keep all the rules; {str(worst)!r} breaks most. "
                "Switch it off in a schema file, and fit again."
            )
    return concatenate(chunks)


def keeping_rules(codec: TableCodec, rows: Rows) -> Bools:
    kept = np.ones(len(next(iter(rows.values()))), dtype=bool)
    for rule in codec.rules:
        kept &= ~rule.broken(rows)
    return kept


def sample_encoded(
    network: Network, codec: TableCodec, count: int, generator: torch.Generator
) -> Batch:
    drawing = Drawing(network, count, generator)
    slots: list[Encoded] = []

    def fill(offer: Offer) -> Cells:
        cells = drawing.fill(offer)
        slots.append(offer.encode(cells))
        return cells

    codec.walk(count, fill)
    return stack(slots).to(network.device)
