import codecs
import csv
import io
import json

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.records import from_json, to_json
from synthtab.io import Dialect, read_table, write_table

CLEAN = "name,city,age\nZoë,Köln,31\nAl,Bern,\nBo,Bern,58\n"
ROWS = [["Zoë", "Köln", "31"], ["Al", "Bern", ""], ["Bo", "Bern", "58"]]

KEPT = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "space after": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "text quoted": '"name","city","age"\n"Zoë","Köln",31\n"Al","Bern",\n"Bo","Bern",58\n',
    "all quoted": '"name","city","age"\n"Zoë","Köln","31"\n"Al","Bern",""\n"Bo","Bern","58"\n',
    "bare missing": '"name","city","age"\n"Zoë","Köln","31"\n"Al","Bern",\n"Bo","Bern","58"\n',
    "spaced quotes": 'name, city, age\nZoë, "Köln", 31\nAl, "Bern", \nBo, "Bern", 58\n',
    "padded right": "name,city,age\nZoë,Köln,31\nAl ,Bern,\nBo ,Bern,58\n",
    "padded left": "name,city,age\nZoë,Köln,  31\nAl,Bern,\nBo,Bern,  58\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaced name": CLEAN.replace("city", " city "),
}
TIDIED = {
    "no last line end": (CLEAN.rstrip(), None),
    "spaces around cells": (CLEAN.replace("Köln", "  Köln ").replace("Bo,", ' "Bo" ,'), None),
    "utf-16-be": (codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"), None),
    "nul": (CLEAN.replace("Al", "Al\0\0"), None),
    "separator after the header": (CLEAN.replace("age", "age,"), None),
    "separator after a row": (CLEAN.replace("31", "31,"), None),
    "leading empty lines": ("\n\n" + CLEAN, None),
    "title": ("Secret list\n" + CLEAN, "1 title line"),
    "title with a comma": ("Secret list, May\n\n" + CLEAN, "1 title line"),
    "padded titles": ("Secret list,,\nMay,,\n,,\n" + CLEAN, "2 title lines"),
    "hint of an odd separator": ("sep=^\r\n" + CLEAN.replace(",", "^"), None),
    "empty rows": (CLEAN.replace("Al", "\n,,\n  \nAl"), "3 empty rows"),
    "joined files": (CLEAN.replace("Bo,", "name,city,age\nBo,"), "1 repeated header"),
    "totals": (CLEAN + "Total,,89\n", "totals"),
}


@pytest.mark.parametrize("content", KEPT.values(), ids=KEPT)
def test_a_habit_gives_the_same_cells_and_is_written_back(content, saved, copied):
    path = saved(content)
    table = read_table(path)
    assert list(table.frame) == ["name", "city", "age"]
    assert table.frame.to_numpy().tolist() == ROWS
    assert copied(path).read_bytes() == path.read_bytes()
    assert from_json(Dialect, json.loads(json.dumps(to_json(table.dialect)))) == table.dialect


@pytest.mark.parametrize(("content", "notice"), TIDIED.values(), ids=TIDIED)
def test_clutter_is_left_out_and_skipped_rows_are_reported(content, notice, saved):
    table = read_table(saved(content))
    assert list(table.frame) == ["name", "city", "age"]
    assert table.frame.to_numpy().tolist() == ROWS
    assert [notice in text for text in table.notices] == ([True] if notice else [])
    assert "Secret" not in repr(table.dialect) + repr(table.notices)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a;b\n1,5;2,5\n3,5;4\n", [["1,5", "2,5"], ["3,5", "4"]]),
        ("1,5;2,5\n3,5;4,5\n", [["1,5", "2,5"], ["3,5", "4,5"]]),
        ("price\n1,5\n2,25\n", [["1,5"], ["2,25"]]),
        ("tags\na;b\nc\nd\n", [["a;b"], ["c"], ["d"]]),
        ('name\n"Li, A"\n"Wu, B"\n', [["Li, A"], ["Wu, B"]]),
        ("a,b\nx;y;z,1\nx;y;w,2\n", [["x;y;z", "1"], ["x;y;w", "2"]]),
        ('a,b\n1,"x\r\n\r\ny"\n2,"""z"""\n', [["1", "x\r\n\r\ny"], ["2", '"z"']]),
        ("a,b\n1, \nNA,007\n", [["1", " "], ["NA", "007"]]),
        ('a,b\n1,"open\n2,"too\n3,x\n', [["1", '"open'], ["2", '"too'], ["3", "x"]]),
        ('a\tb\n1\t"Big" Al\n2\t5" nail\n', [["1", '"Big" Al'], ["2", '5" nail']]),
        (
            "firm,sales\nTotal,1\nShell,2\nTotal,3\n",
            [["Total", "1"], ["Shell", "2"], ["Total", "3"]],
        ),
    ],
)
def test_cells_keep_their_text(content, rows, saved, copied):
    path = saved(content)
    assert read_table(path).frame.to_numpy().tolist() == rows
    assert read_table(copied(path)).frame.to_numpy().tolist() == rows


