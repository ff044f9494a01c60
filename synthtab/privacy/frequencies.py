"""How often each state occurs, with noise, and calibrating the network to that.

Clipping shrinks the gradients of unusual rows most, so a privately trained network makes common
values too common. Correcting that uses the released counts alone, and costs nothing more.
"""

from collections.abc import Callable, Collection, Iterable

import numpy as np
import torch
from torch import Tensor

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec
from synthtab.codecs.views import LAYOUTS
from synthtab.core.cells import Floats, Rows, take
from synthtab.nn import Batch, Network
from synthtab.nn.mixture import VIEWS
from synthtab.privacy.accounting import Accountant

ROUNDS = 12
DRAWN_ROWS, FEWEST_SCORES = 4096, 100
ROUNDS_A_DRAW = 3  # of histories, which are slow to draw
LARGEST_MOVE = 1.5  # of a logit, in one round
LAST_RESORT = 1e-3  # the count of a state that is only for rows with no other
LEANING = 5.0  # of a logit, towards the residuals


def find_counts(
    accountant: Accountant, codec: TableCodec, rows: Rows, share: float
) -> tuple[float, ...]:
    """Noised counts of all states, slot after slot, floored at a tenth of the noise."""
    counts = column_counts(accountant, codec, rows, share / len(codec.slots), codec.columns)
    return tuple(np.concatenate(list(counts.values())).tolist())


def column_counts(
    accountant: Accountant, codec: TableCodec, rows: Rows, each: float, wanted: Collection[str]
) -> dict[str, Floats]:
    """The same for some of the columns, where `each` is the share of one slot."""
    if not wanted:
        return {}
    counts = [np.zeros(slot.states, np.int64) for slot in codec.slots]
    for start in range(0, len(next(iter(rows.values()))), codec.chunk_rows):
        encoded = codec.encode_slots(take(rows, slice(start, start + codec.chunk_rows)))
        for total, slot in zip(counts, encoded, strict=True):
            total += np.bincount(slot.state[~slot.ignored].numpy(), minlength=len(total))
    totals, noised = iter(counts), {}
    for name, column in codec.columns.items():
        own = [next(totals) for _ in column.fields]
        if name in wanted:
            slots = [accountant.counts("frequencies", name, total, each) for total in own]
            noised[name] = np.concatenate(slots).clip(min=accountant.noise_for(each) / 10)
    return noised


def carried_over(counts: Floats, old: Codec, new: Codec) -> Floats | None:
    """The counts of a column whose states are the same or fewer, but for a blank of last resort."""
    before, after = old.fields[0], new.fields[0]
    if (before.points, before.grids, before.labels) == (after.points, after.grids, after.labels):
        return counts
    if after.grids or after.derived:
        return None
    known = dict(zip(before.states.values, counts.tolist(), strict=True))
    return np.array([known.get(value, LAST_RESORT) for value in after.states.values])


@torch.no_grad()
def init_biases(network: Network, counts: Iterable[float]) -> None:
    network.heads.bias.copy_(_log_shares(network, counts))


@torch.no_grad()
def favour_residuals(network: Network, codec: TableCodec) -> None:
    """Begin with little weight on a number's own view, which would leap far along a history."""
    if network.heads.linear:  # it has one Gaussian, whose mean stands where the logits would
        return
    fields = [field for column in codec.columns.values() for field in column.fields if field.grids]
    for field, bias in zip(fields, network.heads.mixture_bias, strict=True):
        logits = bias.chunk(3)[0].view(VIEWS, -1)
        logits[(LAYOUTS[len(field.residuals)] == 0).tolist()] -= LEANING


@torch.no_grad()
def calibrate(
    network: Network, codec: TableCodec, counts: Iterable[float], draw: Callable[[int], Batch]
) -> None:
    """Move the heads' biases until drawn rows take each state about as often as `counts` say."""
    wanted, rows = _log_shares(network, counts), min(DRAWN_ROWS, codec.chunk_rows)
    for done in range(ROUNDS):
        if not (codec.hierarchy and done % ROUNDS_A_DRAW):
            batch = draw(rows)
        drawn = network.predict(batch)
        shares = torch.zeros_like(wanted)
        for group, log_shares in zip(network.heads.groups, drawn.log_shares, strict=True):
            shares.index_add_(0, group.states.flatten(), log_shares.exp().mean(1).flatten())
        # A state that the rules always mask gains nothing from a higher bias.
        move = torch.where(shares > 0, wanted - shares.log(), 0).clamp(-LARGEST_MOVE, LARGEST_MOVE)
        network.heads.bias.add_(move, alpha=6 / (done + 6))


@torch.no_grad()
def standardise(network: Network, codec: TableCodec, drawn: Batch) -> None:
    """Shift and widen each mixture, since the released quantiles give standard normal scores."""
    heads, fields = network.heads, [f for column in codec.columns.values() for f in column.fields]
    for place, slot in enumerate(heads.free):
        is_free = drawn.state[:, slot] >= heads.first_free[place]
        scores = drawn.cell[is_free, place, 0, 0].clamp(-3, 3)
        if len(scores) >= FEWEST_SCORES and not (fields[slot].residuals or fields[slot].derived):
            spread = scores.std().clamp(0.7, 1.4)
            _, means, scales = heads.mixture_bias[place].chunk(3)
            means -= scores.mean()
            scales -= spread.log()
            for each in means, heads.mixture[place].chunk(3)[1], heads.shifts[place].chunk(3, 1)[1]:
                each /= spread


def _log_shares(network: Network, counts: Iterable[float]) -> Tensor:
    slots = torch.tensor(counts, device=network.device).tensor_split(network.heads.starts[1:-1])
    return torch.cat([(slot / slot.sum()).log() for slot in slots])
