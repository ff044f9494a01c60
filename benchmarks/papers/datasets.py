"""The data sets, prepared as Papamakarios and others (2017) describe."""

import pickletools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

POWER_COLUMNS = [0, 2, 4, 5, 6, 7]  # active power, voltage, three sub-meters, time of day
GAS_COLUMNS, GAS_SENSORS = 19, 16
MOST_CORRELATION = 0.98
MOST_REPEATS = 5


class Split(NamedTuple):
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def first(self, rows: int) -> "Split":
        """At most so many training rows, and half as many of the others."""
        return Split(self.train[:rows], self.validation[: rows // 2], self.test[: rows // 2])


class MissingError(Exception):
    """A file is not in the data folder."""


def find(folder: Path, *names: str) -> Path:
    """The first of these files that is in the folder, at any depth."""
    for name in names:
        if found := sorted(folder.rglob(name)):
            return found[0]
    raise MissingError(f"{folder} holds no {' or '.join(names)}")


def power(folder: Path) -> Split:
    """From the authors' array, with their shuffle and noise, or else from UCI's table."""
    path = find(folder, "power/data.npy", "household_power.parquet")
    if path.suffix == ".npy":
        rows = np.load(path)
    else:
        table = pd.read_parquet(path)
        times = table.pop("date_time")
        rows = table.assign(minute=60 * times.dt.hour + times.dt.minute).to_numpy(float)
    random = np.random.RandomState(42)  # the legacy generator gives the authors' split
    rows = rows[random.permutation(len(rows))][:, POWER_COLUMNS]
    rows[:, 1] += 0.01 * random.rand(len(rows))
    rows[:, 0] += 0.001 * random.rand(len(rows))
    rows[:, 2:5] += random.rand(len(rows), 3)
    return standardised(split(rows))


def gas(folder: Path) -> Split:
    """Each sensor is dropped that follows a later one closely."""
    sensors = _pickled_floats(find(folder, "ethylene_CO.pickle"), GAS_COLUMNS)[:, -GAS_SENSORS:]
    has_twin = np.triu(np.corrcoef(sensors.T) > MOST_CORRELATION, 1).any(1)
    rows = sensors[:, ~has_twin]
    return split((rows - rows.mean(0)) / rows.std(0, ddof=1))


def hepmass(folder: Path) -> Split:
    """The signal rows, without the columns whose least value recurs."""
    tables = [
        pd.read_csv(find(folder, f"1000_{part}.csv"), index_col=False).to_numpy(float)
        for part in ("train", "test")
    ]
    width = tables[0].shape[1]  # the test file has a stray last column
    train, test = (table[table[:, 0] == 1, 1:width] for table in tables)
    kept = (train == train.min(0)).sum(0) <= MOST_REPEATS
    train, test = train[:, kept], test[:, kept]
    mean, spread = train.mean(0), train.std(0, ddof=1)
    return Split(*_cut((train - mean) / spread), (test - mean) / spread)


def miniboone(folder: Path) -> Split:
    return standardised(split(np.load(find(folder, "miniboone/data.npy"))))


def bsds300(folder: Path) -> Split:
    path = find(folder, "BSDS300.hdf5")
    import h5py

    with h5py.File(path) as file:
        return Split(*(file[part][:] for part in Split._fields))


FIVE: dict[str, Callable[[Path], Split]] = {
    loader.__name__: loader for loader in (power, gas, hepmass, miniboone, bsds300)
}


def magic(folder: Path) -> Split:
    """The ten measurements, without the class. A few rows occur twice, and count once."""
    table = pd.read_csv(find(folder, "magic.csv*")).select_dtypes(float).drop_duplicates()
    return standardised(split(np.random.default_rng(0).permutation(table.to_numpy())))


def mnist(folder: Path) -> Split:
    with np.load(find(folder, "mnist_binarized.npz")) as parts:
        return Split(*(np.unpackbits(parts[part], axis=1) for part in ("train", "valid", "test")))


def odds(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Standardised rows, and which are outliers."""
    with np.load(find(folder, f"{name}.npz")) as parts:
        return (parts["X"] - parts["X"].mean(0)) / parts["X"].std(0), parts["y"] == 1


def split(rows: np.ndarray) -> Split:
    """The last tenth is the test, and the last tenth of the rest is for validation."""
    rest, test = _cut(rows)
    return Split(*_cut(rest), test)


def standardised(parts: Split) -> Split:
    known = np.vstack([parts.train, parts.validation])
    return Split(*((part - known.mean(0)) / known.std(0) for part in parts))


def _cut(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, [len(rows) - len(rows) // 10])


def _pickled_floats(path: Path, columns: int) -> np.ndarray:
    """The cells of a DataFrame of floats that Python 2 pickled. Nothing in the file is run.

    They are its longest string, and the flag just before says how they are laid out.
    """
    cells, is_by_row, flag = "", False, False
    with path.open("rb") as file:
        for code, argument, _ in pickletools.genops(file):
            if code.name in ("NEWTRUE", "NEWFALSE"):
                flag = code.name == "NEWTRUE"
            elif code.name == "BINSTRING" and len(argument) > len(cells):
                cells, is_by_row = argument, flag
    floats = np.frombuffer(cells.encode("latin-1"), "<f8")
    if not len(floats) or len(floats) % columns:
        raise SystemExit(f"{path} is not the authors' file: it has no block of {columns} floats.")
    return floats.reshape(-1, columns) if is_by_row else floats.reshape(columns, -1).T
