import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from synthtab import DensityEstimator, SynthtabError
from synthtab.density.fit import mmd
from synthtab.density.network import ArrayNetwork
from synthtab.density.options import PRESETS, density_options
from synthtab.nn import sized
from tests.making import shaken

COVARIANCE = [[1, 0.9], [0.9, 1]]
ROWS = np.random.default_rng(0).multivariate_normal([0, 5], COVARIANCE, 3000)
FRAME = pd.DataFrame(ROWS, columns=["a", "b"])


@pytest.fixture(scope="module")
def linear():
    return DensityEstimator("fvsbn", seed=0, steps=400, rate=0.05).fit(ROWS)


def test_fvsbn_on_numbers_is_one_multivariate_gaussian(linear):
    """Its log-density is quadratic along any line, however far from the data."""
    line = np.linspace(-8, 8, 9)[:, None] * [1, -0.4]
    np.testing.assert_allclose(np.diff(linear.score_samples(line), 3), 0, atol=0.01)
    true = stats.multivariate_normal([0, 5], COVARIANCE).logpdf(ROWS)
    assert np.abs(linear.score_samples(ROWS) - true).mean() < 0.05


def test_a_model_that_is_right_has_no_exposure_bias(linear):
    entropy, log_loss = linear.exposure_bias(ROWS)
    known = stats.norm.entropy(scale=[1, np.sqrt(1 - 0.9**2)])
    np.testing.assert_allclose([entropy, log_loss], [known, known], atol=0.05)
    assert linear.exposure_bias(ROWS * [1, 1.5]).log_loss[1] > entropy[1] + 1


def test_scheduled_sampling_loosens_the_hold_of_earlier_cells():
    model = DensityEstimator("fvsbn", seed=0, steps=400, rate=0.05, scheduled_sampling=1)
    # Validation rows with no correlation make the last weights the best.
    shuffled = np.random.default_rng(0).permuted(ROWS, axis=0)
    assert np.corrcoef(model.fit(ROWS, shuffled).sample(3000).T)[0, 1] < 0.4


@pytest.mark.parametrize("binary", [False, True])
def test_mmd_alone_draws_the_model_to_the_rows(binary):
    generator = torch.Generator().manual_seed(0)
    network = ArrayNetwork(torch.tensor([binary] * 2), sized("nade", 2, components=2), generator)
    real = torch.ones(64, 2) if binary else 1 + 0.1 * torch.randn(64, 2, generator=generator)
    for _ in range(60):
        (gradient,) = torch.autograd.grad(mmd(network, real, 1.5, generator), network.bias)
        network.bias.data -= 0.05 * gradient.sign()
    assert network.sample(500, generator).mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_trains_repeatably_and_leaves_the_global_generator_alone(preset):
    def scores():
        model = DensityEstimator(preset=preset, seed=0, steps=2, layers=1, batch=8)
        return model.fit(ROWS[:50]).score_samples(ROWS[:5])

    before = torch.get_rng_state()
    first = scores()
    assert torch.equal(before, torch.get_rng_state())
    assert np.isfinite(first).all()
    assert np.array_equal(first, scores())


@pytest.mark.skipif(torch.cuda.is_available(), reason="test_gpu.py checks the real generator")
def test_a_fit_on_the_cpu_leaves_no_seed_waiting_for_cuda():
    waiting = torch.cuda._lazy_seed_tracker.get_calls()
    DensityEstimator(seed=0, steps=1, device="cpu").fit(ROWS[:50])
    assert torch.cuda._lazy_seed_tracker.get_calls() == waiting


@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_a_change_of_units_only_shifts_the_scores(unit):
    plain, scaled = (
        DensityEstimator("rnn", seed=0, steps=3, width=np.int64(8)).fit(rows).score_samples(rows)
        for rows in (ROWS, unit * ROWS)
    )
    np.testing.assert_allclose(scaled + 2 * np.log(unit), plain, atol=0.01)


def test_anchored_components_learn_a_spike_and_sharp_edges():
    rng = np.random.default_rng(0)
    bit = rng.random(4000) < 0.3
    spiked = rng.random(4000) + 40 * (rng.random(4000) < np.where(bit, 0.5, 0.05))
    rows = np.column_stack([bit, spiked])
    true = -stats.bernoulli.entropy([0.3, 0.5, 0.05]) @ [1, 0.3, 0.7]
    small = {"width": 16, "components": 64, "steps": 150, "rate": 0.04, "batch": 128}
    model = DensityEstimator("nade", seed=0, anchored=True, octaves=0, **small).fit(rows)
    assert model.score_samples(rows).mean() == pytest.approx(true, abs=0.1)
    made = model.sample(4000)
    assert made[:, 0].mean() == pytest.approx(0.3, abs=0.03)
    assert stats.ks_2samp(made[:, 1], spiked).statistic < 0.05


