import pytest

from synthtab import Synthesizer
from tests.density.known import known


@pytest.fixture(scope="session")
def model():
    return Synthesizer(seed=0).fit(known(6000, seed=0))


@pytest.fixture(scope="session")
def truth():
    return known(200_000, seed=1)
