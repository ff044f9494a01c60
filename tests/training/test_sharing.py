"""However the rows are stored and the work is shared out, the fit is the same."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice, repeat

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.core.cells import take
from synthtab.model.file import load_model
from synthtab.nn import Batch
from synthtab.runtime.pool import WorkerPool, ahead, worker_pool
from synthtab.sampling import sample
from synthtab.training import Plan, stored_rows
from synthtab.training.objective import TableGradient
from tests.test_modelfile import LATEST

CPU = torch.device("cpu")


@given(st.integers(0, 10_000), st.integers(1, 3000), st.integers(1, 16))
def test_spans_cover_every_row_once_and_keep_within_their_size(count, most, threads):
    runs = [range(count)[span] for span in WorkerPool(CPU, size=threads).spans(count, most)]
    assert [row for run in runs for row in run] == list(range(count))
    assert all(0 < len(run) <= most for run in runs)


@pytest.mark.parametrize(("count", "pieces"), [(256, 4), (6000, 6), (20_000, 32)])
def test_more_than_four_threads_get_work_only_from_a_large_job(count, pieces):
    assert len(WorkerPool(CPU, size=16).spans(count, 1000)) == pieces


def test_the_next_item_is_made_while_the_caller_holds_the_last():
    is_made = threading.Event()

    def items():
        yield torch.get_num_threads()
        is_made.set()
        yield "second"
        raise SynthtabError("The third fails.")

    found = ahead(items())
    assert next(found) == torch.get_num_threads()
    assert is_made.wait(60)
    assert next(found) == "second"
    with pytest.raises(SynthtabError, match="third"):
        next(found)


def test_a_slow_source_is_not_drawn_ahead_since_an_interrupt_would_wait_for_it():
    model, asked = load_model(LATEST), []
    rows = sample(model.network, model.manifest.codec, 1, torch.Generator().manual_seed(0))

    def source(numbers, generator):
        asked.extend(numbers)
        return take(rows, np.zeros(len(numbers), int))

    with closing(model.frames(10**6, np.random.default_rng(0), source=source)) as frames:
        first = next(frames)
    assert len(asked) == len(first) < 10**6


def test_threads_give_the_gradient_of_the_whole_batch_and_leave_torch_as_it_was(trainer, noise):
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with worker_pool(CPU) as pool:
            network = trainer(9).network
            assert len(noise[1].pieces(pool)) == 3
            found = [torch.empty_like(weight) for weight in network.parameters()]
            TableGradient(network, Plan(9), repeat(noise[1]), None, 0, pool).compute(1, found)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    weights = list(network.parameters())
    whole = torch.autograd.grad(-network(noise[1]).mean(), weights)
    for gradient, expected in zip(found, whole, strict=True):
        torch.testing.assert_close(gradient, expected, atol=1e-5, rtol=0.02)


def test_threads_share_the_values_of_the_weights_but_no_tensor(trainer):
    """Sharing a tensor that has a gradient can deadlock them."""
    with ThreadPoolExecutor(2) as pool:
        shared, used = trainer(9, pool=WorkerPool(CPU, pool, 2), mmd_every=2), []
        gru = shared.network.trunk.gru
        gru.register_forward_hook(lambda layer, *_: used.append(layer.weight_ih_l0))
        shared.take_step()
        used.clear()
        shared.take_step()
    assert len({id(weight) for weight in used}) == 3  # two pieces, and MMD
    assert all(torch.equal(weight, gru.weight_ih_l0) for weight in used)


def test_running_out_of_memory_shrinks_the_runs_and_at_last_gives_up():
    def fitting_into(rows, pool):
        runs = [range(1000)[span] for span in pool.spans(1000, 1000)]
        if max(map(len, runs)) > rows:
            raise torch.OutOfMemoryError
        return runs

    pool = WorkerPool(CPU)
    assert len(pool.within_memory(lambda: fitting_into(300, pool))) == 4
    with pytest.raises(SynthtabError, match="too little free memory"):
        pool.within_memory(lambda: fitting_into(0, pool))


@pytest.mark.parametrize("most_bytes", [1, 45_000, 10**9])
def test_an_epoch_gives_each_row_once_from_disk_or_memory(noise, most_bytes):
    training = noise[1]._replace(hint=torch.arange(300.0)[:, None])
    chunks = [training.take(slice(start, start + 60)) for start in range(0, 300, 60)]
    with stored_rows(chunks, CPU, most_bytes) as store:
        epoch = Batch.joined(islice(store.batches(20, np.random.default_rng(0)), 15))
    order = epoch.hint[:, 0].argsort()
    assert store.rows == 300
    assert not torch.equal(order, torch.arange(300))
    assert all(torch.equal(*pair) for pair in zip(epoch.take(order), training, strict=True))
