"""A table whose distribution is known, since any number of its rows can be simulated."""

import numpy as np
import pandas as pd

COUNTRIES = {"Berlin": "DE", "Bonn": "DE", "Paris": "FR", "Lyon": "FR", "San Marino": "San Marino"}


def known(size, seed):
    rng = np.random.default_rng(seed)
    city = pd.Series(rng.choice(list(COUNTRIES), size, p=[0.35, 0.2, 0.3, 0.145, 0.005]))
    country = city.map(COUNTRIES)
    churn = rng.random(size) < np.where(country == "DE", 0.3, 0.05)
    height = rng.normal(170 + 8 * (country == "DE"), 8).round(1)
    fare, tip = rng.gamma(6, 5, size).round(2), rng.gamma(3, 2, size).round(2)
    left = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365 * 1440, size), "min")
    return pd.DataFrame(
        {
            "id": [f"K{500_000 + 3 * row}" for row in range(size)],
            "churn": np.where(churn, "yes", "no"),
            "country": country,
            "city": city,
            "left": left.where(churn),
            "seats": rng.integers(1, 5, size),
            "fare": fare,
            "tip": tip,
            "total": (fare + tip).round(2),
            "height": height,
            "arm-span": rng.normal(height / 100, 0.04).round(6),
        }
    )


def keeps_the_rules(table):
    return (
        (table.country == table.city.map(COUNTRIES)).all()
        and (table.left.notna() == (table.churn == "yes")).all()
        and np.allclose(table.total, table.fare + table.tip)
    )
