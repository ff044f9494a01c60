from itertools import product

import numpy as np
import pytest
import torch

from synthtab.models import Architecture, Batch, Slot, TraDE, devices
from synthtab.models.mixture import VIEWS

SLOTS = (Slot((None, None, None)), Slot((None, 0.5, None), free=1), Slot((-1.0, 1.0)))
EDGES = (-6.0, -1.0, 0.2, 6.0)


@pytest.fixture(scope="module")
def network():
    generator = torch.Generator().manual_seed(0)
    network = TraDE(SLOTS, Architecture(width=16), generator).requires_grad_(False)
    for parameter in network.parameters():  # heads start flat, which would hide faults
        parameter += 0.3 * torch.randn(parameter.shape, generator=generator)
    return network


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
    everything = torch.full((len(rows), 3), 255, dtype=torch.uint8)
    return Batch(state, scores, hint, cell, bounds, everything)


def every_row():
    middles = [(0, None), (1, None), *((2, EDGES[i : i + 2]) for i in range(3))]
    return batch_of([((a, b, c), span) for a, (b, span), c in product(range(3), middles, range(2))])


def tolerance():
    return 0.05 if devices.has_bf16("cpu") else 1e-5


def test_probabilities_of_all_rows_sum_to_one(network):
    assert network.log_prob(every_row()).sum(1).exp().sum() == pytest.approx(1, abs=1e-3)


def test_a_state_that_is_ruled_out_gives_its_share_to_the_others(network):
    rows = every_row()
    rows.allowed_bits[:, 0] = int(np.packbits([1, 0, 1])[0])
    shares = network.log_prob(rows).sum(1).exp()
    assert shares[rows.state[:, 0] == 1].sum() == 0
    assert shares.sum() == pytest.approx(1, abs=1e-3)


def test_no_slot_sees_itself_or_a_later_one(network):
    rows = every_row()
    logits = network(rows).logits
    for slot in range(len(SLOTS)):
        changed = Batch(*(tensor.clone() for tensor in rows))
        changed.state[:, slot:] = 1
        changed.scores[:, slot:] = 2.5
        changed.hint[:, slot + 1 :] = 2.5
        after = network(changed).logits
        assert all(torch.equal(logits[i], after[i]) for i in range(slot + 1))
        assert not any(torch.equal(logits[i], after[i]) for i in range(slot + 1, len(SLOTS)))


def test_cached_steps_equal_the_full_pass(network):
    rows = every_row()
    full = network(rows).logits
    hidden, cache = network.begin(rows.rows)
    for slot, allowed in enumerate(rows.allowed(SLOTS)):
        stepwise = network.heads[slot].logits(hidden, allowed)
        torch.testing.assert_close(stepwise, full[slot], atol=tolerance(), rtol=0)
        if slot + 1 < len(SLOTS):
            told = rows.state[:, slot], rows.scores[:, slot], rows.hint[:, slot + 1]
            hidden = network.advance(cache, *told)
