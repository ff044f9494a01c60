"""Ancestral sampling: rows on no condition, each cell drawn after the cells before it."""

import numpy as np
import torch

from synthtab.codecs import Context, Encoded, FieldSupport, TableCodec, TensorCells, to_host
from synthtab.core.cells import Rows, concatenate, take
from synthtab.core.errors import SynthtabError
from synthtab.nn import Batch, Network
from synthtab.sampling.decoding import DecodeState

GIVE_UP_AFTER = 20_000  # rows in a row that break a rule


@torch.inference_mode()
def sample(network: Network, codec: TableCodec, count: int, generator: torch.Generator) -> Rows:
    """Exactly `count` rows that keep every rule. A row that runs into a dead end is drawn again."""
    chunks: list[Rows] = []
    missing, fruitless = count, 0
    while missing or not chunks:
        size = missing + missing // 100 + 16 + min(fruitless, codec.chunk_rows)
        decoder = DecodeState(network, codec, size, generator)
        rows, (stuck,) = to_host(decoder.walk(), decoder.stuck)
        good = np.flatnonzero(~stuck)[:missing]
        chunks.append(take(rows, good))
        missing -= len(good)
        fruitless = 0 if len(good) else fruitless + size
        if fruitless > GIVE_UP_AFTER:
            raise no_row_can(codec, rows)
    return concatenate(chunks)


def no_row_can(codec: TableCodec, tried: Rows | None) -> SynthtabError:
    if tried is None:
        return SynthtabError(
            "No history can keep all the rules. Switch some off in a schema file, and fit again."
        )
    worst = max(codec.rules, key=lambda rule: rule.broken(tried).sum(), default="")
    return SynthtabError(
        f"No row can keep all the rules; {str(worst)!r} breaks most. "
        "Switch it off in a schema file, and fit again."
    )


def sample_encoded(
    network: Network,
    codec: TableCodec,
    count: int,
    generator: torch.Generator,
    contexts: Context | None = None,
) -> Batch:
    """As the network takes them in. Rows that broke a rule are among them.

    Each row is given one of the `contexts` at random.
    """
    if contexts:
        picks = torch.randint(
            len(contexts.opens), (count,), generator=generator, device=network.device
        )
        contexts = contexts[picks.to(contexts.opens.device)]
    decoder = _EncodingDecoder(network, codec, count, generator, contexts)
    decoder.slots = []
    decoder.walk()
    return codec.stack(decoder.slots, contexts.past if contexts else None).to(network.device)


class _EncodingDecoder(DecodeState):
    slots: list[Encoded]

    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        cells = super().fill(name, part, support, narrow)
        self.slots.append(support.encode(cells, masked=self.is_held))
        return cells
