"""Writing CSV and its relatives in the dialect of the file that was read."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.wording import counted
from synthtab.io.compression import packed
from synthtab.io.dialect import BARE_MISSING, FORMULA, PADDERS, Append, Dialect
from synthtab.io.formats import IMPLIED_SEPARATORS, format_of, table_extension
from synthtab.io.values import as_text

# In a typed file these were plain text. A phone number or a handle is left as it is.
_LIVE_FORMULA = r"^(=.|[-+@].*(\pL\(|\|))"


@contextmanager
def delimited_writer(path: Path, dialect: Dialect, notices: list[str]) -> Iterator[Append]:
    encoder = codecs.getincrementalencoder(dialect.encoding)("replace")
    dialect, replaced, is_first = _for_extension(dialect, table_extension(path)), 0, True

    def append(chunk: pd.DataFrame) -> None:
        nonlocal replaced, is_first
        text = (_top(chunk.columns, dialect) if is_first else "") + _body(chunk, dialect)
        data, is_first = encoder.encode(text), False
        stream.write(data)
        replaced += data.decode(dialect.encoding).count("?") - text.count("?")

    with packed(path) as stream:
        yield append
    if replaced:
        notices.append(
            f"Wrote ? for {counted(replaced, 'letter')} that {dialect.encoding} lacks. "
            "To keep them, save the real table as UTF-8, or write .xlsx or .parquet."
        )


def _for_extension(dialect: Dialect, extension: str) -> Dialect:
    """A new extension that implies another separator, as .tsv does after .csv, gets it."""
    implied = IMPLIED_SEPARATORS.get(extension, dialect.separator)
    if implied in (IMPLIED_SEPARATORS.get(dialect.extension), dialect.separator):
        return dialect
    if extension == ".csv" and dialect.separator == ";":
        return dialect
    return replace(dialect, separator=implied, separator_line=False, space_after_separator=False)


def _top(columns: pd.Index, dialect: Dialect) -> str:
    hint = f"sep={dialect.separator}{dialect.line_end}" * dialect.separator_line
    if not dialect.header:
        return hint
    header = _guard(pa.array(dialect.header_cells(columns), pa.string()), None, dialect)
    header = _quote(header, dialect.separator, len(columns) == 1, always=dialect.quoted_header)
    return hint + _lines([header[index : index + 1] for index in range(len(header))], dialect)


def _body(chunk: pd.DataFrame, dialect: Dialect) -> str:
    paddings = {padding.column: padding for padding in dialect.paddings}
    columns, alone = [], chunk.shape[1] == 1
    for name, series in chunk.items():
        cells = as_text(series)
        if padding := paddings.get(str(name)):
            blank = pc.equal(pc.utf8_trim_whitespace(cells), "")
            cells = pc.if_else(blank, cells, PADDERS[padding.side](cells, padding.width))
        cells = _guard(cells, str(name), dialect)
        always = str(name) in dialect.quoted_columns
        bare = BARE_MISSING if dialect.bare_missing else ()
        columns.append(_quote(cells, dialect.separator, alone, always=always, bare=bare))
    return _lines(columns, dialect)


def _guard(cells: pa.Array, column: str | None, dialect: Dialect) -> pa.Array:
    """A tab or a space keeps a spreadsheet from running text that was no formula in the source."""
    if guard := next((guard for name, guard in dialect.guards if name == column), None):
        return pc.replace_substring_regex(cells, FORMULA, guard + r"\0")
    if dialect.guards_known and format_of(Path(f"table{dialect.extension}")) == "delimited":
        return cells
    return pc.replace_substring_regex(cells, _LIVE_FORMULA, "\t\\0")


def _quote(
    cells: pa.Array, separator: str, alone: bool, *, always: bool, bare: tuple[str, ...] = ()
) -> pa.Array:
    # Without quotes an empty cell would vanish on a line of its own, or between spaces.
    empty = r"|^\s*$" if alone or separator == " " else ""
    wanted = pc.match_substring_regex(cells, f'["\r\n{re.escape(separator)}]{empty}')
    if always:
        wanted = pc.or_(wanted, pc.invert(pc.is_in(cells, pa.array(bare, pa.string()))))
    if not pc.any(wanted).as_py():
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(wanted, quoted, cells)


def _lines(columns: list[pa.Array], dialect: Dialect) -> str:
    separator = dialect.separator + " " * dialect.space_after_separator
    end = dialect.separator * dialect.trailing_separators + dialect.line_end
    return end.join([*pc.binary_join_element_wise(*columns, separator).to_pylist(), ""])
