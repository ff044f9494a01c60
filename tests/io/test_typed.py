import base64
import datetime as dt
import json
import re
import subprocess
import sys
import uuid
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, read_table, write_table

NOON = dt.datetime(2024, 2, 29, 12, 30, 5)
ARROW = pa.table(
    {
        "small": pa.array([None, 1, -2], pa.int8()),
        "huge": pa.array([2**64 - 1, None, 2**53 + 1], pa.uint64()),
        "narrow": pa.array([0.1, None, 2.5], pa.float32()),
        "flag": pa.array([None, True, False]),
        "text": pa.array([None, " é ", ""]),
        "long": pa.array(["a", "b", None], pa.large_string()),
        "kind": pa.array(["x", None, "y"], pa.dictionary(pa.int8(), pa.string())),
        "money": pa.array([Decimal("1.50"), None, Decimal("1200.00")], pa.decimal128(9, 2)),
        "day": pa.array([None, dt.date(9999, 12, 31), NOON.date()]),
        "zoned": pa.array([NOON, None, NOON], pa.timestamp("ms", "Asia/Tokyo")),
        "far": pa.array([NOON, None, dt.datetime(9999, 12, 31)], pa.timestamp("us")),
        "clock": pa.array([NOON.time(), None, dt.time()], pa.time32("ms")),
        "lasted": pa.array([dt.timedelta(hours=30), None, dt.timedelta()], pa.duration("s")),
        "nothing": pa.nulls(3),
    }
)


def cells(frame):
    return {name: [None if pd.isna(v) else v for v in frame[name].tolist()] for name in frame}


@pytest.fixture
def parquet(tmp_path):
    pq.write_table(ARROW, tmp_path / "t.parquet")
    return tmp_path / "t.parquet"


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "d/m/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number + 1, 1, row)
        return tmp_path / "t.xlsx"

    return save


def test_parquet_keeps_its_types_and_values_across_chunks(parquet, copied):
    before, after = pq.read_table(parquet), pq.read_table(copied(parquet))
    assert after.schema.equals(before.schema)
    assert after.to_pylist() == before.to_pylist()


def test_parquet_metadata_and_categories_are_not_stored(tmp_path):
    frame = pd.DataFrame({"who": pd.Categorical(["secret", "secret"])})
    table = pa.Table.from_pandas(frame).replace_schema_metadata({"note": "secret"})
    pq.write_table(table, tmp_path / "t.parquet")
    assert b"secret" not in base64.b64decode(
        read_table(tmp_path / "t.parquet").dialect.arrow_schema
    )


def test_later_chunks_may_hold_more_than_the_first(tmp_path):
    first = pd.DataFrame({"a": [None], "b": pd.Categorical(["0"]), "c": [Decimal("1.5")]})
    many = [str(n) for n in range(300)]
    later = pd.DataFrame({"a": "x", "b": pd.Categorical(many), "c": Decimal("12345.5")})
    write_table([first, later], tmp_path / "t.parquet", Dialect())
    last = pq.read_table(tmp_path / "t.parquet").to_pylist()[-1]
    assert last == {"a": "x", "b": "299", "c": Decimal("12345.5")}


def test_cells_that_do_not_fit_the_parquet_type_are_refused(parquet):
    with pytest.raises(SynthtabError, match=r"'small'.*int8"):
        write_table([pd.DataFrame({"small": [1.5]})], parquet, read_table(parquet).dialect)


def test_typed_cells_are_spelled_plainly_as_text(parquet, copied):
    assert copied(parquet, "t.csv").read_text("utf-8").splitlines()[1:3] == [
        ",18446744073709551615,0.1,,,a,x,1.50,,2024-02-29 21:30:05+09:00,2024-02-29 12:30:05,"
        "12:30:05,1 days 06:00:00,",
        "1,,,True, é ,b,,,9999-12-31,,,,,",
    ]


def test_a_workbook_gets_as_text_what_it_cannot_hold_exactly(parquet, copied):
    found = cells(read_table(copied(parquet, "t.xlsx")).frame)
    assert found["huge"] == ["18446744073709551615", None, "9007199254740993"]
    assert found["zoned"][0] == "2024-02-29 21:30:05+09:00"
    assert found["narrow"] == [0.1, None, 2.5]
    assert found["money"] == [1.5, None, 1200]
    assert found["clock"][0] == NOON.time()
    assert found["lasted"][0] == dt.timedelta(hours=30)


@pytest.mark.parametrize("target", ["csv", "tsv.gz", "xlsx", "jsonl", "jsonl.xz", "parquet"])
@pytest.mark.parametrize("source", ["csv", "xlsx", "jsonl", "parquet"])
def test_any_format_can_be_written_as_any_other(source, target, parquet, copied):
    frame = read_table(copied(copied(parquet, f"a.{source}"), f"b.{target}")).frame
    assert list(frame) == ARROW.column_names
    assert list(map(str, frame["small"].tolist()[1:])) == ["1", "-2"]
    assert str(frame["huge"].tolist()[2]) == "9007199254740993"


