"""Seeded columns and tables, to simulate databases with."""

import uuid

import numpy as np
import pandas as pd
from faker import Faker


class Maker:
    def __init__(self, seed=0):
        self.rng, self.faker = np.random.default_rng(seed), Faker()
        self.faker.seed_instance(seed)

    def fake(self, what, count):
        return [getattr(self.faker, what)() for _ in range(count)]

    def pick(self, values, count, blank=0.0):
        picked = pd.Series(np.asarray(values)[self.rng.integers(len(values), size=count)])
        return picked.mask(self.rng.random(count) < blank) if blank else picked

    def numbers(self, most, count):
        return self.rng.integers(1, most + 1, count)

    def prices(self, count):
        return self.rng.lognormal(3, 1, count).round(2)

    def dates(self, count):
        return pd.Timestamp("2020-01-01") + pd.to_timedelta(self.numbers(900, count), "D")

    def hashes(self, count):
        return [uuid.UUID(bytes=self.rng.bytes(16)).hex for _ in range(count)]

    def labels(self, count):
        return [
            f"{word.title()} {other}"
            for word, other in zip(self.fake("word", count), self.fake("word", count), strict=True)
        ]

    def lines(self, orders, products):
        """Each order with its line numbers and different products."""
        sizes = self.numbers(4, len(orders))
        picked = [self.rng.choice(products, size, replace=False) for size in sizes]
        places = np.concatenate([np.arange(size) + 1 for size in sizes])
        return np.repeat(np.asarray(orders), sizes), places, np.concatenate(picked)


def ids(count, first=1):
    return np.arange(first, first + count)


def table(**columns):
    return pd.DataFrame({name: pd.Series(cells).to_numpy() for name, cells in columns.items()})
