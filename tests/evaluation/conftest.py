import pytest
from threadpoolctl import threadpool_limits

from tests.evaluation.people import people


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On tables this small, threads only wait for each other, worst of all on a busy machine."""
    import xgboost  # noqa: F401  (a thread pool can be limited only once it is loaded)

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def real():
    return people(800, seed=1)


@pytest.fixture(scope="session")
def fresh():
    return people(800, seed=2)


@pytest.fixture(scope="session")
def holdout():
    return people(300, seed=3)