def test_a_workbook_keeps_its_kinds_and_its_sheet(workbook, copied):
    rows = [
        ["Private title"],
        [],
        ["n", "x", "ok", "day", "at", "code", "mixed", 2024],
        [1, 1.5, True, NOON.date(), NOON, "007", 4, 1],
        [],
        [None, 2, None, None, NOON.date(), " 12 ", "<5", 2],
        ["Total", 3.5],
    ]
    path = workbook(People=rows)
    assert len(read_table(path).notices) == 3
    for table in (read_table(path), read_table(copied(path))):
        assert cells(table.frame) == {
            "n": [1, None],
            "x": [1.5, 2.0],
            "ok": [True, None],
            "day": [NOON.date(), None],
            "at": [NOON, dt.datetime(2024, 2, 29)],
            "code": ["007", "12"],
            "mixed": [4, "<5"],
            "2024": [1, 2],
        }
        assert [str(table.frame[name].dtype) for name in ("n", "ok")] == ["Int64", "boolean"]
        assert table.dialect.sheet == "People"


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.com", "1e5", "<r>&</r>", "_x0041_", "a\nb"]
    write_table([pd.DataFrame({"=A2": texts})], tmp_path / "t.xlsx", Dialect())
    assert cells(read_table(tmp_path / "t.xlsx").frame) == {"=A2": texts}
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert not re.search(rb"<f[ >]", sheet)
    assert b"hyperlink" not in sheet


def test_the_sheet_with_the_table_is_chosen_unless_one_is_named(workbook):
    path = workbook(Blank=[], Cover=[["About"], ["Read me"]], Data=[["a", "b"], [1, 2]])
    assert cells(read_table(path).frame) == {"a": [1], "b": [2]}
    assert "--sheet" in read_table(path).notices[0]
    assert list(read_table(path, sheet="Cover").frame) == ["About"]
    with pytest.raises(SynthtabError, match="nearest is 'Data'"):
        read_table(path, sheet="dta")
    with pytest.raises(SynthtabError, match="empty"):
        read_table(path, sheet="Blank")


def test_a_sheet_without_a_header_is_written_without_one(workbook, copied):
    frame = read_table(copied(workbook(Data=[["Ann", 31], ["Bob", 45]]))).frame
    assert cells(frame) == {"column_1": ["Ann", "Bob"], "column_2": [31, 45]}


def test_json_lines_come_back_as_they_were(saved, copied):
    path = saved(
        '{"n": 9007199254740993, "ok": true, "day": "2024-01-05", "mixed": 1, "": 0.1}\n'
        '{"n": null, "ok": null, "day": "é\u2028", "mixed": true, "": 1e+300}\n',
        "t.jsonl",
    )
    assert copied(path).read_bytes() == path.read_bytes()


def test_any_name_can_be_a_json_key(saved, copied):
    path = saved('{"%s": "a\\nb", "50%": "%d", "{\\"}": "[,]"}\n' * 2, "t.jsonl")
    assert copied(path).read_bytes() == path.read_bytes()


def test_a_key_or_a_kind_may_first_appear_late_in_json_lines(saved):
    lines = [{"a": 1, "b": 1}] * 20_001 + [{"a": 0.5, "b": "x", "c": 7}]
    frame = read_table(saved("\n".join(map(json.dumps, lines)), "t.jsonl")).frame
    assert cells(frame.iloc[[0, -1]]) == {"a": [1.0, 0.5], "b": [1, "x"], "c": [None, 7]}


ROWS = st.lists(
    st.tuples(
        st.integers(-(10**14), 10**14),
        st.none() | st.integers(-(10**9), 10**9).map(lambda n: n / 1000),
        st.none() | st.booleans(),
        st.none() | st.text("aé東=<>&\"'\\ \n", min_size=1).map(lambda text: f"={text}."),
    ),
    min_size=1,
    max_size=6,
)


@pytest.mark.parametrize("extension", ["parquet", "jsonl", "xlsx"])
@given(rows=ROWS)
def test_typed_cells_survive(extension, rows, tmp_path):
    kinds = {"whole": "Int64", "real": "float64", "flag": "boolean", "text": "string"}
    frame = pd.DataFrame(rows, columns=list(kinds), dtype=object).astype(kinds)
    write_table([frame[:1], frame[1:]], tmp_path / f"t.{extension}", Dialect())
    assert cells(read_table(tmp_path / f"t.{extension}", header=True).frame) == cells(frame)


def test_periods_in_parquet_are_periods_in_a_fresh_process(tmp_path, copied):
    path = tmp_path / "t.parquet"
    frame = pd.DataFrame({"week": [*pd.period_range("2020", periods=3, freq="W"), None]})
    frame.to_parquet(path)
    script = "import sys, synthtab.io as t; print(t.read_table(sys.argv[1]).frame.dtypes)"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    assert b"period[W-SUN]" in done.stdout
    pd.testing.assert_frame_equal(pd.read_parquet(copied(path)), frame)


