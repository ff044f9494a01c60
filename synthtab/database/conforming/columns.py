"""What a column's types allow, and the nearest value that they do."""

import json
import uuid
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Bools
from synthtab.database.conforming import texts
from synthtab.database.conforming.others import OtherType, other_type
from synthtab.database.conforming.values import (
    DAY,
    MOMENT,
    REAL,
    SECOND,
    SPAN,
    TEXT,
    TRUTH,
    WHOLE,
    Array,
    arrow_of,
    blanks,
    converted,
    each,
)
from synthtab.io.definition import Engine, Kind, SqlType
from synthtab.schema.texts import among, flags, lengths, matches

_TYPES = {"integer": WHOLE, "decimal": REAL, "float": REAL, "boolean": TRUTH}
_TYPES |= {"date": MOMENT, "timestamp": MOMENT, "time": SPAN, "interval": SPAN}
_PLAINLY = {WHOLE: r"-?\d+", TRUTH: "(?i)true|false|0|1"}
_UUID = r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
_YEAR_2020, _FEW_BYTES = 18_262 * DAY, 8


@dataclass(frozen=True)
class TableColumn:
    """The strictest of what each database declares of it."""

    types: tuple[tuple[SqlType, Engine | None], ...] = ()
    nullable: bool = True
    is_invented: bool = False  # whether its cells are made up, and not the source's own labels
    new_labels: frozenset[str] = frozenset()  # those that are made up in any case

    @cached_property
    def main(self) -> SqlType:
        """The last type that says more than that it is text."""
        telling = (t for t, _ in reversed(self.types) if t.kind != "text" or t.dimensions)
        return next(telling, SqlType("text"))

    @property
    def kind(self) -> Kind:
        return "json" if self.main.dimensions else self.main.kind

    @cached_property
    def type(self) -> pa.DataType:
        is_whole = self.kind == "decimal" and self.scale == 0
        return WHOLE if is_whole else _TYPES.get(self.kind, TEXT)

    @cached_property
    def element(self) -> "TableColumn | None":
        types = tuple(
            (replace(t, dimensions=0), engine) for t, engine in self.types if t.dimensions
        )
        return replace(self, types=types) if types else None

    @cached_property
    def length(self) -> int | None:
        return min((t.length for t in self._plain("text", "binary") if t.length), default=None)

    @cached_property
    def scale(self) -> int | None:
        types = self._plain("decimal", "float", "time", "timestamp", "interval")
        return min((t.scale for t in types if t.scale is not None), default=None)

    @cached_property
    def labels(self) -> list[str] | None:
        """Those of an enum."""
        lists = [t.values for t in self._plain("enum")]
        return [v for v in lists[0] if all(v in each for each in lists)] if lists else None

    @cached_property
    def other(self) -> OtherType | None:
        is_strict = self.kind in ("other", "binary") and not self.is_lenient
        return other_type(self.main) if is_strict else None

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        """Of a number, or of a time's microseconds."""
        pairs = [(-np.inf, np.inf), *(_bounds(*each) for each in self.types)]
        return max(low for low, _ in pairs), min(high for _, high in pairs)

    @property
    def step(self) -> int | float:
        """From one number or time to a near one."""
        if self.type in (MOMENT, SPAN):
            return DAY if self.kind == "date" else SECOND
        return 1 if self.type == WHOLE else 10.0 ** -min(2 if self.scale is None else self.scale, 2)

    @property
    def is_lenient(self) -> bool:
        """SQLite takes any value in any column."""
        return all(engine in (None, "sqlite") for _, engine in self.types)

    @property
    def is_unknown(self) -> bool:
        """Of a type in which only the source's own cells are known to be valid."""
        return self.kind == "other" and not (self.is_lenient or self.other)

    @property
    def is_random(self) -> bool:
        """Whether a new cell is as good as another row's."""
        return self.is_invented or self.kind == "binary"

    def read(self, cells: pd.Series) -> tuple[Array, Bools]:
        """The values, and which cells say something else than their value."""
        given = drawn = arrow_of(cells, as_text=self.type == TEXT)
        if given.type == TEXT and self.kind not in ("text", "binary", "other"):
            given = pc.if_else(pc.equal(given, ""), None, given)
        values = converted(given, self.type)
        if self.type == WHOLE and self.bounds[1] >= 2**63 and values.null_count > given.null_count:
            # One that is too large to hold is only ever compared, and so may be folded.
            folded = each(lambda text: 2**62 + int(Decimal(text)) % 2**62, converted(given, TEXT))
            return pc.coalesce(values, folded.cast(WHOLE)), blanks(folded) & ~blanks(drawn)
        is_off = blanks(values) & ~blanks(drawn)
        if given.type == TEXT and self.type in _PLAINLY:
            is_off |= ~matches(given, _PLAINLY[self.type]) & ~blanks(given)
        elif self.type == WHOLE and not pa.types.is_integer(given.type):
            is_off |= flags(pc.not_equal(pc.round(exact := converted(given, REAL)), exact))
        return values, is_off

    def misfits(self, values: Array) -> Bools:
        """A null is none."""
        if self.type == TRUTH:
            return np.zeros(len(values), bool)
        if self.type != TEXT:
            numbers = values if self.type == REAL else values.view(WHOLE)
            return flags(pc.not_equal(numbers, self._nearest_numbers(numbers)))
        wrong = ~self._are_valid(values) & ~blanks(values)
        if self.length and self.kind != "binary":
            wrong |= lengths(values) > self.length
        return wrong

    def overflows(self, values: Array) -> Bools:
        numbers = (values if self.type == REAL else values.view(WHOLE)).fill_null(0).to_numpy()
        return (numbers < self.bounds[0]) | (numbers > self.bounds[1])

    def nearest(self, values: Array, rng: np.random.Generator, fitting: Array) -> Array:
        """For values that do not fit; `fitting` has some that do. One with no near value stays."""
        if self.type != TEXT:
            numbers = values if self.type == REAL else values.view(WHOLE)
            return self._nearest_numbers(numbers).view(self.type)
        if element := self.element:
            near = each(lambda text: json.dumps(element._mended(json.loads(text), rng)), values)
            return pc.coalesce(near.cast(TEXT), values)
        if self.kind in ("uuid", "binary") or self.other:
            return each(lambda text: self._made_up(rng, len(text) // 2), values).cast(TEXT)
        if self.labels is not None:
            spelled = {label.strip().lower(): label for label in self.labels}
            return each(lambda text: spelled.get(text.strip().lower(), text), values)
        if self.kind in ("json", "other"):
            return values
        limit = self.length or np.iinfo(np.int64).max
        return each(lambda text: texts.shorter(text, limit, rng, fitting), values)

    def made_up(self, count: int, rng: np.random.Generator) -> Array:
        """Null for a type that is not known here."""
        if self.kind == "binary" and not self.other:
            width = len(str(self._made_up(rng, _FEW_BYTES)))
            return pa.array(
                np.frombuffer(rng.bytes(count * width // 2).hex().encode(), f"S{width}"), TEXT
            )
        if self.type == TEXT:
            return pa.array([self._made_up(rng, _FEW_BYTES) for _ in range(count)], TEXT)
        if self.type == TRUTH:
            return pa.array(rng.random(count) < 0.5)
        numbers = rng.integers(1, 100, count)
        if self.type in (MOMENT, SPAN):
            numbers = _YEAR_2020 + numbers * DAY if self.type == MOMENT else numbers * 600 * SECOND
        return self.nearest(pa.array(numbers).cast(self.type), rng, pa.array([]))

    def _plain(self, *kinds: Kind) -> list[SqlType]:
        return [t for t, _ in self.types if t.kind in kinds and not t.dimensions]

    def _nearest_numbers(self, numbers: Array) -> Array:
        plain = numbers.fill_null(0).to_numpy()
        if self.type == REAL and self.scale is not None:
            # Past a float's own digits, rounding would only add noise.
            is_coarse = abs(plain) < 10.0 ** (15 - self.scale)
            plain = np.where(is_coarse, np.round(plain * is_coarse, self.scale), plain)
        elif self.kind == "date" or (self.type in (MOMENT, SPAN) and self.scale is not None):
            plain = plain - plain % (
                DAY if self.kind == "date" else 10 ** max(6 - (self.scale or 0), 0)
            )
        low, high = self.bounds
        if self.type != REAL:
            low, high = int(max(low, -(2**63))), int(min(high, 2**63 - 1))
        return pa.array(plain.clip(low, high), mask=blanks(numbers))

    def _are_valid(self, values: Array) -> Bools:
        if element := self.element:
            items = each(lambda text: _leaves(texts.json_of(text)), values)
            if not pa.types.is_list(items.type):
                return ~blanks(items)
            leaves, is_off = element.read(items.flatten().cast(TEXT).to_pandas())
            wrong = pc.list_parent_indices(items).to_numpy()[is_off | element.misfits(leaves)]
            return ~blanks(items) & (np.bincount(wrong, minlength=len(values)) == 0)
        if self.labels is not None:
            return among(values, self.labels)
        if self.kind == "json":
            return flags(each(texts.is_json, values).cast(TRUTH))
        if self.kind == "uuid":
            return matches(values, _UUID)
        if self.other:
            return self.other.are_valid(values)
        if self.kind == "binary":
            sizes, most = lengths(values), 2 * (self.length or np.inf)
            fits = sizes == most if self.main.is_padded else sizes <= most
            return fits & matches(values, "(?i)([0-9a-f]{2})*")
        if self.is_unknown:
            return ~(among(values, self.new_labels) | self.is_invented)
        if any(engine == "postgresql" for _, engine in self.types):
            return ~flags(pc.match_substring_regex(values, r"\x00"))
        return np.ones(len(values), bool)

    def _made_up(self, rng: np.random.Generator, size: int) -> str | None:
        if self.kind == "json":
            return "[]" if self.element else "{}"
        if self.labels is not None:
            return self.labels[rng.integers(len(self.labels))] if self.labels else None
        if self.kind == "uuid":
            return str(uuid.UUID(bytes=rng.bytes(16), version=4))
        if self.other:
            return self.other.made_up(rng)
        if self.kind == "binary":
            most = self.length or size
            return rng.bytes(most if self.main.is_padded else min(max(size, 1), most)).hex()
        if self.is_unknown:
            return None
        return texts.word(rng, self.length)

    def _mended(self, item: Any, rng: np.random.Generator) -> Any:
        """An array's element, or a list of them, with another for each that does not fit."""
        if isinstance(item, list):
            return [self._mended(each, rng) for each in item]
        values, is_off = self.read(pd.Series(_leaves([item]), dtype=object))
        if not (is_off | self.misfits(values)).any():
            return item
        values = self.nearest(values, rng, pa.array([], TEXT))
        if (blanks(values) | self.misfits(values)).any():
            values = self.made_up(1, rng)
        is_time = self.type in (MOMENT, SPAN)
        return (converted(values, TEXT) if is_time else values)[0].as_py()


def _leaves(items: Any) -> list[str | None]:
    if not isinstance(items, list):
        raise ValueError("It is no array.")
    nested = (_leaves(item) if isinstance(item, list) else [texts.of_json(item)] for item in items)
    return [leaf for leaves in nested for leaf in leaves]


def _bounds(of: SqlType, engine: Engine | None) -> tuple[Any, Any]:
    high: Any = np.inf
    if engine == "mysql" and of.native.lower().startswith("year"):
        return 1901, 2155
    if of.kind == "integer":
        high = 2 ** (of.bits - (not of.is_unsigned)) - 1
        return 0 if of.is_unsigned else -high - 1, high
    if of.kind == "timestamp" and engine == "mysql" and of.native.lower().startswith("timestamp"):
        return DAY, 2**31 * SECOND // DAY * DAY - DAY
    if of.kind == "time" and engine != "mysql":
        return 0, DAY - 10 ** (6 - min(6 if of.scale is None else of.scale, 6))
    if of.precision:
        digits = min(of.precision, 15 if of.scale or of.precision > 18 else 18)
        high = float(f"{'9' * digits}e{of.precision - digits - (of.scale or 0)}")
        high = 10**digits - 1 if digits == of.precision and not of.scale else high
    elif of.kind == "float" and engine == "mysql":
        high = 3.4e38 if of.bits == 32 else np.finfo(float).max
    return 0 if of.is_unsigned else -high, high
