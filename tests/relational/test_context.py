"""The mathematics of a row's past: what is drawn is what was learned."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthtab.codecs.pace import Pace
from synthtab.core.cells import Cells
from synthtab.model.history_examples import HistoryExamples, nested_table
from synthtab.nn import DESIGNS, Network, sized
from synthtab.runtime.devices import row_by_row
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling.lanes import Lanes
from synthtab.sampling.transcript import Transcript, record_of
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.making import shaken
from tests.relational.kinds import orders
from tests.relational.test_generation import ledger

POOL = WorkerPool(torch.device("cpu"))


@pytest.fixture(scope="module", params=[orders, ledger])
def examples(request):
    table, _ = nested_table(TableProfile(request.param(), SchemaOptions()))
    return HistoryExamples(table, np.random.default_rng(0))


def network_of(codec, name="trade"):
    generator = torch.Generator().manual_seed(0)
    return shaken(Network(codec.slots, sized(name, 16), generator), generator)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_parents_cells_are_as_likely_in_each_of_its_rows(examples, name):
    encoder, codec = examples._encoder, examples.codec
    with row_by_row():
        log_probs = network_of(codec, name)(encoder.encode(np.arange(80)))
    for slot, own in zip(codec.slots, log_probs.T, strict=True):
        firsts = encoder.nesting.firsts(slot.depth)[encoder.nesting.units(slot.depth)[:80]]
        torch.testing.assert_close(own, own[firsts], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_past_gives_the_same_shares_slot_by_slot_as_at_once(examples, name):
    batch, network = examples._encoder.encode(np.arange(40)), network_of(examples.codec, name)
    at_once = network.hidden(batch)
    hidden, cache = network.begin(batch.rows, batch.past)
    for slot in range(batch.slots):
        assert (hidden - at_once[slot]).norm() < 0.05 * hidden.norm()  # bf16 allows no less
        if slot + 1 < batch.slots:
            cell = batch.state[:, slot], batch.scores[:, slot], batch.hint[:, slot + 1]
            hidden = network.advance(cache, *cell)


def test_a_drawn_row_is_told_what_training_told_it(examples):
    """The real rows are played through the sampler's bookkeeping, place by place."""
    encoder, codec = examples._encoder, examples.codec
    nesting, everything = encoder.nesting, np.arange(len(encoder.nesting))
    learned, batch = encoder.context(everything, POOL.device), encoder.encode(everything)
    inputs = list(zip(batch.state.T, batch.scores.transpose(0, 1), strict=True))
    transcript = Transcript(codec, POOL.device)
    transcript.append(record_of(learned.held, inputs))
    counts = np.stack([encoder.rows[name].numbers for name in codec.counts], 1).astype(int)
    kinds = np.stack([everything >= 0, *(h.is_of_kind(encoder.rows) for h in codec.habits)], 1)
    lanes = Lanes(len(codec.longest), len(codec.habits))
    lanes.add(len(nesting.firsts(0)))
    while len(due := np.flatnonzero(lanes.is_open)):
        rows = nesting.firsts(0)[due] + lanes.done[due]
        drawn = transcript.context(lanes.cursor.take(due), lanes.last[due], {})
        real = learned[torch.tensor(rows)]
        torch.testing.assert_close((drawn.past, drawn.opens), (real.past, real.opens))
        assert drawn.told.keys() == real.told.keys() == codec.known.keys()
        for name, cells in real.told.items():
            torch.testing.assert_close(drawn.told[name].numbers, cells.numbers, equal_nan=True)
            assert (drawn.told[name].codes == cells.codes)[cells.numbers.isnan()].all()
        lanes.took(due, rows, counts[rows], kinds[rows])
    assert lanes.done.tolist() == np.bincount(nesting.units(0)).tolist()


@given(st.lists(st.tuples(st.integers(1, 3), st.booleans()), min_size=1, max_size=5))
def test_a_dead_end_ends_its_group_and_the_next_one_follows(groups):
    lanes, lane, opened = Lanes(3, 0), np.array([0]), []
    lanes.add(1)
    for size, is_cut in groups:
        for _ in range(size):
            opened.append(int(lanes.cursor.opens[0]))
            counts = np.array([[len(groups), size + 2 * is_cut]])
            lanes.took(lane, lane + len(opened) - 1, counts, np.array([[True]]))
        if is_cut:
            lanes.skip(lane)
        if lanes.is_open[0]:
            assert lanes.cursor.earlier[0, 2, :2].tolist() == [len(opened) - 1, len(opened) - 2]
            assert lanes.cursor.position[0, 2].tolist() == [0, 0, len(opened)]
    assert not lanes.is_open[0]
    assert opened[1:] == [depth for size, _ in groups for depth in [1] + [2] * (size - 1)][1:]


@given(st.integers(1, 40), st.floats(0, 900))
def test_the_pace_of_random_events_is_exponential_and_never_passes_the_end(events, previous):
    times = np.random.default_rng(0).uniform(previous, 1000, (4000, events)).min(1)
    told = {"previous": previous, "place": 3, "count": events + 2}
    pace = Pace(*told, end=1000)
    value = pace.value({name: Cells.of_numbers([each] * 4000) for name, each in told.items()})
    residuals = pace.residual(times, value)
    assert (residuals.mean(), residuals.std()) == pytest.approx((1, 1), abs=0.1)
    assert pace.restore(residuals, value) == pytest.approx(times)
    assert pace.restore(1e6, value).max() <= 1000 + 1e-9