def test_a_window_reaches_so_many_cells_back():
    """With no layers, nothing else carries a cell past the next."""
    generator, sizes = torch.Generator().manual_seed(0), sized("trade-paper-sinusoidal", 8, 0)
    network = shaken(ArrayNetwork(torch.ones(7).bool(), sizes, generator, window=3), generator)
    logits = network.predict(torch.tensor([[0.0] * 7, [0, 1, 0, 0, 0, 0, 0]])).means[:, 0]
    assert (logits.diff().abs() > 1e-5).nonzero()[:, 0].tolist() == [2, 3, 4]


def test_counts_get_a_warning(caplog):
    DensityEstimator("nade", steps=1).fit(np.column_stack([ROWS[:, 0], ROWS[:, 1].round()]))
    assert "Columns [1] hold whole numbers" in caplog.text


def test_the_power_preset_is_the_papers():
    options = density_options("power", {})
    assert (options.width, options.layers, options.heads, options.components) == (512, 5, 8, 150)
    assert (options.mmd_weight, options.rate, options.batch, options.dropout) == (
        0.2,
        3e-4,
        512,
        0.1,
    )


def test_samples_differ_unless_seeded_and_any_count_will_do(linear):
    assert not np.array_equal(linear.sample(5), linear.sample(5))
    assert np.array_equal(linear.sample(5, seed=1), linear.sample(5, seed=1))
    assert linear.sample(0).shape == (0, 2)
    assert linear.score_samples(ROWS[:0]).shape == (0,)
    assert np.isfinite(linear.score_samples([[1e300, -1e300]])).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: DensityEstimator("maed"), "nearest is 'made'"),
        (lambda: DensityEstimator(preset="pow"), "power, gas"),
        (lambda: DensityEstimator(step=5), "nearest is 'steps'"),
        (lambda: DensityEstimator(steps=0.5), "whole number"),
        (lambda: DensityEstimator(window=-1), "whole number, 0 or more"),
        (lambda: DensityEstimator(anchored="yes"), "True or False"),
        (lambda: DensityEstimator(rate="fast"), "above 0"),
        (lambda: DensityEstimator(width=30), "multiple of 8"),
        (lambda: DensityEstimator("trade-paper", heads=3), "cannot share"),
        (lambda: DensityEstimator().sample(1), "Call fit"),
        (lambda: DensityEstimator().fit(ROWS[:, 0]), "rows by columns"),
        (lambda: DensityEstimator().fit(ROWS[:3]), "10 rows"),
        (lambda: DensityEstimator().fit([["a"]] * 20), "use Synthesizer"),
        (lambda: DensityEstimator().fit(ROWS * [1, np.nan]), "Row 0 has nan in column 1"),
        (lambda: DensityEstimator().fit(ROWS * [1, 0] + 2), "Column 1 is constant"),
        (lambda: DensityEstimator().fit(ROWS, ROWS[:, :1]), "2 columns, not 1"),
        (lambda: DensityEstimator().fit(FRAME, FRAME[["b", "a"]]), "in that order"),
        (lambda: DensityEstimator().fit(FRAME.assign(a=pd.NaT)), "use Synthesizer"),
        (lambda: DensityEstimator().fit(np.zeros((20, 1), "M8[s]")), "use Synthesizer"),
        (lambda: DensityEstimator("made", rate=1e20).fit(ROWS), "diverged"),
        (lambda: DensityEstimator(seed=0, width=16, rate=1e6).fit(ROWS), "diverged"),
        (lambda: DensityEstimator().fit(ROWS > 0, ROWS), "Column 0 is binary"),
    ],
)
def test_mistakes_name_their_cause(attempt, message):
    with pytest.raises(SynthtabError, match=message):
        attempt()


def test_the_manuals_example():
    page, names = (Path(__file__).parents[1] / "docs/papers.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["scores"].mean() == pytest.approx(-3 * stats.norm.entropy(), abs=0.3)
    assert names["new"].shape == (100, 3)
