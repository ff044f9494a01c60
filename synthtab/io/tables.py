"""Reading and writing the file of one table, in the format of its extension."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.files import written_whole
from synthtab.io import limits
from synthtab.io.compression import unpacked
from synthtab.io.delimited import read_delimited
from synthtab.io.delimited_output import delimited_writer
from synthtab.io.dialect import Append, Dialect, Table
from synthtab.io.excel import read_excel
from synthtab.io.excel_output import workbook_writer
from synthtab.io.formats import format_of, table_extension
from synthtab.io.jsonl import jsonl_writer, read_jsonl
from synthtab.io.parquet import parquet_writer, read_parquet
from synthtab.io.spool import Spool
from synthtab.io.subjects import SubjectKey
from synthtab.io.text import Text

_SLICE_CELLS = 1_000_000


def read_table(
    path: str | Path,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    strip: bool = True,
    may_be_empty: bool = False,
    key: SubjectKey | None = None,
    keep: limits.RowFilter | None = None,
    spool: Spool | None = None,
    most_cells: int = limits.MOST_CELLS,
    most_rows: int = limits.MOST_ROWS,
    most_text_bytes: int = limits.MOST_TEXT_BYTES,
    chunk_bytes: int = limits.CHUNK_BYTES,
) -> Table:
    """Read a file in the format of its extension. An option that is None is detected.

    The cells of delimited files are text, with "" for an empty one; the others are typed. An
    option that means nothing in the file's format is ignored, so one set serves several files.
    Without `strip`, the cells of delimited files and workbooks keep the spaces around them.

    A table beyond `most_cells`, `most_rows` or `most_text_bytes` gives a uniform random sample of
    its rows, in order: the same on every call, whatever `chunk_bytes` is. With a `key`, it is a
    sample of whole subjects, unless so few would fit that the longest must be cut short. Rows that
    fail the test of `keep` are counted, and left out. With a `spool`, all the rows go there,
    to be had from the table's `runs`, and its frame has none.
    """
    path = Path(path)
    bounds = limits.ReadLimits(
        most_rows, most_cells, most_text_bytes, chunk_bytes, key, keep, spool
    )
    with explained(f"Cannot read {path}"):
        _check_file(path)
        match format_of(path):
            case "delimited":
                with unpacked(path) as blocks:
                    text, extension = Text(blocks, encoding), table_extension(path)
                    table = read_delimited(text, extension, header, separator, bounds, strip)
            case "excel":
                table = read_excel(path, sheet, header, bounds, strip)
            case "jsonl":
                with unpacked(path) as blocks:
                    table = read_jsonl(Text(blocks, encoding), bounds)
            case "parquet":
                table = read_parquet(path, bounds)
        if table.frame.columns.empty:
            raise SynthtabError("it has no columns. Pass a file that holds a table.")
        if not (table.rows if spool else len(table.frame)) and not may_be_empty:
            raise SynthtabError("it has a header but no rows. Pass a file that holds the data.")
    pa.default_memory_pool().release_unused()  # or Arrow keeps the room that the chunks took
    return replace(table, dialect=replace(table.dialect, extension=table_extension(path)))


def write_table(
    chunks: Iterable[pd.DataFrame], path: str | Path, dialect: Dialect
) -> tuple[str, ...]:
    """Stream chunks with the same columns to a file, whole or not at all. Returns notices."""
    path = Path(path)
    check_format(path)
    notices: list[str] = []
    with written_whole(path) as draft, table_writer(draft, dialect, notices) as append:
        for chunk in chunks:
            append(chunk)
    return tuple(notices)


@contextmanager
def table_writer(path: Path, dialect: Dialect, notices: list[str]) -> Iterator[Append]:
    """The file is opened at the first chunk, and `notices` are added when it is closed."""
    write: Append | None = None

    def opened(first: pd.DataFrame) -> Append:
        match format_of(path):
            case "delimited":
                return files.enter_context(delimited_writer(path, dialect, notices))
            case "excel":
                return files.enter_context(workbook_writer(path))(dialect)
            case "jsonl":
                return files.enter_context(jsonl_writer(path, dialect))
            case "parquet":
                return files.enter_context(parquet_writer(path, dialect, first))

    def append(chunk: pd.DataFrame) -> None:
        nonlocal write
        for piece in _slices(chunk):
            write = write or opened(piece)
            write(piece)

    with ExitStack() as files:
        yield append
    if write is None:
        raise SynthtabError(f"Cannot write {path.name}: the table has no columns.")


def check_format(path: str | Path, rows: int | None = None) -> None:
    """Refuse a file name of no known format, or of one that cannot hold so many rows."""
    with explained(f"Cannot use {path}"):
        if format_of(Path(path)) == "excel" and rows is not None:
            limits.check_workbook_rows(rows)


def is_delimited(path: str | Path) -> bool:
    """Whether the file's cells are all text, as opposed to typed."""
    check_format(path)
    return format_of(Path(path)) == "delimited"


def _check_file(path: Path) -> None:
    if path.is_dir():
        raise SynthtabError(
            "it is a folder. Pass one file that holds the table, or give related tables "
            "with --database."
        )
    if not path.exists():
        alike = [other.name for other in path.parent.glob("*") if other.suffix == path.suffix]
        way_out = nearest_name(path.name, sorted(alike)) if alike else "Check the path."
        raise SynthtabError(f"there is no such file. {way_out}")
    if path.is_file() and path.stat().st_size == 0:
        raise SynthtabError("it is empty. Pass a file that holds a table.")


def _slices(chunk: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Bound the memory that writing takes, however large a chunk is."""
    if not chunk.columns.empty:
        step = _SLICE_CELLS // chunk.shape[1]
        for start in range(0, max(len(chunk), 1), step):
            yield chunk.iloc[start : start + step]


@contextmanager
def explained(what_failed: str) -> Iterator[None]:
    """The readers give a cause and a way out; this puts the file's name before them."""
    try:
        yield
    except SynthtabError as error:
        raise SynthtabError(f"{what_failed}: {error}") from error
    except OSError as error:
        raise SynthtabError(f"{what_failed}: {error.strerror or error}. Check the path.") from error
