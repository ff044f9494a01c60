import numpy as np
import pytest
import torch

from synthtab.models import Architecture, TraDE
from synthtab.sampling import sample_encoded
from synthtab.training import Plan, train
from synthtab.training.optimiser import Optimiser
from synthtab.training.stopping import Referee
from tests.making import codec_of, table


@pytest.fixture(scope="module")
def noise():
    """Columns with nothing to learn but the rows themselves."""
    rng = np.random.default_rng(0)
    rows, measures = table(**{f"c{i}": rng.choice(list("abcd"), 600) for i in range(10)})
    codec = codec_of(rows, measures)
    encoded = codec.encode(rows)
    return codec, encoded.take(slice(300)), encoded.take(slice(300, None))


def run(noise, steps, **options):
    codec, training, validation = noise
    generator = torch.Generator().manual_seed(0)
    network = TraDE(codec.slots, Architecture(width=32), generator)

    def draw(network, count):
        return sample_encoded(network, codec, count, generator)

    return network, train(network, training, validation, Plan(steps), draw, generator, **options)


def test_training_stops_by_itself_and_keeps_weights_that_have_not_memorised(noise):
    network, history = run(noise, 150)
    last = history.checks[-1]
    assert history.ending == ("memorising" if last.memorisation > history.limit else "converged")
    assert history.kept.step < last.step < 150
    assert history.kept.memorisation <= history.limit
    again = Referee(*noise[1:]).check(network, 0)
    assert again.validation_loss == pytest.approx(history.kept.validation_loss)


def test_weights_that_know_their_rows_by_heart_are_refused(noise):
    codec, training, validation = noise
    network = TraDE(codec.slots, Architecture(width=32), torch.Generator().manual_seed(0))
    optimiser, referee = Optimiser(network, decay=0), Referee(training, validation)
    innocent = referee.check(network, 0)
    for step in range(1, 41):
        network.log_prob(training).mean().neg().backward()
        optimiser.step(0.02)
        if step in (30, 40):
            assert referee.check(network, step).memorisation > referee.limit
    assert referee.ending() == "memorising"
    assert referee.finish(network, "memorising").kept == innocent


def test_a_deadline_that_has_passed_still_gives_a_model(noise):
    _, history = run(noise, 150, deadline=0)
    assert (history.ending, history.kept.step) == ("time", 1)


def test_ctrl_c_keeps_the_best_model_so_far(noise):
    def interrupt(step):
        if step == 3:
            raise KeyboardInterrupt

    _, history = run(noise, 150, on_step=interrupt)
    assert (history.ending, history.checks[-1].step) == ("interrupt", 3)
