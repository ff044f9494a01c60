"""What waits at a shut gate is at its place only once the gate opens."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from synthtab.api.gate import Gate
from synthtab.api.outputs import Loading, database_out, table_out
from synthtab.io import Dialect, read_table
from synthtab.io.sql.url import location
from synthtab.schema import infer_schema

OLD, NEW = (pd.DataFrame({"n": range(rows)}) for rows in (20, 30))


def sink_at(path):
    if not path.suffix or path.suffix == ".xlsx":
        return database_out(path, {"t": Dialect()}, Loading()).sink
    out = table_out(location(path), "t", Dialect(), Loading(replace=path.suffix == ".db"))
    out.prepare(infer_schema(OLD))
    return out.sink


def rows_at(path):
    if not path.exists():
        return None
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            return len(connection.execute("SELECT * FROM t").fetchall())
    if path.is_dir():
        (path,) = path.iterdir()
    return len(read_table(path).frame)


@pytest.mark.parametrize("name", ["copy.csv", "copy", "copy.xlsx", "copy.db"])
def test_a_draft_replaces_nothing_unless_the_gate_opens(tmp_path, name):
    path, before = tmp_path / name, None
    for frame, passes in ((NEW, False), (OLD, True), (NEW, False), (NEW, True)):
        with Gate(is_shut=True) as gate:
            gate.write(sink_at(path), [{"t": frame}])
            assert rows_at(path) == before
            if passes:
                gate.open()
                before = len(frame)
        assert rows_at(path) == before
        assert list(tmp_path.iterdir()) == [path] * bool(before)
