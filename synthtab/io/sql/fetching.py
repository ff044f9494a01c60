"""A query's rows in chunks, by each driver's quickest way."""

from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from pyarrow import csv

from synthtab.io.definition import ColumnDefinition, Engine
from synthtab.io.sql.reflection.text import quoted
from synthtab.io.values import Piece, gather

_FIRST_ROWS, _MOST_ROWS = 256, 32_768  # in a chunk
_HEXADECIMAL = {"postgresql": "encode({}, 'hex')", "mysql": "lower(hex({}))"}
_HEXADECIMAL["duckdb"] = _HEXADECIMAL["mysql"]


def selected(column: ColumnDefinition, name: str, engine: Engine, is_key: bool) -> str:
    """What to select for the column. No bytes leave the database but those of a key."""
    kind, name = column.type.kind, quoted(name, engine)
    if kind == "binary" and (not is_key or column.type.dimensions):
        return "NULL"
    if engine == "sqlite":
        return name if is_key else f"CASE typeof({name}) WHEN 'blob' THEN x'' ELSE {name} END"
    if kind == "binary":
        form = _HEXADECIMAL[engine]
    elif engine == "mysql":
        form = "{} + 0" if column.type.native.startswith("bit") else "{}"
    elif column.type.dimensions or (kind, engine) == ("json", "duckdb"):
        form = "to_json({})"
    elif kind == "interval":
        form = "extract(epoch FROM {})"
    elif kind == "time" and column.type.is_zoned:
        form = "CAST(timezone('UTC', {}) AS time)"
    elif kind == "timestamp":
        form = "CAST({} AS timestamp)"
    elif (kind, engine) == ("decimal", "postgresql"):
        form = "CAST({} AS numeric)"  # as money is spelled with its currency
    else:
        form = "CAST({} AS text)" if kind == "text" else "{}"  # which drops the padding
    return (f"CAST({form} AS text)" if engine == "duckdb" else form).format(name)


def chunks(
    connection: sa.Connection, query: str, width: int, chunk_bytes: int
) -> Generator[Sequence[Piece]]:
    """Each is a list of columns. SQLite's cells are as it holds them, and the others' are text."""
    driver: Any = connection.connection.driver_connection
    match connection.dialect.name:
        case "postgresql":
            yield from _copied(driver, query, width, chunk_bytes)
        case "duckdb":
            yield from _batches(driver, query)
        case "mysql":
            yield from _unbuffered(connection, driver, query, chunk_bytes)
        case _:
            driver.text_factory = partial(str, encoding="utf-8", errors="replace")
            yield from _fetched(driver.cursor(), query, chunk_bytes)


def _fetched(cursor: Any, query: str, chunk_bytes: int) -> Iterator[list[Piece]]:
    cursor.execute(query)
    size = _FIRST_ROWS
    while rows := cursor.fetchmany(size):
        columns = [gather(cells) for cells in zip(*rows, strict=True)]
        taken = sum(getattr(cells, "nbytes", 0) + 32 * len(rows) for cells in columns)
        size = min(chunk_bytes * len(rows) // taken + 1, _MOST_ROWS)
        yield columns


def _unbuffered(
    connection: sa.Connection, driver: Any, query: str, chunk_bytes: int
) -> Iterator[list[Piece]]:
    from pymysql.cursors import SSCursor

    decoders, driver.decoders = driver.decoders, {}
    try:
        yield from _fetched(driver.cursor(SSCursor), query, chunk_bytes)
    except BaseException:
        # Or PyMySQL would read all the rows that remain, even from a connection that is lost.
        if driver._result:
            driver._result.unbuffered_active = False
        connection.invalidate()
        raise
    driver.decoders = decoders


def _batches(driver: Any, query: str) -> Iterator[list[pa.Array]]:
    import duckdb

    try:
        for batch in driver.execute(query).to_arrow_reader(_MOST_ROWS):
            yield batch.columns
    except (OSError, pa.ArrowException) as error:  # as Arrow passes on those after the first batch
        raise duckdb.DataError(str(error)) from None


def _copied(driver: Any, query: str, width: int, chunk_bytes: int) -> Iterator[list[pa.Array]]:
    lines = bytearray()
    with driver.cursor() as cursor, cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv)") as copy:
        for line in copy:
            lines += line
            if len(lines) >= chunk_bytes:
                yield _split(lines, width)
                lines = bytearray()
    if lines:
        yield _split(lines, width)


def _split(lines: bytearray, width: int) -> list[pa.Array]:
    """A line goes first, or a cell that begins with a byte-order mark would lose it."""
    names = list(map(str, range(width)))
    text = ",".join(names).encode() + b"\n" + lines
    table = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    return [cells.combine_chunks() for cells in table.columns]
