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

import numpy as np
import pandas as pd

Sample = Callable[[int], pd.DataFrame]
Fit = Callable[[pd.DataFrame], Sample]

AIM_ROUNDS, AIM_LAST_ITERATIONS = 4, 500  # the rounds are for each column
AIM_LIMITS = {"max_model_size": 0.5, "n_iters": 50, "n_jobs": 1}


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


def aim(seed: int, epsilon: float) -> Fit:
    """It is given each column's labels and bins, and a bin comes out as one of its real cells."""
    from dpmm.models.aim import AIMGM

    rng = np.random.RandomState(seed)

    def cells_for(drawn: pd.Series, bins: pd.Series, real: pd.Series) -> pd.Series:
        sizes, rows = np.bincount(bins), np.argsort(bins.to_numpy())
        return real.iloc[rows[sizes.cumsum()[drawn] - 1 - rng.randint(sizes[drawn])]].array

    def fit(table: pd.DataFrame) -> Sample:
        bins = table.apply(binned)
        domain, rounds = bins.nunique().to_dict(), AIM_ROUNDS * table.shape[1]
        model = AIMGM(epsilon, 1e-6, rounds, domain=domain, random_state=rng, **AIM_LIMITS)
        model.fit(bins)
        mechanism = model.generator
        mechanism.engine.iters = AIM_LAST_ITERATIONS
        mechanism.model = mechanism.engine.estimate(mechanism.measures)
        return lambda rows: model.generate(rows)[list(table)].apply(
            lambda drawn: cells_for(drawn, bins[drawn.name], table[drawn.name])
        )

    return fit


def binned(cells: pd.Series) -> pd.Series:
    """Many numbers are cut into deciles, apart from any that a tenth of the rows hold."""
    codes = pd.Series(pd.factorize(cells, use_na_sentinel=False)[0])
    if cells.dtype.kind in "ifM" and cells.nunique() > 20:
        is_rare = codes.map(codes.value_counts(normalize=True)) < 0.1
        codes[is_rare] = -1 - pd.qcut(cells[is_rare], 10, labels=False, duplicates="drop")
    return pd.Series(pd.factorize(codes, use_na_sentinel=False)[0])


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
PRIVATE = {"synthtab": private_synthtab, "TabularARGN": private_argn, "AIM": aim}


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
    parser.add_argument("name", choices=CONTENDERS | PRIVATE)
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
    started, used = time.perf_counter(), time.process_time()
    sample = fit(table)
    costs["fit"], costs["cpu"] = time.perf_counter() - started, time.process_time() - used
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
