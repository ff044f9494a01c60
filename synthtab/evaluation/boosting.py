"""The only calls of XGBoost. Run as a script, it makes them for another process.

It imports nothing of synthtab, so that the script starts quickly wherever the package lies.
"""

import io
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROUNDS = 60

Arrays = dict[str, NDArray[Any]]


def load() -> str:
    """Why XGBoost cannot be loaded, or "" once it is."""
    try:
        import xgboost  # noqa: F401
    except (ImportError, OSError, ValueError) as error:  # XGBoostError is a ValueError
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def boost(job: Arrays) -> Arrays:
    import xgboost

    kinds: dict[str, Any] = {"feature_types": job["types"].tolist(), "enable_categorical": True}
    rows = xgboost.DMatrix(job["train"], job["truth"], weight=job.get("weights"), **kinds)
    booster = xgboost.Booster(_settings(len(job["train"]), int(job["classes"])), [rows])
    for done in range(ROUNDS):  # `xgboost.train` adds callbacks, which small tables would feel
        booster.update(rows, done)
    gains = np.zeros(len(job["types"]))
    for feature, gain in booster.get_score(importance_type="total_gain").items():
        gains[int(feature[1:])] = gain
    return {"predicted": booster.predict(xgboost.DMatrix(job["test"], **kinds)), "gains": gains}


def _settings(rows: int, classes: int) -> dict[str, Any]:
    small = rows < 1000
    settings = {
        "max_depth": 3 if small else 6,
        "learning_rate": 0.12 if small else 0.15,
        "min_child_weight": 1 if classes else 5,
        "max_bin": 128,
        "verbosity": 0,
    }
    if classes > 2:
        return {**settings, "objective": "multi:softprob", "num_class": classes}
    if classes:
        return {**settings, "objective": "binary:logistic", "base_score": 0.5}
    return {**settings, "objective": "reg:squarederror"}


def send(pipe: Connection, arrays: dict[str, Any]) -> None:
    np.savez(packed := io.BytesIO(), **arrays)
    pipe.send_bytes(packed.getbuffer())


def receive(pipe: Connection) -> Arrays:
    return dict(np.load(io.BytesIO(pipe.recv_bytes()), allow_pickle=False))


if __name__ == "__main__":
    with Connection(int(sys.argv[1])) as caller, suppress(EOFError, ConnectionError):
        send(caller, {"fault": load()})
        while True:
            send(caller, boost(receive(caller)))