def test_in_one_column_only_the_last_empty_lines_are_skipped(saved, copied):
    path = saved('n\n1\n""\n\n2\n""\n\n')
    assert read_table(path).notices == ("Skipped 1 empty row.",)
    assert copied(path).read_text() == 'n\n1\n""\n""\n2\n""\n'


@pytest.mark.parametrize("end", ["\n", "\r\n", ",\n"])
@pytest.mark.parametrize("cells", ["|1.5|||2|3||4", "red||blue|red|||blue"])
def test_empty_lines_in_one_column_are_missing_values(cells, end, saved):
    cells = cells.split("|") * 10
    table = read_table(saved(end.join(["value", *cells, ""])))
    assert table.frame.to_dict("list") == {"value": cells}
    assert not any("Skipped" in notice for notice in table.notices)


def test_empty_rows_in_a_sheet_of_one_column_are_missing_values(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["value", 1, None, 2, None, None, 3])
    assert read_table(tmp_path / "t.xlsx").frame["value"].fillna(0).tolist() == [1, 0, 2, 0, 0, 3]


def test_runs_of_spaces_separate_cells_in_a_text_file(saved, copied):
    path = saved('  mpg  name\n 18.0  "ford torino"\n  9.5  vw\n', "cars.data")
    assert copied(path).read_text() == 'mpg name\n18.0 "ford torino"\n9.5 vw\n'


@pytest.mark.parametrize(("word", "mark"), [("tab", "\t"), ("\\t", "\t"), ("^", "^"), ("§", "§")])
def test_a_separator_can_be_named(word, mark, saved):
    table = read_table(saved(CLEAN.replace(",", mark)), separator=word)
    assert table.frame.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("source", "separator", "target", "expected"),
    [
        ("a.csv", ",", "b.tsv", "\t"),
        ("a.tsv", "\t", "b.csv", ","),
        ("a.csv", "\t", "b.csv", "\t"),
        ("a.txt", ";", "b.csv", ";"),
        ("a.tsv", "\t", "b.txt", "\t"),
    ],
)
def test_a_new_extension_brings_its_separator(source, separator, target, expected, saved, copied):
    out = copied(saved(CLEAN.replace(",", separator), source), target)
    assert out.read_text("utf-8") == CLEAN.replace(",", expected)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["é", "Größe", "£3", "½", "“x”", "€", "ÉÉÉ", "µg", "São", "°C"])
def test_short_western_files_are_decoded(word, encoding, saved):
    table = read_table(saved(f"{word};n\n{word}{word};1\n".encode(encoding)))
    assert (table.frame.columns[0], table.frame.iloc[0, 0]) == (word, word + word)
    assert any("--encoding" in notice for notice in table.notices) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_deep_in_a_large_file_decides_the_encoding(encoding, saved):
    content = "a,b\n" + f"{'x' * 400},1\n" * 30_000 + "é,2\nx,3\n"
    assert read_table(saved(content.encode(encoding))).frame["a"].iloc[-2] == "é"


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("Windows-1251", "Казань"),
        ("Shift-JIS", "東京"),
        ("gbk", "北京"),
        ("latin1", "Köln"),
        ("ISO-8859-2", "Łódź"),
        ("mac_roman", "Köln"),
        ("utf8", "Köln"),
        ("utf-8-sig", "Köln"),
        ("utf-16", "Köln"),
        ("utf-16-le", "Köln"),
    ],
)
def test_a_named_encoding_is_read_and_written(encoding, word, saved, tmp_path):
    path = saved(f"city,n\n{word},1\n".encode(encoding))
    table = read_table(path, encoding=encoding)
    assert table.frame["city"].tolist() == [word]
    assert write_table([table.frame], tmp_path / "out.csv", table.dialect) == ()
    assert (tmp_path / "out.csv").read_bytes() == path.read_bytes()


