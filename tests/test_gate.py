"""What waits at a shut gate is at its place only once the gate opens."""

import sqlite3
from contextlib import closing, nullcontext

import pandas as pd
import pytest

from synthtab import SynthtabError
from synthtab.api.gate import Gate
from synthtab.api.outputs import Loading, database_out, table_out
from synthtab.api.pipeline import Pipeline
from synthtab.io import Dialect, read_table
from synthtab.io.sql.url import location
from synthtab.model.options import FitOptions
from synthtab.model.request import SampleOptions
from synthtab.schema import infer_schema
from synthtab.schema.profile import SchemaOptions, TableProfile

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


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_model_replaces_the_old_one_only_if_its_copy_is_loaded(tmp_path, is_loaded):
    (saved := tmp_path / "model").write_bytes(b"old")
    sink_at(path := tmp_path / "copy.db").write([{"t": OLD}])
    with Gate(is_shut=True) as gate, closing(sqlite3.connect(path)) as other:
        run, profile = Pipeline(0, gate=gate), TableProfile(NEW, SchemaOptions())
        out = table_out(location(path), "t", Dialect(), Loading(replace=True))
        out.prepare(profile.schema)
        model = run.fit(profile, FitOptions(max_time=0), Dialect(), saved)
        run.write(run.request(model, SampleOptions(), 5), out)
        if not is_loaded:
            other.execute("CREATE TRIGGER no BEFORE INSERT ON t BEGIN SELECT RAISE(FAIL, ''); END")
        with nullcontext() if is_loaded else pytest.raises(SynthtabError):
            gate.open()
    assert (rows_at(path), saved.read_bytes() == b"old") == (
        (5, False) if is_loaded else (20, True)
    )
    assert set(tmp_path.iterdir()) == {saved, path}
