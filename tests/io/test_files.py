import gzip
import random
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, check_format, is_delimited, read_table, split_name, write_table

FRAME = pd.DataFrame({"name": ["Ann", "Bob"], "age": ["31", "45"]})
NOISE = random.Random(0).randbytes(5000)
BAD_FILES = {
    "empty": ("t.csv", "", "is empty"),
    "empty workbook": ("t.xlsx", "", "is empty"),
    "blank lines": ("t.csv", "\ufeff\n \n", "is empty"),
    "separators": ("t.csv", ",,\n,,\n", "is empty"),
    "header alone": ("t.csv", "a,b\n", "header but no rows"),
    "header and blanks": ("t.csv", "a,b\n,\n\n", "header but no rows"),
    "one name alone": ("t.csv", "a", "header but no rows"),
    "long row": ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells.* 2 columns"),
    "short row": ("t.csv", 'T\n\na,b,c\n1,"x\ny",2\n3,4\n5,6,7\n', "line 6 has 2 cells"),
    "late row": ("t.csv", "a,b\r\n" + "1,2\r\n" * 5000 + "3\r\n", "line 5002 has 1 cell,"),
    "short header": ("t.csv", "a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
    "noise": ("t.csv", NOISE, "not a table"),
    "unmarked utf-16": ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
    "web page": ("t.csv", "<!DOCTYPE html>\n<html>\n", "HTML"),
    "json": ("t.csv", '[\n  {"a": 1}\n]', "JSON"),
    "pdf": ("t.csv", "%PDF-1.7\n", "PDF"),
    "misnamed gzip": ("t.csv", gzip.compress(b"a\n1\n", mtime=0), "Add .gz"),
    "xls": ("t.xls", "x", r"as \.xlsx"),
    "json extension": ("t.json", "[]", r"\.jsonl"),
    "no extension": ("table", "a\n1\n", "no extension"),
    "packed parquet": ("t.parquet.gz", "x", "compressed already"),
    "cut gzip": ("t.csv.gz", gzip.compress(NOISE, mtime=0)[:900], "damaged"),
    **{
        f"damaged {kind}": (f"t.{kind}", NOISE, "damaged")
        for kind in ("csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "xlsx")
    },
    "bad json": ("t.jsonl", '{"a": 1}\n\n{"a": \n', "line 3 is not"),
    "half a character": ("t.jsonl", '{"a": "\\ud83d"}\n', "line 1 is not"),
    "no keys": ("t.jsonl", "{}\n", "no columns"),
    "too wide": ("t.csv", ",".join(["a"] * 2001) + "\n", "limit is 2,000"),
    "too long": ("t.csv", f"a,b\n1,{'x' * 1_000_001}\n", "column 2 has 1,000,001"),
}


@pytest.mark.parametrize(("name", "content", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(name, content, cause, saved):
    with pytest.raises(SynthtabError, match=f"{name}: .*{cause}"):
        read_table(saved(content, name))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "klingon"}, "not text in klingon"),
        ({"encoding": "hex"}, "not text in hex"),
        ({"encoding": "ascii"}, "not text in ascii"),
        ({"separator": "::"}, "one character"),
    ],
)
def test_a_bad_option_is_refused(options, cause, saved):
    with pytest.raises(SynthtabError, match=cause):
        read_table(saved("a,b\né,1\n"), **options)


def test_a_path_that_is_no_file_is_refused(saved, tmp_path):
    saved("a\n1\n", "customers.csv")
    with pytest.raises(SynthtabError, match=r"no such file.*customers\.csv"):
        read_table(tmp_path / "custmers.csv")
    with pytest.raises(SynthtabError, match="folder"):
        read_table(tmp_path)


def test_raw_bytes_in_parquet_are_refused(tmp_path):
    pq.write_table(pa.table({"photo": [b"a"]}), tmp_path / "t.parquet")
    with pytest.raises(SynthtabError, match="'photo' holds raw bytes"):
        read_table(tmp_path / "t.parquet")


