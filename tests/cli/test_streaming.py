"""`impute` and `score` go through a file in parts, and give what they would in one piece."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synthtab import Synthesizer
from synthtab.io import Dialect, read_table, reservoir, spool, write_table
from synthtab.model import parts
from synthtab.model.file import load_model
from synthtab.schema.profile import SchemaOptions, TableProfile

SAVED = Path(__file__).parent.parent / "saved"


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(spool, "HELD_CELLS", 0)
    monkeypatch.setattr(reservoir, "RUN_CELLS", 1)


@pytest.mark.usefixtures("little_room")
@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_runs_have_the_whole_table_and_its_types(tmp_path, extension):
    count, path = 900, tmp_path / f"t.{extension}"
    table = {
        "late": pd.array([None] * (count - 1) + [7], "Int64"),
        "label": pd.Categorical(["a", "b", None] * (count // 3)),
        "day": pd.date_range("2024", periods=count, tz="UTC"),
        "nested": [{"n": [n]} for n in range(count)],
        "mixed": pd.Series([1] * (count - 1) + ["one"], dtype=object),
    }
    write_table([pd.DataFrame(table)], path, Dialect())
    whole, kept = read_table(path), spool.Spool(tmp_path)
    read = read_table(path, spool=kept, chunk_bytes=4000)
    runs = [kept.put_frame(run)() for run in read.runs()]
    kept.close()
    assert (read.rows, read.dialect, len(runs) > 1) == (count, whole.dialect, True)
    pd.testing.assert_frame_equal(pd.concat(runs, ignore_index=True), whole.frame)


@pytest.mark.usefixtures("little_room")
@pytest.mark.parametrize("version", [1, 4])
def test_a_file_in_parts_is_scored_and_imputed_as_a_frame_is(synthtab, monkeypatch, version):
    path = SAVED / f"format-{version}.synthtab"
    fitted, table = load_model(path), read_table(path.with_suffix(".csv")).frame[:60]
    table = table.sample(frac=1, random_state=0).reset_index(drop=True)
    monkeypatch.setattr(parts, "PART_CELLS", 30 * len(fitted.manifest.schema.columns))
    table.to_csv("whole.csv", index=False)
    assert synthtab(f"score --model {path} --table whole.csv --out scored.csv").status == 0
    scored = pd.read_csv("scored.csv").log_likelihood
    assert np.allclose(scored, fitted.score(table).log_likelihood, atol=0.1)  # bf16 or not

    table.loc[::20, list(fitted.manifest.schema.measures)[-1]] = ""
    table.to_csv("gaps.csv", index=False)
    assert synthtab(f"impute --model {path} --table gaps.csv --out filled.csv --seed 0").status == 0
    filled = read_table("filled.csv").frame
    assert filled.equals(Synthesizer.load(path).impute(table, seed=0))
    assert not filled.equals(table)
    assert filled.mask(table == "", "").equals(table)


@pytest.mark.usefixtures("little_room")
@pytest.mark.parametrize("command", ["impute", "score"])
def test_nan_and_null_pass_through_parquet_as_they_are(synthtab, command):
    path, cells = SAVED / "format-1.synthtab", [0.1, np.nan, None, np.inf]
    schema, table = load_model(path).manifest.schema, read_table(path.with_suffix(".csv")).frame[:4]
    real = pa.table(typed := schema.typed(table))
    name = typed.select_dtypes("number").columns[0]
    real = real.drop_columns(name).append_column(name, pa.array([np.nan, *typed[name][1:]], "f8"))
    own = {
        pa.field("mixed", pa.float32()): cells,
        pa.field("required", pa.float64(), nullable=False): [np.nan] * 4,
        pa.field("vector", pa.list_(pa.float64())): [cells, None, [], cells],
    }
    for field, values in own.items():
        real = real.append_column(field, pa.array(values, field.type))
    pq.write_table(real, "t.parquet", row_group_size=3)
    assert synthtab(f"{command} --model {path} --table t.parquet --out o.parquet").status == 0
    made, names = pq.read_table("o.parquet"), [field.name for field in own]
    assert repr(made.select(names).to_pylist()) == repr(real.select(names).to_pylist())
    assert np.isnan(made[name][0].as_py()) == (command == "score")


def test_a_column_is_typed_only_if_every_part_allows(synthtab, monkeypatch):
    path = SAVED / "format-1.synthtab"
    schema, table = load_model(path).manifest.schema, read_table(path.with_suffix(".csv")).frame[:8]
    typed = schema.typed(table).select_dtypes("number")
    table.loc[7, typed.columns[0]] = "ask"
    table.to_csv("t.csv", index=False)
    monkeypatch.setattr(parts, "PART_CELLS", 4 * len(schema.columns))
    synthtab(f"score --model {path} --table t.csv --out scored.parquet")
    made = pd.read_parquet("scored.parquet")
    assert made[typed.columns[0]].tolist() == table[typed.columns[0]].tolist()
    assert set(made.select_dtypes("number")) >= set(typed.columns[1:])


def test_a_row_that_names_its_subject_by_a_fallback_is_in_that_part(monkeypatch):
    rows = np.arange(400)
    table = pd.DataFrame({"customer_id": [f"C{n % 40}" for n in rows], "amount": rows % 7})
    table["email"] = table.customer_id + "@mail.org"
    table.loc[rows % 9 == 0, "customer_id"] = ""
    schema = TableProfile(table, SchemaOptions(subject="customer_id")).schema
    assert schema.hierarchy
    assert schema.subject_fallbacks == ("email",)
    monkeypatch.setattr(parts, "PART_CELLS", 100)
    found = pd.Series(parts.Parts(schema, 400, lambda: [table[:7], table[7:]]).of(table, 0))
    assert found.nunique() > 5
    assert found.groupby(table.email).nunique().eq(1).all()
