"""Homes on a chessboard of districts, each a square of about a kilometre."""

import numpy as np
import pandas as pd

SIDE = 0.01  # degrees
LETTERS = np.array(list("ABCD"))


def district_at(lat, lon, corner=(48.1, 11.5)):
    row, column = np.floor((lat - corner[0]) / SIDE), np.floor((lon - corner[1]) % 360 / SIDE)
    is_inside = (row >= 0) & (row < 3) & (column < 4)
    names = LETTERS[column.clip(0, 3).astype(int)] + (row.clip(0, 2) + 1).astype(int).astype(str)
    return np.where(is_inside, names, "")


def homes(count=1500, seed=0, corner=(48.1, 11.5)):
    rng = np.random.default_rng(seed)
    lat = (corner[0] + SIDE * rng.uniform(0.001, 2.999, count)).round(5)
    lon = (corner[1] + SIDE * rng.uniform(0.001, 3.999, count) + 180) % 360 - 180
    district = district_at(lat, lon, corner)
    return pd.DataFrame(
        {
            "rooms": rng.integers(1, 6, count),
            "lat": lat,
            "lon": lon.round(5),
            "district": district,
            "side": np.where(district < "C", "west", "east"),
        }
    )


def misplaced(frame, corner=(48.1, 11.5), lat="lat", lon="lon", place="district"):
    found = district_at(frame[lat].to_numpy(), frame[lon].to_numpy(), corner)
    return (found != frame[place]).mean()
