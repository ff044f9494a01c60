"""Files of many chunks, and tables that are sampled."""

import gzip
import json
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, read_table, write_table
from synthtab.io.compression import BLOCK_BYTES
from synthtab.io.dialect import Padding
from tests.io.test_typed import ARROW

NUMBERED = pd.DataFrame({"n": range(2000), "word": [f"w{n % 7}" for n in range(2000)]})
BODY = "".join(f"P{n}x,{20 + n},{n}.5\n" for n in range(900))


def outcome(path, **options):
    try:
        table = read_table(path, **options)
    except SynthtabError as error:
        return str(error)
    cells = table.frame.astype(object).where(table.frame.notna(), None).to_dict("list")
    return cells, table.frame.dtypes.tolist(), table.dialect, table.rows, table.notices


CELLS = st.sampled_from(
    ["", "", " ", "1", "22", "3 ", "é東", '"x\ny"', '"\r\n,\n"', '"a""\n"', '"open', '5"', "Total"]
)
LINES = st.integers(1, 3).flatmap(
    lambda width: st.lists(
        st.lists(CELLS, min_size=width, max_size=width).map(",".join)
        | st.sampled_from(["", "abc"[:width].replace("", ",").strip(",")]),
        max_size=10,
    )
)


@settings(max_examples=150)
@given(
    lines=LINES,
    end=st.sampled_from(["\n", "\r\n", "\r", ",\n"]),
    chunk_bytes=st.integers(1, 30),
    most_cells=st.sampled_from([7, 1000]),
)
def test_any_chunk_size_gives_the_same_table(lines, end, chunk_bytes, most_cells, saved):
    path = saved(end.join(lines))
    whole = outcome(path, most_cells=most_cells)
    assert outcome(path, most_cells=most_cells, chunk_bytes=chunk_bytes) == whole


@settings(max_examples=50)
@given(
    rows=st.lists(
        st.dictionaries(st.sampled_from("abc"), st.sampled_from([None, 1, 2.5, True, "é"])),
        min_size=1,
    ),
    chunk_bytes=st.integers(1, 60),
)
def test_any_chunk_size_gives_the_same_json_sample(rows, chunk_bytes, saved):
    path = saved("\r\n".join(map(json.dumps, rows)), "t.jsonl")
    assert outcome(path, most_cells=9, chunk_bytes=chunk_bytes) == outcome(path, most_cells=9)


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "csv.zip", "jsonl", "parquet", "xlsx"])
def test_every_format_and_chunk_size_gives_the_same_rows_in_order(kind, tmp_path):
    for name in ("plain.csv", f"t.{kind}"):
        write_table([NUMBERED[:700], NUMBERED[700:]], tmp_path / name, Dialect())
    kept = read_table(tmp_path / "plain.csv", most_rows=100).frame["n"].astype(int)
    whole = read_table(tmp_path / f"t.{kind}", most_rows=2000, most_cells=4000)
    assert (len(whole.frame), whole.rows, whole.notices) == (2000, 2000, ())
    table = read_table(tmp_path / f"t.{kind}", most_cells=201, chunk_bytes=900)
    pd.testing.assert_frame_equal(table.frame, whole.frame.loc[sorted(kept)].reset_index(drop=True))
    assert (table.rows, table.dialect) == (2000, whole.dialect)
    assert ["all 2,000 rows and kept a random 100 " in text for text in table.notices] == [True]


def test_the_sample_is_spread_evenly(tmp_path):
    pq.write_table(pa.table({"n": np.arange(100_000)}), tmp_path / "t.parquet")
    kept = read_table(tmp_path / "t.parquet", most_rows=10_000, chunk_bytes=20_000).frame["n"]
    assert kept.is_unique
    for groups in (kept // 10_000, kept % 10):
        assert np.abs(np.bincount(groups.to_numpy(int)) - 1000).max() < 120


def test_long_texts_make_the_sample_smaller(saved):
    path = saved("n,text\n" + "".join(f"{n:03},{'é' * (n % 90)}\n" for n in range(900)))
    frame = read_table(path, most_text_bytes=5000).frame
    assert 4800 < len("".join(frame["n"] + frame["text"]).encode()) <= 5000
    assert read_table(path, most_text_bytes=5000, chunk_bytes=2000).frame.equals(frame)


def test_a_sample_of_parquet_keeps_every_type(tmp_path):
    pq.write_table(pa.concat_tables([ARROW] * 20), tmp_path / "t.parquet", row_group_size=25)
    sample = read_table(tmp_path / "t.parquet", most_rows=1, chunk_bytes=1000).frame
    assert sample.dtypes.equals(read_table(tmp_path / "t.parquet").frame.dtypes)


def test_json_rows_that_are_left_out_still_decide_keys_and_types(saved):
    lines = [{"a": 1, "b": 1}] * 500 + [{"a": 0.5, "b": "x", "c": 7}]
    path = saved("\n".join(map(json.dumps, lines)), "t.jsonl")
    frame = read_table(path, most_cells=6, chunk_bytes=500).frame
    assert frame["a"].tolist() == [1, 1]
    assert frame.dtypes.equals(read_table(path).frame.dtypes)


@pytest.mark.parametrize("chunk_bytes", [150, 5000])
def test_clutter_is_neither_counted_nor_sampled(chunk_bytes, saved):
    clutter = f"List\n\nid,age,kg\n,years,kg\n{BODY}\n,,\nid,age,kg\n{BODY}Total,1,2\n\n"
    path = saved(clutter.replace("\n", ",\r\n"))
    table = read_table(path, most_cells=900, chunk_bytes=chunk_bytes)
    clean = read_table(saved(f"id,age,kg\n{BODY * 2}", "clean.csv"), most_cells=900)
    pd.testing.assert_frame_equal(table.frame, clean.frame)
    assert (table.rows, len(table.frame), table.dialect.trailing_separators) == (1800, 300, 1)
    skipped = ["1 title", "3 empty rows", "1 repeated header", "units", "totals", "random"]
    assert all(word in text for word, text in zip(skipped, table.notices, strict=True))


@pytest.mark.parametrize(("last", "shape"), [("2,", (1401, 1)), ("2,late", (701, 2))])
def test_the_last_row_can_turn_missing_values_into_empty_rows(last, shape, saved):
    path = saved("value,\n" + "1,\n,\n" * 700 + last + "\n,\n" * 50)
    assert read_table(path, header=True, chunk_bytes=100).frame.shape == shape


@pytest.mark.parametrize(("last", "paddings"), [("abc", (Padding("a", "right", 3),)), ("ab", ())])
def test_padding_is_judged_on_every_row(last, paddings, saved):
    path = saved("a,b\n" + "x  ,1\n" * 20 + f"{last},2\n")
    assert read_table(path, most_rows=2, chunk_bytes=20).dialect.paddings == paddings


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "start", "line"),
    [("t.csv", "T\n\na,b\n" + '1,"x\ny"\n2,z\n' * 40, 124), ("t.jsonl", '{"a": 1}\n\n' * 40, 81)],
    ids=["csv", "jsonl"],
)
def test_a_bad_line_is_numbered_from_the_top_of_the_file(name, start, line, end, saved):
    with pytest.raises(SynthtabError, match=f"line {line} "):
        read_table(saved(f"{start}1,2,3\n".replace("\n", end), name), chunk_bytes=37)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_character_may_lie_across_two_blocks(encoding, saved):
    start = "a,b\n" + f"é,{'x' * 996}\n" * 500 + "é,"
    room = (BLOCK_BYTES - 2 - len(start.encode(encoding))) // (2 if encoding == "utf-16" else 1)
    table = read_table(saved(f"{start}{'x' * room}😊\n".encode(encoding)))
    assert (table.frame["b"].iloc[-1][-2:], table.dialect.encoding) == ("x😊", encoding)


def test_an_encoding_that_changes_far_into_the_file_is_refused(saved):
    start = "a,b\né,1\n" + f"{'x' * 1000},1\n" * 1100
    with pytest.raises(SynthtabError, match=r"starts as text in utf-8.*--encoding"):
        read_table(saved(start.encode() + "é,2\n".encode("cp1252")))


def test_a_quote_that_is_never_closed_does_not_hold_up_the_rows_after_it(saved):
    path = saved('a,b\n1,"open\n' + f"2,{'x' * 10_000}\n" * 600)
    table = read_table(path, chunk_bytes=1_000_000)
    assert (table.rows, table.frame["b"][0]) == (601, '"open')


def test_damage_far_into_an_archive_is_named_as_such(saved):
    rows = "".join(f"{n},{random.Random(n).randbytes(500).hex()}\n" for n in range(20))
    data = bytearray(gzip.compress(f"a,b\n{rows * 1000}".encode(), compresslevel=0))
    data[data.index(b",", 100_000)] = ord("x")
    with pytest.raises(SynthtabError, match="damaged"):
        read_table(saved(bytes(data), "t.csv.gz"))
