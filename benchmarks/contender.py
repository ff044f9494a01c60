"""Fit one generator on a CSV file, draw rows, and print what that cost as JSON.

As many rows as the table has are written. The rate is that of drawing `--rows`.

This runs in the generator's own environment, so it imports nothing from synthtab unasked.
Imports and files are not timed.
"""

import argparse
import json
import resource
import time
from collections.abc import Callable
from contextlib import suppress

import pandas as pd

Sample = Callable[[int], pd.DataFrame]
Fit = Callable[[pd.DataFrame], Sample]


def synthtab(seed: int, subject: str | None = None) -> Fit:
    from synthtab import Synthesizer

    return lambda table: Synthesizer(seed, device="cpu", subject=subject).fit(table).sample


def argn(seed: int) -> Fit:
    from mostlyai.engine import TabularARGN

    return lambda table: TabularARGN(random_state=seed, device="cpu").fit(table).sample


def sequential_argn(seed: int, subject: str, cap: float | None, costs: dict[str, float]) -> Fit:
    """Its context is a table of the subjects' keys. `costs` is told if training reached the cap."""
    from mostlyai.engine import TabularARGN

    options = {"random_state": seed, "device": "cpu", "ctx_primary_key": subject}
    options |= {"max_training_time": cap / 60} if cap else {}

    def fit(table: pd.DataFrame) -> Sample:
        subjects, started = table[[subject]].drop_duplicates(), time.perf_counter()
        model = TabularARGN(tgt_context_key=subject, ctx_data=subjects, **options).fit(table)
        # Its own log can end before the cap, although that stopped it.
        costs["capped"] = bool(cap and time.perf_counter() - started >= cap)
        return lambda rows: model.sample(rows * len(subjects) // len(table))[list(table)]

    return fit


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


def peak_memory() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=CONTENDERS)
    parser.add_argument("seed", type=int)
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("epsilon", type=float, nargs="?")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--subject", help="fit whole histories, by this column")
    parser.add_argument("--cap", type=float, help="seconds, for TabularARGN's sequential model")
    options = parser.parse_args()
    name, seed, epsilon = options.name, options.seed, options.epsilon
    costs: dict[str, float] = {}
    if options.subject and name == "TabularARGN":
        fit = sequential_argn(seed, options.subject, options.cap, costs)
    elif options.subject:
        fit = synthtab(seed, options.subject)
    else:
        fit = PRIVATE[name](seed, epsilon) if epsilon else CONTENDERS[name](seed)
    table = read(options.source)
    started = time.perf_counter()
    sample = fit(table)
    costs["fit"] = time.perf_counter() - started
    sample(len(table)).to_csv(options.target, index=False)
    costs["memory"] = peak_memory()
    if options.rows:
        started = time.perf_counter()
        drawn = len(sample(options.rows))
        costs["rate"] = drawn / (time.perf_counter() - started)
        costs["memory_at_rows"] = peak_memory()
    print(json.dumps(costs))


if __name__ == "__main__":
    main()