def test_infinity_is_text_in_json_lines(tmp_path):
    write_table([pd.DataFrame({"x": [1e999, -1e999, 0.5]})], tmp_path / "t.jsonl", Dialect())
    lines = (tmp_path / "t.jsonl").read_text().splitlines()
    assert [json.loads(line)["x"] for line in lines] == ["Infinity", "-Infinity", 0.5]


def test_a_workbook_keeps_fractions_of_a_second(tmp_path):
    times = [NOON.replace(microsecond=micros) for micros in (123_000, 123_456)]
    spans = [time - NOON for time in times]
    frame = pd.DataFrame({"at": times, "clock": [time.time() for time in times], "span": spans})
    write_table([frame], tmp_path / "t.xlsx", Dialect())
    assert cells(read_table(tmp_path / "t.xlsx", header=True).frame) == {
        "at": [times[0], "2024-02-29 12:30:05.123456"],
        "clock": [times[0].time(), "12:30:05.123456"],
        "span": [spans[0], "0 days 00:00:00.123456"],
    }


def test_errors_in_the_chosen_sheet_are_reported(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for name, results in {"Good": [1, 2, 3], "R&D": ["#DIV/0!", "#N/A", ""]}.items():
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["n", "x"])
            for row, result in enumerate(results, 1):
                sheet.write(row, 0, row)
                sheet.write_formula(row, 1, "=1/A1", None, result)
    assert read_table(tmp_path / "t.xlsx", sheet="Good").notices == ()
    table = read_table(tmp_path / "t.xlsx", sheet="R&D", header=True)
    assert cells(table.frame)["x"] == [None] * 3
    errors, unsaved = table.notices
    assert re.search("2 cells with an error.* B2", errors)
    assert re.search("1 cell with a formula but no saved result.* B4", unsaved)


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_times_reach_far_years(store_schema, tmp_path, copied):
    times, path = [dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1), NOON], tmp_path / "t.parquet"
    options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    pq.write_table(pa.table({"until": times}), path, **options)
    assert pq.read_table(copied(path))["until"].to_pylist() == times


@pytest.mark.parametrize("store_schema", [False, True])
def test_uuids_are_read_as_text_and_written_as_uuids(store_schema, tmp_path, copied):
    key, path = uuid.UUID(int=2**127 + 5), tmp_path / "t.parquet"
    keys = pa.array([key.bytes, None], pa.uuid())
    pq.write_table(pa.table({"key": keys}), path, store_schema=store_schema)
    assert cells(read_table(path).frame) == {"key": [str(key), None]}
    assert pq.read_table(copied(path))["key"].to_pylist() == [key, None]


PEOPLE = pd.DataFrame({"who": ["Ann", "Bob", "Cy"], "n": [5, 3, 9], "x": [0.5, 1.5, 2.5]})


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (PEOPLE.set_index("who"), "n x who"),
        (PEOPLE.set_index(["who", "n"]), "x who n"),
        (PEOPLE.set_index("n"), "who x n"),
        (PEOPLE.set_index("who", drop=False), "who n x who_2"),
        (PEOPLE.set_index("who").rename_axis(None), "n x __index_level_0__"),
        (PEOPLE.set_axis(pd.RangeIndex(30, 0, -10, name="id")), "who n x id"),
        (PEOPLE.set_axis(pd.date_range("2024", periods=3, tz="CET", name="at")), "who n x at"),
    ],
)
def test_an_index_of_data_is_read_as_columns_and_written_back(frame, columns, tmp_path, copied):
    frame.to_parquet(path := tmp_path / "t.parquet")
    table = read_table(path, chunk_bytes=1)
    assert list(table.frame) == columns.split()
    assert table.frame.iloc[:, -1].tolist() == frame.index.get_level_values(-1).tolist()
    assert "Ann" not in repr(table.dialect)
    pd.testing.assert_frame_equal(pd.read_parquet(copied(path)), pd.read_parquet(path))


def test_saved_row_numbers_are_left_out(tmp_path, copied):
    PEOPLE.iloc[[2, 0, 1]].to_parquet(path := tmp_path / "t.parquet")
    assert "row numbers" in read_table(path).notices[0]
    assert pq.read_schema(copied(path)).names == list(PEOPLE)


def test_an_index_may_be_missing_from_what_is_read_or_written(tmp_path):
    path, table = tmp_path / "t.parquet", pa.Table.from_pandas(PEOPLE.set_index("who"))
    pq.write_table(table, path)
    write_table([PEOPLE[["n"]]], path, read_table(path).dialect)
    assert pd.read_parquet(path).equals(PEOPLE[["n"]])
    pq.write_table(table.drop_columns("who"), path)
    assert list(read_table(path).frame) == ["n", "x"]
