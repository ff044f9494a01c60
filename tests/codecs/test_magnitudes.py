"""Numbers keep their orders of magnitude, from the least float to the largest."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from synthtab import Synthesizer
from synthtab.codecs import TableCodec
from synthtab.core.records import from_json, to_json
from tests.making import codec_of, round_trip, table

N = 600
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def short(numbers):
    return np.array([float(f"{number:.2e}") for number in numbers])


def signs(rng):
    return rng.choice([-1, 1], N)


def p_values(rng):
    return 10 ** -rng.exponential(40, N).clip(0, 290)


SHAPES = {
    "p-values": lambda rng: short([*p_values(rng)[1:], 2.23e-308]),
    "unrounded p-values": p_values,
    "p-values and zeros": lambda rng: short(p_values(rng) * (rng.random(N) < 0.8)),
    "one tiny among the ordinary": lambda rng: short([*rng.random(N - 1), 5e-324]),
    "tiny": lambda rng: short(rng.lognormal(0, 1, N) * 1e-305),
    "huge": lambda rng: short(rng.lognormal(0, 1, N) * 1e150),
    "huge of both signs": lambda rng: rng.normal(0, 1e200, N),
    "near the largest": lambda rng: short(rng.uniform(1e307, 1.7e308, N)),
    "one huge among the ordinary": lambda rng: np.append(rng.normal(50, 9, N - 1).round(1), 1e308),
    "every size": lambda rng: short(signs(rng) * 10 ** rng.uniform(-300, 300, N)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_numbers_of_any_size_survive_encoding_and_decoding(shape):
    numbers = SHAPES[shape](np.random.default_rng(0))
    codec = from_json(TableCodec, to_json(codec_of(*table(x=numbers))))
    field = codec.columns["x"].field
    decoded = round_trip(field, numbers)
    learned = ~field.withheld(numbers)
    assert learned.mean() > 0.9
    np.testing.assert_allclose(decoded[learned], numbers[learned], rtol=1e-6)


def test_a_model_draws_every_order_of_magnitude_as_often_as_it_occurs():
    rng = np.random.default_rng(1)
    real = pd.DataFrame({name: shape(rng) for name, shape in SHAPES.items()})
    made = Synthesizer(seed=0).fit(real).sample(2000, seed=0)
    for name in real:
        assert np.isfinite(made[name]).all(), name
        assert ks_2samp(made[name], real[name]).statistic < 0.1, name
        assert (made[name] == 0).any() == (real[name] == 0).any(), name
