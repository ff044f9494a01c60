"""Boosted trees, set up once for the detectors and for train-on-synthetic."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from multiprocessing.connection import Pipe

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints
from synthtab.core.errors import SynthtabError
from synthtab.evaluation import boosting
from synthtab.evaluation.boosting import Arrays
from synthtab.evaluation.features import Feature

_boost: ContextVar[Callable[[Arrays], Arrays]] = ContextVar("boost", default=boosting.boost)


class Learner:
    """Fits on some rows of a feature table and predicts others. Use it within `xgboost_loaded`."""

    def __init__(self, features: Sequence[Feature]) -> None:
        table = np.column_stack([feature.values for feature in features])
        self._table = np.clip(table, -1e30, 1e30).astype(np.float32)
        self._types = np.array(["c" if feature.categorical else "q" for feature in features])

    def predict(
        self, train: Ints, truth: Floats, test: Ints, classes: int, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Predictions for `test`, and each feature's gain. No `classes` means regression."""
        if not len(train) or not len(test):
            shape = (len(test), classes) if classes > 2 else len(test)
            return np.zeros(shape), np.zeros(len(self._types))
        job: Arrays = {"train": self._table[train], "truth": truth, "test": self._table[test]}
        job |= {"types": self._types, "classes": np.array(classes)}
        result = _boost.get()(job if weights is None else job | {"weights": weights})
        return result["predicted"].astype(float), result["gains"]


def check_learner() -> None:
    """Raise now, and not after a long fit, if the report's learner cannot be loaded."""
    with xgboost_loaded():
        pass


@contextmanager
def xgboost_loaded() -> Iterator[None]:
    """On macOS it is loaded in a worker, because its OpenMP can crash beside PyTorch's."""
    is_mac = sys.platform == "darwin"  # in a variable, so that mypy checks both branches
    if not is_mac:
        _refuse(boosting.load())
        yield
        return
    pipe, far_end = Pipe()
    # -P keeps the script's neighbours from hiding other modules.
    command = [sys.executable, "-P", boosting.__file__, str(far_end.fileno())]
    with far_end:
        worker = subprocess.Popen(command, pass_fds=[far_end.fileno()], start_new_session=True)

    def ask(job: Arrays | None) -> Arrays:
        try:
            if job:
                boosting.send(pipe, job)
            return boosting.receive(pipe)
        except (EOFError, ConnectionError):
            raise SynthtabError(
                f"The process that runs XGBoost ended with status {worker.wait()}. "
                "Check that memory is free, and that `brew install libomp` has been run."
            ) from None

    token = _boost.set(ask)
    with worker, pipe:
        try:
            _refuse(str(ask(None)["fault"]))
            yield
        finally:
            _boost.reset(token)
            worker.kill()


def _refuse(fault: str) -> None:
    if fault:
        raise SynthtabError(
            f"The report needs XGBoost, which could not be loaded: {fault.rstrip('.')}. On a Mac, "
            "run `brew install libomp`. Otherwise, run `pip install --force-reinstall xgboost`."
        )


def folds(clusters: Ints, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each row, such that no cluster is split."""
    codes, distinct = pd.factorize(clusters)
    return (rng.permutation(len(distinct)) % count)[codes]