def test_an_archive_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "a\n1\n")
        archive.writestr("__MACOSX/._t.csv", "x")
    assert read_table(tmp_path / "t.zip").frame.shape == (1, 1)
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("u.csv", "a\n1\n")
    with pytest.raises(SynthtabError, match="2 files"):
        read_table(tmp_path / "t.zip")


def test_a_table_at_the_limits_is_read(saved):
    names = ",".join(f"c{n}" for n in range(2000))
    frame = read_table(saved(f"{names}\n{'1,' * 1999}{'x' * 1_000_000}\n")).frame
    assert (frame.shape, len(frame.iloc[0, -1])) == ((1, 2000), 1_000_000)


@pytest.mark.parametrize("kind", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "CSV.GZ"])
def test_pandas_reads_what_is_compressed(kind, tmp_path):
    path = tmp_path / f"t.{kind}"
    write_table([FRAME], path, Dialect())
    assert pd.read_csv(path, dtype=str).to_dict() == FRAME.to_dict()
    assert read_table(path).frame.to_dict() == FRAME.to_dict()


def test_no_output_holds_the_time_of_writing(tmp_path):
    for name in ("t.csv.gz", "t.csv.zip", "t.xlsx"):
        write_table([FRAME], tmp_path / name, Dialect())
    assert (tmp_path / "t.csv.gz").read_bytes()[4:8] == bytes(4)
    with zipfile.ZipFile(tmp_path / "t.csv.zip") as archive:
        assert archive.infolist()[0].date_time[0] == 1980
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert {member.date_time[0] for member in book.infolist()} == {1980}
        assert book.read("docProps/core.xml").count(b"2000-01-01T00:00:00Z") == 2


@pytest.mark.parametrize("kind", ["csv", "csv.zip", "jsonl", "parquet", "xlsx"])
def test_an_interrupted_write_leaves_the_old_file(kind, saved, tmp_path):
    def chunks():
        yield FRAME
        raise KeyboardInterrupt

    path = saved("old", f"t.{kind}")
    with pytest.raises(KeyboardInterrupt):
        write_table(chunks(), path, Dialect())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_the_limits_of_a_workbook_are_refused(tmp_path):
    check_format("t.xlsx", rows=1_048_575)
    check_format("t.csv", rows=10**9)
    with pytest.raises(SynthtabError, match="1,048,575 rows"):
        check_format("t.xlsx", rows=1_048_576)
    with pytest.raises(SynthtabError, match="32,767"):
        write_table([pd.DataFrame({"a": ["x" * 32_768]})], tmp_path / "t.xlsx", Dialect())


@pytest.mark.parametrize(
    ("name", "parts", "delimited"),
    [
        ("in/customers.csv.gz", ("customers", ".csv.gz"), True),
        ("v1.2.XLSX", ("v1.2", ".XLSX"), False),
        ("export.zip", ("export", ".zip"), True),
    ],
)
def test_names_are_split_at_the_whole_extension(name, parts, delimited):
    assert split_name(name) == parts
    assert is_delimited(name) == delimited


FULL_DISK = """
import gc, resource, sys
import pandas as pd
from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, write_table

frame = pd.DataFrame({"n": [n**0.5 for n in range(3000)]})
for kind in ("csv", "csv.gz", "csv.zip", "jsonl", "parquet", "xlsx"):
    for rows, limit in ((3, 0), (30, 100), (3000, 6000)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        try:
            write_table([frame[:rows]], f"{sys.argv[1]}/t.{kind}", Dialect())
        except SynthtabError as error:
            print(error)
        gc.collect()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_write_that_runs_out_of_room_gives_only_a_message(tmp_path):
    command = [sys.executable, "-c", FULL_DISK, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout.count("File too large"), done.stderr) == (18, "")
    assert list(tmp_path.iterdir()) == []
