"""The loaders, on small files laid out as the authors' are."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from benchmarks.papers import datasets, likelihood, mmd, toys
from benchmarks.papers.bench import Bench


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def saved(path, rows):
    path.parent.mkdir()
    np.save(path, rows)


def sizes(split):
    return [part.shape for part in split]


def test_power_drops_two_columns_and_reads_either_source_alike(tmp_path):
    minutes = np.arange(1000)
    rows = np.column_stack([normal(1000, 7).round(), minutes])
    rows[:, [1, 3]] = np.nan
    saved(tmp_path / "power" / "data.npy", rows)
    (tmp_path / "uci").mkdir()
    table = pd.DataFrame(rows[:, :7], columns=list("abcdefg"))
    table.insert(0, "date_time", pd.to_datetime(minutes, unit="m"))
    table.to_parquet(tmp_path / "uci" / "household_power.parquet")

    split = datasets.power(tmp_path)
    assert sizes(split) == [(810, 6), (90, 6), (100, 6)]
    known = np.vstack(split[:2])
    np.testing.assert_allclose([known.mean(0), known.std(0) - 1], 0, atol=1e-9)
    assert all(len(np.unique(column)) == 900 for column in known.T)  # the noise broke the ties
    assert np.array_equal(split.test, datasets.power(tmp_path / "uci").test)


@pytest.mark.parametrize("layout", ["row", "column"])
def test_gas_keeps_the_last_of_two_like_sensors(tmp_path, layout):
    """pandas 0.20 wrote these on Python 2. Sensors 0 and 1 count up; the last counts to seven."""
    shutil.copy(Path(__file__).with_name(f"gas-by-{layout}.bin"), tmp_path / "ethylene_CO.pickle")
    split = datasets.gas(tmp_path)
    assert sizes(split) == [(41, 15), (4, 15), (5, 15)]
    for column, counts in (0, np.arange(50)), (-1, np.arange(50) % 7):
        expected = (counts - counts.mean()) / counts.std(ddof=1)
        np.testing.assert_allclose(np.vstack(split)[:, column], expected)


def test_hepmass_keeps_signal_rows_and_continuous_columns(tmp_path):
    for part, rows in ("train", 200), ("test", 60):
        table = pd.DataFrame(normal(rows, 4), columns=["f0", "f1", "f2", "f3"])
        table.insert(0, "# label", np.arange(rows) % 2.0)
        table["f1"] = np.sign(table.f1)
        header = [*table, "mass"] if part == "test" else list(table)
        lines = table.to_csv(index=False, header=False)
        (tmp_path / f"1000_{part}.csv").write_text(",".join(header) + "\n" + lines)
    split = datasets.hepmass(tmp_path)
    assert sizes(split) == [(90, 3), (10, 3), (30, 3)]
    np.testing.assert_allclose(split.test, split.train[:30])


def test_miniboone_is_split_in_order_and_runs_through_table_1(tmp_path, capsys):
    saved(tmp_path / "miniboone" / "data.npy", 7 + 3 * normal(100, 2))
    split = datasets.miniboone(tmp_path)
    assert sizes(split) == [(81, 2), (9, 2), (10, 2)]
    assert np.corrcoef(np.vstack(split)[:, 0], normal(100, 2)[:, 0])[0, 1] == pytest.approx(1)
    likelihood.run(Bench(tmp_path, quick=True))
    lines = {line.split()[1]: line.split()[3] for line in capsys.readouterr().out.splitlines()[2:]}
    assert float(lines.pop("MINIBOONE")) == pytest.approx(-2.8, abs=1.5)
    assert set(lines.values()) == {"no"}


def test_bsds300_comes_as_it_is(tmp_path):
    with h5py.File(tmp_path / "BSDS300.hdf5", "w") as file:
        for part, rows in ("train", 9), ("validation", 4), ("test", 5):
            file[part] = normal(rows, 63)
    split = datasets.bsds300(tmp_path)
    assert sizes(split) == [(9, 63), (4, 63), (5, 63)]
    assert np.array_equal(split.test, normal(5, 63))


def test_the_energy_distance_of_two_normals_is_known():
    """For a shift of 2 it is twice E|N(2, 2)| less twice E|N(0, 2)|."""
    first, second = normal(2, 1000, 1)
    assert mmd.energy_distance(first, second) == pytest.approx(0, abs=10)
    assert mmd.energy_distance(first, second + 2) == pytest.approx(1944, rel=0.1)


def test_the_checkerboard_fills_half_of_the_square():
    density = toys.checkerboard()
    points = toys.draw(density, 500, np.random.default_rng(0))
    assert toys.true_scores(density, points) == pytest.approx(np.log(2))
