"""Fit one generator on a CSV file, write as many rows, and print what that cost as JSON.

This runs in the generator's own environment, so it imports nothing from synthtab unasked.
Imports and files are not timed.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import pandas as pd

Sample = Callable[[int], pd.DataFrame]
Fit = Callable[[pd.DataFrame], Sample]


def synthtab(seed: int) -> Fit:
    from synthtab import Synthesizer

    return lambda table: Synthesizer(seed, device="cpu").fit(table).sample


def argn(seed: int) -> Fit:
    from mostlyai.engine import TabularARGN

    return lambda table: TabularARGN(random_state=seed, device="cpu").fit(table).sample


def private_synthtab(seed: int, epsilon: float) -> Fit:
    from synthtab import Synthesizer

    return lambda table: Synthesizer(seed, device="cpu", epsilon=epsilon).fit(table).sample


def private_argn(seed: int, epsilon: float) -> Fit:
    """It stops at the budget or after ten minutes."""
    from mostlyai.engine import TabularARGN
    from mostlyai.engine.domain import DifferentialPrivacyConfig

    privacy = DifferentialPrivacyConfig(
        max_epsilon=epsilon,
        value_protection_epsilon=min(epsilon / 4, 1),
        noise_multiplier=max(4 / epsilon, 1.5),
    )
    options = {"device": "cpu", "max_training_time": 10, "differential_privacy": privacy}
    return lambda table: TabularARGN(random_state=seed, **options).fit(table).sample


def sdv(synthesizer: str) -> Fit:
    from sdv import single_table
    from sdv.metadata import Metadata

    def fit(table: pd.DataFrame) -> Sample:
        tables = {"table": table}
        model = getattr(single_table, synthesizer)(Metadata.detect_from_dataframes(tables))
        model.fit(tables)
        return lambda rows: model.sample(rows)["table"]

    return fit


CONTENDERS: dict[str, Callable[[int], Fit]] = {
    "synthtab": synthtab,
    "TabularARGN": argn,
    "Gaussian copula": lambda seed: sdv("GaussianCopulaSynthesizer"),
    "CTGAN": lambda seed: sdv("CTGANSynthesizer"),
    "TVAE": lambda seed: sdv("TVAESynthesizer"),
}
PRIVATE = {"synthtab": private_synthtab, "TabularARGN": private_argn}


def read(path: str) -> pd.DataFrame:
    """With times and numbers typed as such, since some peers would take text for categories."""
    table = pd.read_csv(path, skipinitialspace=True)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        with suppress(ValueError):
            table[name] = pd.to_datetime(table[name], format="ISO8601")
    return table


def main(name: str, seed: str, source: str, target: str, epsilon: str = "") -> None:
    fit = PRIVATE[name](int(seed), float(epsilon)) if epsilon else CONTENDERS[name](int(seed))
    table = read(source)
    started = time.perf_counter()
    sample = fit(table)
    fitted = time.perf_counter()
    synthetic = sample(len(table))
    sampled = time.perf_counter()
    synthetic.to_csv(target, index=False)
    costs = {
        "fit": fitted - started,
        "rate": len(table) / (sampled - fitted),
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    print(json.dumps(costs))


if __name__ == "__main__":
    main(*sys.argv[1:])
