"""What a column's type and keys say of its kind. All else is left to inference."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from synthtab.core.cells import Value
from synthtab.io.definition import ColumnDefinition, TableDefinition

Settings = dict[str, Any]


def column_settings(
    table: TableDefinition,
    frame: pd.DataFrame,
    lists: Mapping[str, tuple[Value, ...]],
    keys: Collection[str],
    is_private: bool,
) -> dict[str, Settings]:
    """`lists` has the values that checks allow, and `keys` the columns that only name a row."""
    settings: dict[str, Settings] = {}
    for column in (c for c in table.columns if c.name in frame and not c.type.dimensions):
        kind, name = column.type.kind, column.name
        values = column.type.values if kind == "enum" else lists.get(name, ())
        if kind in ("uuid", "binary") or (kind == "integer" and name in keys):
            settings[name] = {"kind": "key"} if frame[name].notna().any() else {}
        elif values and kind in ("enum", "text", "integer", "decimal", "float"):
            settings[name] = _listed(column, values, is_private)
        elif kind == "boolean" and table.key and table.key.columns == (name,):
            settings[name] = {"identifier": False}  # as in a table that may have only one row
        elif kind == "text":
            settings[name] = {"text": True} if _are_digits(frame[name]) else {}
    return {name: each for name, each in settings.items() if each}


def _listed(column: ColumnDefinition, values: tuple[Value, ...], is_private: bool) -> Settings:
    """The schema shows these values to all who see a copy, so they identify nobody."""
    is_text = column.type.kind in ("enum", "text")
    settings: Settings = {"kind": "category"} if is_text else {"identifier": False}
    if is_private or is_text:
        cells = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
        spelled = [str(cell) if is_text else cell for cell in cells]
        settings["categories"] = spelled + [float("nan")] * column.nullable
    return settings


def _are_digits(cells: pd.Series) -> bool:
    first = cells.dropna().head(100).astype(str)
    return bool(len(first)) and bool(first.str.isdecimal().mean() > 0.5)
