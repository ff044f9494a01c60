"""Each accelerator against the CPU. Most of these skip where there is none."""

import numpy as np
import pytest
import torch
from scipy import stats

from synthtab import DensityEstimator, Synthesizer
from synthtab.nn import DESIGNS
from synthtab.runtime.devices import CUDA_FROM_CELLS, choose_device
from synthtab.runtime.graphs import WARM_UP_CALLS, Graphed
from synthtab.training import training_cells
from tests.density.known import keeps_the_rules, known

PRESENT = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
REAL = known(6000, seed=0)

needs_cuda = pytest.mark.skipif(not PRESENT["cuda"], reason="needs a cuda device")


@pytest.fixture(scope="module", params=PRESENT)
def device(request):
    if not PRESENT[request.param]:
        pytest.skip(f"needs a {request.param} device")
    return request.param


@pytest.fixture(scope="module")
def on_gpu(device):
    return Synthesizer(seed=0, device=device).fit(REAL)


@pytest.fixture(scope="module")
def on_cpu(on_gpu, tmp_path_factory):
    path = tmp_path_factory.mktemp("gpu") / "model"
    on_gpu.save(path)
    return Synthesizer.load(path, device="cpu")


def test_one_model_samples_like_the_table_on_both(on_gpu, on_cpu):
    for made in (on_gpu.sample(8000), on_cpu.sample(8000)):
        assert keeps_the_rules(made)
        assert stats.ks_2samp(made.height, REAL.height).statistic < 0.04
        assert made.height.corr(made["arm-span"]) == pytest.approx(0.91, abs=0.03)


def test_one_model_scores_alike_on_both(on_gpu, on_cpu):
    assert np.median(np.abs(on_gpu.score_samples(REAL) - on_cpu.score_samples(REAL))) < 0.05


def test_a_fit_is_as_good_as_on_a_cpu(on_gpu):
    unseen, other = known(2000, seed=3), Synthesizer(seed=0, device="cpu").fit(REAL)
    assert np.median(on_gpu.score_samples(unseen) - other.score_samples(unseen)) > -0.15


def test_conditions_and_imputation(on_gpu):
    made = on_gpu.sample(500, where="arm-span > 1.9")
    assert len(made) == 500
    assert made.height.mean() > 183
    assert on_gpu.impute(REAL[:50].assign(country=None)).country.equals(REAL.country[:50])


@pytest.mark.parametrize("name", DESIGNS)
def test_each_architecture_learns_an_array(device, name):
    rows = np.random.default_rng(0).normal(size=(3000, 2)).cumsum(axis=1)
    model = DensityEstimator(name, seed=0, device=device, rate=0.03, dropout=0.01).fit(rows)
    assert model.score_samples(rows).mean() == pytest.approx(-2 * stats.norm.entropy(), abs=0.1)
    assert np.corrcoef(model.sample(3000).T)[0, 1] == pytest.approx(0.71, abs=0.08)


@pytest.mark.parametrize("fitted_on", ["cpu", "auto"])
def test_a_fit_leaves_the_devices_generator_alone(device, fitted_on):
    before = torch.get_device_module(device).get_rng_state()
    DensityEstimator(seed=0, device=fitted_on, steps=2, dropout=0.1).fit(REAL[["height"]].dropna())
    assert torch.equal(before, torch.get_device_module(device).get_rng_state())


def test_a_private_fit(device):
    pytest.importorskip("opendp")
    made = Synthesizer(device=device, epsilon=4).fit(REAL).sample(4000)
    assert made.height.corr(made["arm-span"]) > 0.7


def test_sampling_goes_on_in_little_memory(on_gpu, device):
    if device != "cuda":
        pytest.skip("needs CUDA's memory cap")
    torch.cuda.empty_cache()
    cap = torch.cuda.memory_reserved() + 48 * 2**20
    torch.cuda.set_per_process_memory_fraction(cap / torch.cuda.mem_get_info()[1])
    try:
        assert len(on_gpu.sample(40_000)) == 40_000
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_auto_keeps_a_small_table_on_the_cpu_and_gives_a_large_one_to_cuda():
    small, large = training_cells(5000, 15), training_cells(40_000, 15)
    assert small < CUDA_FROM_CELLS < large
    assert choose_device("auto", small).type == "cpu"
    assert choose_device("auto", large).type == ("cuda" if PRESENT["cuda"] else "cpu")


@needs_cuda
@pytest.mark.parametrize("options", [{}, {"architecture": "trade-paper"}, {"epsilon": 4}])
def test_every_kind_of_step_is_captured(options, caplog):
    Synthesizer(0, device="cuda", **options).fit(REAL)
    DensityEstimator(seed=0, device="cuda", steps=40).fit(REAL[["height"]].dropna())
    assert "CUDA graph" not in caplog.text


@needs_cuda
@pytest.mark.parametrize("reads_a_value", [False, True])
def test_work_gives_the_same_as_a_graph_or_after_a_failed_capture(reads_a_value, caplog):
    total, generator = torch.zeros(3, device="cuda"), torch.Generator("cuda")

    def work():
        total.add_(torch.rand(3, device="cuda", generator=generator))
        return total.sum().item() if reads_a_value else None

    def run(call):
        total.zero_()
        for seed in range(WARM_UP_CALLS + 3):
            generator.manual_seed(seed)
            call()
        return total.clone()

    graphed = Graphed(work, total.device, [generator])
    assert torch.equal(run(graphed), run(work))
    assert len(graphed.graphs) == (not reads_a_value)
    assert caplog.text.count("CUDA graph") == reads_a_value
