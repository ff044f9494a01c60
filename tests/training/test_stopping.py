from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthtab.nn import log_probs
from synthtab.runtime.pool import WorkerPool
from synthtab.training import Plan, Scored
from synthtab.training.optimiser import Optimiser
from synthtab.training.stopping import EarlyStopping
from tests.making import untrained


def test_training_stops_by_itself_and_keeps_weights_that_have_not_memorised(trainer, noise):
    run = trainer(150)
    history = run.fit()
    last = history.validations[-1]
    assert history.ending == ("memorising" if last.memorisation > history.limit else "converged")
    assert history.kept.step < last.step < 150
    assert history.kept.memorisation <= history.limit
    loss = -run.network(noise[2]).sum(1).mean().item()
    assert loss == pytest.approx(history.kept.validation_loss, abs=1e-3)


def test_weights_that_know_their_rows_by_heart_are_refused(trainer, noise):
    run = trainer(150)
    stopping, network = run.stopping, run.network
    optimiser, innocent = Optimiser(network, decay=0), stopping.validate(0, network)
    stopping.steps = {30, 40}
    for step in range(1, 41):
        gradients = torch.autograd.grad(-network(noise[1]).mean(), list(network.parameters()))
        optimiser.step([each.contiguous() for each in gradients], torch.tensor(0.02))
        assert stopping.is_met(step, network) == (step == 40)
    history = stopping.finish(40, network, network)
    assert all(each.memorisation > stopping.limit for each in history.validations[1:])
    assert (history.ending, history.kept) == ("memorising", innocent)


def test_a_deadline_that_has_passed_still_gives_a_model(trainer):
    history = trainer(150, deadline=0).fit()
    assert (history.ending, history.kept.step) == ("time", 1)


def test_ctrl_c_keeps_the_best_model_so_far(trainer):
    def interrupt(step, steps):
        if step == 3:
            raise KeyboardInterrupt

    history = trainer(150).fit(interrupt)
    assert (history.ending, history.validations[-1].step) == ("interrupt", 3)


def test_a_wide_table_is_validated_several_times_in_each_early_epoch():
    plan, rows = Plan(steps=600, batch=128), 3600

    def in_two_epochs(slots):
        return sorted(step for step in plan.validation_steps(rows, slots) if 0 < step <= 58)

    assert in_two_epochs(5) == in_two_epochs(32) == [29, 58]
    assert in_two_epochs(120) == list(range(8, 58, 8))
    assert in_two_epochs(300) == in_two_epochs(3000) == list(range(5, 58, 5))


@given(st.integers(200, 4000), st.integers(10, 10**6), st.integers(1, 2000))
def test_validations_reach_the_last_step_and_are_neither_far_apart_nor_many(steps, rows, slots):
    checked = sorted(Plan(steps).validation_steps(rows, slots))
    assert checked[-1] >= steps
    assert all(later - step <= steps / 12 + 1 for step, later in pairwise(checked))
    assert len(checked) < 100


def test_the_luck_of_a_split_by_subjects_is_not_taken_for_memorisation(noise):
    """The validation subjects are the least likely ones under any weights."""
    codec, rows, _ = noise
    network, pool = untrained(codec)[0], WorkerPool(torch.device("cpu"))
    order, owners = log_probs(network, rows, pool).sum(1).argsort(), torch.arange(150) // 5
    unseen, seen = (Scored(rows.take(half), owners) for half in order.chunk(2))
    stopping = EarlyStopping(network, seen, unseen, set(), pool, control=network)
    assert stopping.validate(1, network).memorisation == pytest.approx(0.5, abs=0.01)
    assert stopping.limit == pytest.approx(0.6 + (2 / 30 / 12) ** 0.5)
