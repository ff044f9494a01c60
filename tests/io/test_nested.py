import datetime as dt
import json
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synthtab.io import read_table, write_table

NOON = dt.datetime(2020, 1, 31, 12, 30)
REQUIRED = pa.struct([pa.field("n", pa.int8(), False), pa.field("s", pa.string(), False)])
COLUMNS = {
    "list": ([["a", None], None, []], pa.list_(pa.string())),
    "large": ([[[1], []], [None], None], pa.large_list(pa.list_(pa.uint8()))),
    "fixed": ([[0.1, 2.5], [1.0, None], [0.0, 3.0]], pa.list_(pa.float32(), 2)),
    "map": ([[(1, "a"), (7, None)], None, []], pa.map_(pa.int32(), pa.string())),
    "required": ([{"n": 1, "s": "a"}, None, {"n": 2, "s": ""}], REQUIRED),
    "records": ([[{"n": 1, "s": "é"}], [], None], pa.list_(REQUIRED)),
    "labels": ([["a"], ["b", "a"], None], pa.list_(pa.dictionary(pa.int32(), pa.string()))),
    "days": ([[NOON.date()], None, [None]], pa.list_(pa.date32())),
    "times": ([[NOON.time()], None, []], pa.list_(pa.time64("us"))),
    "moments": ([[NOON], None, []], pa.list_(pa.timestamp("ms"))),
    "zoned": ([[NOON], None, []], pa.list_(pa.timestamp("ns", "Europe/Oslo"))),
    "spans": ([[dt.timedelta(hours=1)], None, []], pa.list_(pa.duration("ms"))),
    "money": ([[Decimal("7.50")], None, []], pa.list_(pa.decimal128(6, 2))),
    "bytes": ([[b"\xff\x00"], None, []], pa.list_(pa.binary())),
    "truths": ([[True, False], None, []], pa.list_(pa.bool_())),
    "json": (['{"a":1}', None, "[]"], pa.json_()),
}


@pytest.fixture
def parquet(tmp_path):
    arrays = {name: pa.array(*column) for name, column in COLUMNS.items()}
    keys = pa.array([UUID(int=7).bytes], pa.uuid())
    arrays["keys"] = pa.ListArray.from_arrays([0, 1, 1, 1], keys)
    pq.write_table(pa.table(arrays), tmp_path / "t.parquet")
    return tmp_path / "t.parquet"


def copied(path, name):
    table = read_table(path)
    write_table([table.frame], path.with_name(name), table.dialect)
    return path.with_name(name)


def test_nested_parquet_comes_back_with_its_types(parquet):
    assert pq.read_table(copied(parquet, "copy.parquet")).equals(pq.read_table(parquet))


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_nested_cells_are_written_as_json_text(parquet, name):
    first = read_table(copied(parquet, name)).frame.iloc[0]
    assert json.loads(first["map"]) == {"1": "a", "7": None}
    assert first["fixed"] == "[0.1, 2.5]"
    assert first["moments"] == '["2020-01-31T12:30:00"]'


def test_what_a_type_requires_is_filled_in(parquet):
    frame, path = pd.DataFrame({"required": [{}], "fixed": [[1]]}), parquet.with_name("new.parquet")
    write_table([frame], path, read_table(parquet).dialect)
    assert pq.read_table(path).to_pylist() == [{"required": {"n": 0, "s": ""}, "fixed": [1, None]}]


def test_json_lines_keep_their_objects_and_lists(tmp_path):
    lines = (
        '{"a": {"z": 1, "b": [null, "é"]}, "n": 1}\n{"a": {}, "n": [2.5]}\n{"a": null, "n": 3}\n'
    )
    (tmp_path / "t.jsonl").write_text(lines, "utf-8")
    assert copied(tmp_path / "t.jsonl", "copy.jsonl").read_text("utf-8") == lines
    as_parquet = pq.read_table(copied(tmp_path / "t.jsonl", "t.parquet"))
    assert as_parquet["a"].to_pylist() == ['{"z": 1, "b": [null, "é"]}', "{}", None]
