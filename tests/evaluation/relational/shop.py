"""Simulated histories, and copies of them that are wrong in known ways."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.relational import Hierarchy, Level
from synthtab.schema import infer_schema
from tests.evaluation.people import judged

START = pd.Timestamp("2020-01-06")
SHOP = Hierarchy(
    (
        Level(("customer_id",), ("segment",)),
        Level(("order_id",), ("date", "state"), order="date"),
        Level(unique=("line",), order="line"),
    )
)
SERIES = Hierarchy((Level(("customer_id",)), Level(order="date", unique=("date",))))


def keys(numbers, letter, seed):
    return [f"{letter}{seed:03}{7919 * number % 999983:06}" for number in numbers]


def shop(customers, seed):
    """Customers have a budget and a pace of their own, and one who has lapsed stays so."""
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(customers), rng.geometric(0.3, customers))
    gaps = np.ceil(rng.exponential(rng.uniform(5, 40, customers)[owner]))
    days = rng.integers(0, 700, customers)[owner] + pd.Series(gaps).groupby(owner).cumsum()
    stage = pd.Series(rng.random(len(owner)) < 0.25).groupby(owner).cumsum().clip(upper=2)
    order = np.repeat(np.arange(len(owner)), rng.integers(1, 4, len(owner)))
    budget = rng.normal(3.5, 0.6, customers)[owner[order]]
    return pd.DataFrame(
        {
            "customer_id": keys(owner[order], "C", seed),
            "segment": rng.choice(["home", "office", "trade"], customers)[owner[order]],
            "order_id": keys(order, "O", seed),
            "date": START + pd.to_timedelta(days.to_numpy()[order], "D"),
            "state": np.array(["new", "regular", "lapsed"])[stage][order],
            "line": pd.Series(order).groupby(order).cumcount() + 1,
            "amount": rng.lognormal(budget, 0.4).round(2),
        }
    )


def series(lengths, seed):
    """Daily readings, each series with a level, a spread and a usual mode of its own."""
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(len(lengths)), lengths)
    day = pd.Series(owner).groupby(owner).cumcount().to_numpy()
    level, spread, habit = rng.normal(size=(3, len(lengths)))[:, owner]
    drift = np.convolve(rng.normal(size=len(owner) + 7), np.ones(8) / 3, "valid")
    return pd.DataFrame(
        {
            "customer_id": keys(owner, "C", seed),
            "date": START + pd.to_timedelta(day, "D"),
            "mode": np.where(habit + rng.normal(size=len(owner)) > 0, "eco", "full"),
            "amount": (50 + 5 * level + 2 * np.exp(spread / 2) * drift).round(2),
        }
    )


def scrambled(table, key="customer_id"):
    return table.assign(**{key: np.random.default_rng(0).permutation(table[key])})


def disguised(table):
    """The same histories under new keys, each shifted in time, with 3% noise on the amounts."""
    rng, subjects = np.random.default_rng(0), pd.factorize(table.customer_id)[0]
    shifts = pd.to_timedelta(rng.integers(-90, 90, len(table))[subjects], "D")
    fresh = {name: "X" + table[name].str[::-1] for name in table if name.endswith("_id")}
    noise = rng.normal(1, 0.03, len(table))
    return table.assign(**fresh, date=table.date + shifts, amount=(table.amount * noise).round(2))


def schema_of(real, hierarchy):
    return replace(infer_schema(real, subject="customer_id"), hierarchy=hierarchy)


def judged_as(hierarchy, real, synthetic, holdout=None, **options):
    schema = schema_of(real, hierarchy)
    return judged(real, synthetic, holdout, schema, targets=["amount"], **options)
