"""A column's cells, from what a driver gives to the types that Parquet's would have."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.wording import counted
from synthtab.io.definition import ColumnDefinition, Kind, SqlType
from synthtab.io.values import Piece, gather, spell

_FIRST_DAY, _LAST_DAY = "0001-01-01", "9999-12-31"
_DIGITS = 38  # that a decimal holds
_FINEST = 12  # decimals, beyond which a number of no declared scale is taken for a float
_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?"
_SPELLINGS: dict[Kind, str] = {
    "date": f"{_DAY}([ T]{_CLOCK})?",
    "timestamp": f"{_DAY}([ T]{_CLOCK})?",
    "time": _CLOCK,
    "uuid": "(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
}


class Column:
    """Of an engine that holds a column to its type, and gives each cell as text."""

    def __init__(self, definition: ColumnDefinition, is_key: bool) -> None:
        self.definition, self._is_key = definition, is_key
        self._changed = Counter[str]()

    def held(self, cells: Piece) -> Piece:
        """A chunk, in its type unless that depends on cells that are yet to come."""
        assert isinstance(cells, pa.Array)
        texts, declared = cells.cast(pa.string()), self.definition.type
        match None if declared.dimensions else declared.kind:
            case "integer" if declared.bits <= 64:
                is_large = declared.is_unsigned and declared.bits == 64
                return texts.cast(pa.uint64() if is_large else pa.int64())
            case "boolean":  # MySQL's may hold any small number
                ones = pc.replace_substring_regex(texts, "^t.*", "1")
                return pc.replace_substring_regex(ones, "^f.*", "0").cast(pa.int64())
            case "float":
                return texts.cast(pa.float64())
            case "decimal":
                return self._finite(texts).cast(_decimal(declared) or pa.string())
            case "interval":
                micros = pc.round(pc.multiply(self._finite(texts).cast(pa.float64()), 1e6))
                micros = self._blanked(micros, pc.greater(pc.abs(micros), 9e18), "endless span")
                return micros.cast(pa.int64()).cast(pa.duration("us"))
            case "time":
                return pc.if_else(pc.equal(texts, "24:00:00"), "23:59:59", texts)
            case "date":
                return self._moments(texts, pa.date32())
            case "timestamp":
                moments = self._moments(texts, pa.timestamp("us"))
                return moments.cast(pa.timestamp("us", "UTC")) if declared.is_zoned else moments
        return texts

    def settled(self, pieces: Sequence[Piece]) -> pa.Array:
        """The whole column. If it belies its kind, `definition` gets the kind that it has."""
        cells, declared = pa.concat_arrays(pieces or [self.held(pa.nulls(0))]), self.definition.type
        match None if declared.dimensions else declared.kind:
            case "integer" | "decimal" if cells.type == pa.string():
                return _numbers(cells)
            case "boolean":
                return self._flags(cells)
            case "time":
                with suppress(pa.ArrowInvalid):
                    moments = pc.binary_join_element_wise("1970-01-01", cells, " ")
                    return moments.cast(pa.timestamp("us")).cast(pa.time64("us"))
                self._turn("text")  # MySQL's may be negative, or longer than a day
        return cells

    def notices(self) -> Iterator[str]:
        for what, cells in self._changed.items():
            noun, fate = what.split(": ")
            yield f"In {self.definition.name!r}, read {counted(cells, noun)} as {fate}."

    def _turn(self, kind: Kind) -> None:
        declared = self.definition.type
        if kind != declared.kind:
            found = SqlType(kind, declared.native, bits=declared.bits)
            self.definition = replace(self.definition, type=found)

    def _blanked(self, cells: pa.Array, unfit: pa.Array, noun: str) -> pa.Array:
        self._changed += Counter({f"{noun}: blank": pc.sum(unfit).as_py() or 0})
        return pc.if_else(unfit, None, cells)

    def _finite(self, texts: pa.Array) -> pa.Array:
        unfit = pc.is_in(texts, pa.array(["NaN", "Infinity", "-Infinity"]))
        return self._blanked(texts, unfit, "NaN or infinite number")

    def _flags(self, numbers: pa.Array) -> pa.Array:
        if _all(pc.is_in(numbers.drop_null(), pa.array([0, 1]))):
            return numbers.cast(pa.bool_())
        self._turn("integer")
        return numbers

    def _moments(self, texts: pa.Array, kind: pa.DataType) -> pa.Array:
        with suppress(pa.ArrowInvalid):
            if _all(pc.greater_equal(texts, _FIRST_DAY)):
                return texts.cast(kind)
        return pa.array(map(self._moment, texts.to_pylist()), pa.string()).cast(kind)

    def _moment(self, text: str | None) -> str | None:
        """Infinity stays later than every real date, and so keeps its meaning."""
        if text is None:
            return None
        if text.startswith("-") or "BC" in text:
            self._changed[f"BC or infinite date: {_FIRST_DAY}"] += 1
            return _FIRST_DAY
        if text[4] != "-":
            self._changed[f"infinite or far date: {_LAST_DAY}"] += 1
            return _LAST_DAY
        try:
            date.fromisoformat(text[:10])
        except ValueError:
            self._changed["zero or impossible date: blank"] += 1
            return None
        return text


class LooseColumn(Column):
    """Of SQLite, where any cell may be of any type. Dates stay as they are spelled."""

    _has_bytes = False

    def held(self, cells: Piece) -> Piece:
        if isinstance(cells, pa.Array):
            if cells.type != pa.binary():
                return cells
            cells = cells.to_pylist()
        if not (blobs := sum(isinstance(cell, bytes) for cell in cells)):
            return cells
        self._has_bytes = True
        if self._is_key:
            return gather([cell.hex() if isinstance(cell, bytes) else cell for cell in cells])
        self._changed["binary cell: blank"] += blobs
        return gather([None if isinstance(cell, bytes) else cell for cell in cells])

    def settled(self, pieces: Sequence[Piece]) -> pa.Array:
        cells, declared = self._joined(pieces), self.definition.type
        kind = declared.kind
        if cells.null_count == len(cells):
            if kind == "other":
                self._turn("binary" if self._has_bytes else "text")
            return pa.nulls(len(cells), Column(self.definition, False).settled([]).type)
        if kind == "json" and cells.type != pa.string():
            cells = cells.cast(pa.string())
        if cells.type == pa.string():
            if self._has_bytes and self._is_key and _match(cells, "([0-9a-f]{2})*"):
                self._turn("binary")
            elif not _is_spelled(cells, kind):
                self._turn("text")
        elif kind == "boolean" and cells.type == pa.int64():
            return self._flags(cells)
        elif kind == "decimal":
            with suppress(pa.ArrowInvalid):
                rounded = pc.round(cells.cast(pa.float64()), 9).cast(pa.string())
                return rounded.cast(exact) if (exact := _decimal(declared)) else cells
        else:
            self._turn("integer" if cells.type == pa.int64() else "float")
        return cells

    def _joined(self, pieces: Sequence[Piece]) -> pa.Array:
        """As text, if the cells are of several types. A file's import leaves '' for NULL."""
        may_be_blank = self.definition.nullable and self.definition.type.kind != "text"
        if all(isinstance(cells, pa.Array) for cells in pieces):
            with suppress(pa.ArrowException):
                tables = [pa.table({"cells": cells}) for cells in pieces or [pa.nulls(0)]]
                return pa.concat_tables(tables, promote_options="permissive")[0].combine_chunks()
        values = [
            cell for p in pieces for cell in (p.to_pylist() if isinstance(p, pa.Array) else p)
        ]
        numbers = gather([None if cell == "" and may_be_blank else cell for cell in values])
        if isinstance(numbers, pa.Array):
            self._changed += Counter({"empty text: blank": values.count("") * may_be_blank})
            return numbers
        return pa.array([cell if cell is None else spell(cell) for cell in values], pa.string())


def _decimal(declared: SqlType) -> pa.DataType | None:
    precision, scale = declared.precision, declared.scale or 0
    if precision and 0 <= scale <= precision <= _DIGITS:
        return pa.decimal128(precision, scale)
    return None


def _numbers(texts: pa.Array) -> pa.Array:
    """Decimals as fine as the finest, if they fit."""
    decimals = pc.utf8_length(pc.replace_substring_regex(texts, r"^[^.]*\.?", ""))
    if (scale := pc.max(decimals).as_py() or 0) <= _FINEST:
        widest = pc.max(pc.subtract(pc.utf8_length(texts), decimals)).as_py() or 0
        if widest + scale <= _DIGITS:
            return texts.cast(pa.decimal128(_DIGITS, scale))
    return texts.cast(pa.float64())


def _is_spelled(texts: pa.Array, kind: Kind) -> bool:
    """Whether another engine would take these texts for that kind."""
    if kind != "json":
        return kind in _SPELLINGS and _match(texts, f"({_SPELLINGS[kind]})?")
    try:
        for text in texts.drop_null().unique().to_pylist():
            json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _match(texts: pa.Array, pattern: str) -> bool:
    return _all(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def _all(flags: pa.Array) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())
