"""Rows wait in a temporary file until all are drawn, so that the destination is locked briefly."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import Engine, SqlType
from synthtab.io.sql.filling.target import Target
from synthtab.io.values import spell, to_arrow

_AS_TEXT = ("text", "enum", "uuid", "json", "other")


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._columns: dict[str, list[str]] = {}

    def columns(self, target: Target) -> list[str]:
        """A frame may lack some."""
        return self._columns.get(target.title, [*target.filled, *target.blanked])

    def has_rows(self, target: Target) -> bool:
        return bool(self._spans[target.title])

    def add(self, target: Target, frame: pd.DataFrame) -> None:
        rows, table = _rows_for(target, frame), target.title
        self._columns[table] = rows.column_names
        if len(rows):
            start = self._file.seek(0, 2)
            with pa.ipc.new_stream(self._file, rows.schema) as stream:
                stream.write_table(rows)
            self._spans[table].append((start, self._file.tell() - start))

    def blocks(self, target: Target) -> Iterator[pa.Table]:
        for start, size in self._spans[target.title]:
            self._file.seek(start)
            yield pa.ipc.open_stream(self._file.read(size)).read_all()


def _rows_for(target: Target, frame: pd.DataFrame) -> pa.Table:
    """Labels from a file that repeat, or are not text, are known by their places."""
    names = list(frame.columns)
    if len(set(names) & set(target.names)) < len(names) == len(target.given):
        names = list(target.given)
    given = {name: cells for name, (_, cells) in zip(names, frame.items(), strict=True)}
    columns = dict.fromkeys(target.blanked, pa.nulls(len(frame)))
    for name in (name for name in target.filled if name in given):
        try:
            columns[name] = _cells_for(
                given[name], target.definition.column(name).type, target.engine
            )
        except SynthtabError as error:
            raise SynthtabError(f"Column {name!r} of table {target.title!r} {error}.") from None
    return pa.table(columns)


def _cells_for(series: pd.Series, kind: SqlType, engine: Engine) -> pa.Array:
    """As numbers, bytes, times, or text that the engine reads as a value of this type."""
    cells = to_arrow(series)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.null_count == len(cells):
        return pa.nulls(len(cells))
    if pa.types.is_nested(cells.type):
        texts = (None if c is None else json.dumps(c, default=spell) for c in cells.to_pylist())
        cells = pa.array(texts, pa.string())
    if cells.type in (pa.string(), pa.large_string(), pa.string_view()):
        return _from_text(cells.cast(pa.large_string()), kind, engine)
    if pa.types.is_duration(cells.type):
        return each(cells.cast(pa.duration("us"), safe=False).cast(pa.int64()), _span)
    is_untyped = (kind.kind, engine) == ("other", "sqlite")
    if kind.kind in _AS_TEXT and not is_untyped and not pa.types.is_temporal(cells.type):
        return each(cells, spell)
    if pa.types.is_timestamp(cells.type):
        return _timestamps(cells, kind, engine)
    if pa.types.is_boolean(cells.type) != (kind.kind == "boolean"):
        return _cast(cells, pa.bool_() if kind.kind == "boolean" else pa.int8())
    if kind.kind == "integer" and not pa.types.is_integer(cells.type):
        return _cast(cells, pa.int64())
    return cells


def each(cells: pa.Array, convert: Callable[[Any], Any]) -> pa.Array:
    """Each distinct cell is converted once."""
    coded = cells.dictionary_encode()
    return pa.array([convert(cell) for cell in coded.dictionary.to_pylist()]).take(coded.indices)


def _from_text(cells: pa.Array, kind: SqlType, engine: Engine) -> pa.Array:
    if kind.dimensions:
        return cells
    if kind.kind == "binary":
        try:
            return each(cells, bytes.fromhex)
        except ValueError:
            raise SynthtabError("holds bytes, but its cells are not in hexadecimal") from None
    if kind.kind in ("date", "timestamp") and engine != "sqlite":
        with suppress(ValueError):  # such as infinity, which the engine may know
            times = pd.to_datetime(cells.to_pandas(), format="ISO8601", utc=True)
            if times.count() == len(cells) - cells.null_count:
                return _timestamps(to_arrow(times), kind, engine)
    return _cast(cells, pa.bool_()) if kind.kind == "boolean" else cells


def _timestamps(cells: pa.Array, kind: SqlType, engine: Engine) -> pa.Array:
    """Those with a zone become times in UTC, which is the zone of every connection."""
    is_zoned = bool(cells.type.tz)
    cells = cells.cast(pa.timestamp(cells.type.unit))
    if kind.kind == "date":
        return cells.cast(pa.date32(), safe=False)
    if engine == "duckdb" and kind.kind == "timestamp":
        return cells
    if (whole := _cast(cells, pa.timestamp("s"))).type.unit == "s":
        texts = whole.cast(pa.string())
    else:
        texts = cells.cast(pa.timestamp("us"), safe=False).cast(pa.string())
        texts = pc.replace_substring(texts, ".000000", "")
    keeps_zone = is_zoned and (engine == "sqlite" or kind.kind != "timestamp")
    return pc.binary_join_element_wise(texts, "+00:00", "") if keeps_zone else texts


def _span(micros: int) -> str:
    seconds, fraction = divmod(abs(micros), 10**6)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return "-" * (micros < 0) + clock + f".{fraction:06}" * bool(fraction)


def _cast(cells: pa.Array, to: pa.DataType) -> pa.Array:
    """Cells that would lose by it are left for the engine to judge."""
    try:
        return cells.cast(to)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells
