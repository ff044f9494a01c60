"""However the rows are stored and the work is shared out, the fit is the same."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.models import Architecture, Batch, Network
from synthtab.models.crew import Crew, crew_for
from synthtab.training import Plan, stored
from synthtab.training.objective import Objective
from tests.making import drawer

CPU = torch.device("cpu")


@given(st.integers(0, 10_000), st.integers(1, 3000), st.integers(1, 4))
def test_spans_cover_every_row_once_and_keep_within_their_size(count, most, threads):
    runs = [range(count)[span] for span in Crew(CPU, size=threads).spans(count, most)]
    assert [row for run in runs for row in run] == list(range(count))
    assert all(0 < len(run) <= most for run in runs)


def test_threads_give_the_gradient_of_the_whole_batch_and_leave_torch_as_it_was(trainer, noise):
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with crew_for(CPU) as crew:
            shared = trainer(9, crew=crew)
            assert len(crew.pieces(noise[1])) == 3
            shared.objective.backward(noise[1], step=1)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    weights = list(shared.network.parameters())
    whole = torch.autograd.grad(-shared.network(noise[1]).mean(), weights)
    for weight, expected in zip(weights, whole, strict=True):
        torch.testing.assert_close(weight.grad, expected, atol=1e-5, rtol=0.02)


def test_threads_share_the_values_of_the_weights_but_no_tensor(trainer):
    """Sharing a tensor that has a gradient can deadlock them."""
    with ThreadPoolExecutor(2) as pool:
        shared, used = trainer(9, crew=Crew(CPU, pool, 2), mmd_every=2), []
        gru = shared.network.trunk.gru
        gru.register_forward_hook(lambda layer, *_: used.append(layer.weight_ih_l0))
        shared.take_step()
        used.clear()
        shared.take_step()
    assert len({id(weight) for weight in used}) == 3  # two pieces, and MMD
    assert all(torch.equal(weight, gru.weight_ih_l0) for weight in used)


def test_running_out_of_memory_shrinks_the_runs_and_at_last_gives_up():
    def fitting_into(rows, crew):
        runs = [range(1000)[span] for span in crew.spans(1000, 1000)]
        if max(map(len, runs)) > rows:
            raise torch.OutOfMemoryError
        return runs

    crew = Crew(CPU)
    assert len(crew.within_memory(lambda: fitting_into(300, crew))) == 4
    with pytest.raises(SynthtabError, match="too little free memory"):
        crew.within_memory(lambda: fitting_into(0, crew))


@pytest.mark.parametrize("most_bytes", [1, 45_000, 10**9])
def test_an_epoch_gives_each_row_once_from_disk_or_memory(noise, most_bytes):
    training = noise[1]._replace(hint=torch.arange(300.0)[:, None])
    chunks = [training.take(slice(start, start + 60)) for start in range(0, 300, 60)]
    with stored(chunks, CPU, most_bytes) as store:
        epoch = Batch.joined(islice(store.batches(20, np.random.default_rng(0)), 15))
    order = epoch.hint[:, 0].argsort()
    assert store.rows == 300
    assert not torch.equal(order, torch.arange(300))
    assert all(torch.equal(*pair) for pair in zip(epoch.take(order), training, strict=True))


def test_a_step_never_waits_for_a_value_from_the_device(noise):
    """Meta tensors have no values, so asking for one raises."""
    codec, meta = noise[0], torch.device("meta")
    network = Network(codec.slots, Architecture(width=16), torch.Generator()).to(meta)
    Objective(network, Plan(9), drawer(codec), 0, Crew(meta)).backward(noise[1].to(meta), step=1)
    assert all(weight.grad.shape == weight.shape for weight in network.parameters())
