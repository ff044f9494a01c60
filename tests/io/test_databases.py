"""Folders of tables and workbooks of sheets."""

import gzip
import tempfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.io import Dialect, open_sink, open_source, write_table

STATUSES = "status_id;label\r\n1;Open\r\n2;Paid\r\n3;Lost\r\n"
ORDERS = pd.DataFrame({"order_id": range(40), "total": [n + 0.5 for n in range(40)]})


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "statuses.csv").write_bytes(STATUSES.encode())
    (folder / "refunds.TSV.gz").write_bytes(gzip.compress(b"refund_id\torder_id\n"))
    for name in "orders.parquet", "quotes.jsonl", "visits.xlsx":
        write_table([ORDERS], folder / name, Dialect())
    return folder


def read(path):
    source = open_source(path)
    tables = {name: source.read(name) for name in source.tables}
    return {n: t.frame for n, t in tables.items()}, {n: t.dialect for n, t in tables.items()}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def in_turns(frames):
    """Each block has a few rows of some tables, or none."""
    for start in range(0, 40, 7):
        yield {name: frame[:0] for name, frame in frames.items()}
        yield from ({name: frame[start : start + 7]} for name, frame in frames.items())


def test_a_folder_comes_back_as_the_same_files(folder, tmp_path):
    frames, dialects = read(folder)
    assert [len(frame) for frame in frames.values()] == [40, 40, 0, 3, 40]
    open_sink(out := tmp_path / "copy", dialects).write(in_turns(frames))
    real, copy = contents(folder), contents(out)
    assert set(copy) == set(real)
    assert all(copy[name] == real[name] for name in ("statuses.csv", "quotes.jsonl"))
    assert gzip.decompress(copy["refunds.TSV.gz"]) == b"refund_id\torder_id\n"
    assert all(frame.equals(frames[name]) for name, frame in read(out)[0].items())


def test_a_folder_becomes_a_workbook_and_that_a_folder(folder, tmp_path):
    frames, dialects = read(folder)
    open_sink(book := tmp_path / "shop.xlsx", dialects).write(in_turns(frames))
    sheets, dialects = read(book)
    assert {name: f.shape for name, f in sheets.items()} == {n: f.shape for n, f in frames.items()}
    open_sink(out := tmp_path / "copy", dialects).write([sheets])
    assert set(contents(out)) == {f"{name}.csv" for name in frames}
    assert pd.read_csv(out / "orders.csv").equals(ORDERS)


def test_what_is_no_table_is_passed_over(folder):
    others = [".hidden.csv", "README.txt", "keys.json", "old.xls", "~$visits.xlsx"]
    for name in others:
        (folder / name).write_text("a,b\n1,2\n")
    (folder / "blank.csv").touch()
    (folder / "backup.csv").mkdir()
    assert set(open_source(folder).passed_over) == {*others, "blank.csv", "backup.csv"}


def test_empty_and_hidden_sheets_are_passed_over(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for name in "Read me", "orders", "scratch":
            book.add_worksheet(name).write_column(0, 0, ["id", 1, 2])
        book.get_worksheet_by_name("scratch").hide()
        book.add_worksheet("Sheet1")
    source = open_source(path)
    assert (source.tables, source.passed_over) == (["orders"], ["Read me", "scratch", "Sheet1"])


def test_sources_that_are_refused(folder, tmp_path):
    (folder / "Orders.csv").write_text("a,b\n1,2\n")
    (tmp_path / "torn.xlsx").write_text("a,b\n")
    (tmp_path / "bare").mkdir()
    for path, words in {
        "shop": "Orders.csv and orders.parquet would be the same table",
        "shop/statuses.csv": "use --table",
        "nowhere": "no such folder",
        "torn.xlsx": "damaged",
        "bare": "holds no table",
    }.items():
        with pytest.raises(SynthtabError, match=words):
            open_source(tmp_path / path)


def test_sinks_that_are_refused(folder, tmp_path):
    (tmp_path / "file").touch()
    for path, table, words in [
        ("copy.csv", "a", "needs a folder"),
        ("file", "a", "it is a file"),
        ("shop", "a", "already holds orders.parquet"),
        ("copy.xlsx", "a" * 32, "no sheet can be named"),
        ("copy", "../a", "no file can be named"),
    ]:
        with pytest.raises(SynthtabError, match=words):
            open_sink(tmp_path / path, {table: Dialect()})
    with pytest.raises(SynthtabError, match="Excel holds at most"):
        open_sink(tmp_path / "copy.xlsx", {"a": Dialect()}).check_room({"a": 2_000_000})


@pytest.mark.parametrize("out", ["shop", "new", "new.xlsx"])
def test_a_failure_changes_nothing(folder, tmp_path, out):
    (frames, dialects), before = read(folder), contents(folder)

    def blocks():
        yield {name: frame[:2] for name, frame in frames.items()}
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_sink(tmp_path / out, dialects).write(blocks())
    assert contents(folder) == before
    assert list(tmp_path.iterdir()) == [folder]


@settings(max_examples=60)
@given(st.text("./\\a: ", max_size=5), st.sampled_from([None, ".tsv", "/../b.csv"]))
def test_no_name_leads_out_of_the_folder(table, suffix):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "copy").resolve()
        try:
            sink = open_sink(out, {table: Dialect(suffix=suffix)})
        except SynthtabError:
            return
        assert [file.resolve().parent for file in sink.files] == [out]