def test_text_beyond_the_code_page_is_replaced_with_a_notice(tmp_path):
    chunks = [pd.DataFrame({"city": [city]}) for city in ("Köln", "Łódź")]
    (notice,) = write_table(chunks, tmp_path / "out.csv", Dialect(encoding="cp1252"))
    assert "2 letters" in notice
    assert (tmp_path / "out.csv").read_bytes() == "city\nKöln\n?ód?\n".encode("cp1252")


CELLS = st.text(st.sampled_from("ab1 ,;\t|\"'\r\n\\=é東😀"), max_size=6).map(str.strip)
BODIES = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.lists(CELLS, min_size=width, max_size=width).filter(any), min_size=1, max_size=8
    )
)
DIALECTS = st.builds(
    Dialect,
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    space_after_separator=st.booleans(),
    trailing_separators=st.integers(0, 2),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoted_header=st.booleans(),
    quoted_columns=st.sampled_from([(), ("w",), ("w", "x", "y", "z")]),
)


@given(rows=BODIES, dialect=DIALECTS)
def test_any_text_survives_any_dialect(rows, dialect, tmp_path):
    frame = pd.DataFrame(rows, columns=list("wxyz"[: len(rows[0])]))
    write_table([frame], tmp_path / "t.csv", dialect)
    table = read_table(tmp_path / "t.csv", header=True, separator=dialect.separator)
    assert table.frame.to_dict("list") == frame.to_dict("list")


RECORDS = st.lists(
    st.tuples(CELLS, st.integers(0, 999).map(str), st.sampled_from(["", "1,5", "-2.25", "NA"])),
    min_size=3,
    max_size=15,
)


@given(rows=RECORDS, dialect=DIALECTS)
def test_a_dialect_is_found_without_options(rows, dialect, tmp_path):
    frame = pd.DataFrame(rows, columns=list("wxy"))
    write_table([frame], tmp_path / "t.csv", dialect)
    table = read_table(tmp_path / "t.csv")
    assert table.frame.to_dict("list") == frame.to_dict("list")
    for habit in ("separator", "line_end", "encoding", "trailing_separators", "quoted_header"):
        assert getattr(table.dialect, habit) == getattr(dialect, habit)


@given(
    rows=BODIES,
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_the_standard_library_agrees_in_both_directions(rows, separator, quoting, saved):
    rows = [list("wxyz"[: len(rows[0])]), *rows]
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    path = saved(text.getvalue())
    table = read_table(path, header=True, separator=separator)
    assert [list(table.frame), *table.frame.to_numpy().tolist()] == rows
    write_table([table.frame], path, table.dialect)
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file, delimiter=separator)) == rows


def test_a_separator_line_is_dropped_with_its_separator(saved, copied):
    out = copied(saved("sep=;\n" + CLEAN.replace(",", ";")), "t.tsv")
    assert out.read_text("utf-8") == CLEAN.replace(",", "\t")


@pytest.mark.parametrize("guard", ["\t", " ", "'"])
@pytest.mark.parametrize("formula", ["=2+2", "+1+1", "-2-3", "@SUM(A1)", "+44 20 7946"])
def test_a_guarded_formula_stays_guarded(guard, formula, saved, copied):
    path = saved(f"n,text,bare\n1,{guard}{formula},=A1\n2,-5.5,@ann\n3,-,+1 555\n")
    assert read_table(path).frame["text"][0] == guard.strip() + formula
    assert copied(path).read_bytes() == path.read_bytes()


def test_a_public_dialect_shows_no_guard_and_still_lets_no_formula_run(saved):
    bare, path = read_table(saved(CLEAN)), saved(CLEAN.replace("Köln", "\t=2+2"))
    table = read_table(path)
    assert table.dialect != bare.dialect
    assert table.dialect.public() == bare.dialect.public()
    write_table([table.frame], out := path.with_name("out.csv"), table.dialect.public())
    assert out.read_bytes() == path.read_bytes()


def test_text_from_a_typed_file_does_not_become_a_formula(saved, copied):
    texts = ["=2+2", "@SUM(A1)", "-2+cmd|x", "+44 (20) 7946", "@ann", "-5", "="]
    path = saved("\n".join(json.dumps({"=A1": text}) for text in texts), "t.jsonl")
    lines = copied(path, "t.csv").read_text().splitlines()
    assert lines == ["\t=A1", *(f"\t{text}" for text in texts[:3]), *texts[3:]]
