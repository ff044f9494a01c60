"""What every architecture must do, under the heads for tables."""

from itertools import product

import numpy as np
import pytest
import torch

from synthtab.nn import DESIGNS, Batch, Network, Past, Slot, lean, sized
from synthtab.nn.mixture import VIEWS
from synthtab.runtime import devices
from tests.making import shaken

SLOTS = (Slot((None, None, None)), Slot((None, 0.5, None), free=1), Slot((-1.0, 1.0) * 5))
EDGES = (-6.0, -1.0, 0.2, 6.0)
SIZES = {name: sized(name, 16) for name in DESIGNS} | {"lean": lean(sized("trade", 16))}


@pytest.fixture(scope="module", params=SIZES)
def network(request):
    generator = torch.Generator().manual_seed(0)
    return shaken(Network(SLOTS, SIZES[request.param], generator), generator)


def batch_of(rows):
    """Each row is a state for each slot, and the ends of the free state's scores."""
    state = torch.tensor([states for states, _ in rows])
    bounds = torch.tensor([0, EDGES[-1]]).repeat(len(rows), 1, VIEWS, 1)
    cell, scores = bounds.clone(), torch.zeros(len(rows), len(SLOTS), 2)
    for row, (_, ends) in enumerate(rows):
        if ends:
            scores[row, 1] = sum(ends) / 2
            cell[row, 0] = torch.tensor([sum(ends) / 2, (ends[1] - ends[0]) / 2])
    hint = state.roll(1, dims=1) * torch.tensor([0, 0.5, -1])
    everything = np.concatenate([np.packbits(np.ones(slot.states, bool)) for slot in SLOTS])
    allowed = torch.tensor(everything).repeat(len(rows), 1)
    past = Past.unknown(SLOTS, len(rows), state.device)
    return Batch(state, scores, hint, cell, bounds, allowed, *past)


def every_row():
    middles = [(0, None), (1, None), *((2, EDGES[i : i + 2]) for i in range(3))]
    return batch_of(
        [((a, b, c), span) for a, (b, span), c in product(range(3), middles, range(10))]
    )


def tolerance():
    return 0.05 if devices.has_bf16("cpu") else 1e-5


def test_probabilities_of_all_rows_sum_to_one(network):
    assert network(every_row()).sum(1).exp().sum() == pytest.approx(1, abs=1e-3)


def test_a_state_that_is_ruled_out_gives_its_share_to_the_others(network):
    rows = every_row()
    rows.allowed_bits[:, 0] = int(np.packbits([1, 0, 1])[0])
    shares = network(rows).sum(1).exp()
    assert shares[rows.state[:, 0] == 1].sum() == 0
    assert shares.sum() == pytest.approx(1, abs=1e-3)


def test_no_slot_sees_itself_or_a_later_one(network):
    rows = every_row()
    before = network.hidden(rows)
    for slot in range(len(SLOTS)):
        changed = Batch(*(tensor.clone() for tensor in rows))
        changed.state[:, slot:] = 1
        changed.scores[:, slot:] = 2.5
        changed.hint[:, slot + 1 :] = 2.5
        after = network.hidden(changed)
        assert all(torch.equal(before[i], after[i]) for i in range(slot + 1))
        assert not any(torch.equal(before[i], after[i]) for i in range(slot + 1, len(SLOTS)))


def test_cached_steps_equal_the_full_pass_however_rows_are_reordered(network):
    rows = every_row()
    hidden, cache = network.begin(rows.rows)
    hidden, order = hidden.expand(rows.rows, -1), torch.zeros(rows.rows, dtype=torch.long)
    for slot in range(len(SLOTS)):
        state = rows.state[:, slot]
        stepwise = network.heads.logits_of(slot, hidden).log_softmax(-1).gather(1, state[:, None])
        if SLOTS[slot].free:
            mixture = network.heads.mixture_of(slot, hidden, state)
            stepwise += mixture.log_prob(rows.cell, rows.bounds)
        full = network(rows)[:, slot]
        torch.testing.assert_close(stepwise[:, 0], full, atol=tolerance(), rtol=tolerance())
        if slot + 1 < len(SLOTS):
            cache.take(order)
            rows = rows.take(order) if slot else rows
            told = rows.state[:, slot], rows.scores[:, slot], rows.hint[:, slot + 1]
            hidden, order = network.advance(cache, *told), torch.arange(rows.rows).flip(0)
