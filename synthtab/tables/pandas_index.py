"""The index that pandas saves in a Parquet file. One that holds data is read as columns."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa


class SavedIndex:
    """`fields` are a file's columns, less unnamed row numbers, plus a named range of keys."""

    def __init__(self, schema: pa.Schema, rows: int) -> None:
        self.levels: dict[str, str | None] = {}  # each level's name, by its name in the file
        self.fields = schema
        self.notices: tuple[str, ...] = ()
        self._range: range | None = None
        self._row_numbers: int | None = None  # their place among the file's columns
        # Other programs pass this metadata on unchanged when they drop columns or rows.
        with suppress(ValueError, LookupError, TypeError):
            self._read(schema, rows)

    def columns(self, stored: Sequence[pa.Array], start: int, rows: int) -> list[pa.Array]:
        """The cells of `fields` for a batch of rows."""
        columns = [cells for at, cells in enumerate(stored) if at != self._row_numbers]
        if self._range is not None:
            keys = self._range[start : start + rows]
            columns.append(pa.array(np.arange(keys.start, keys.stop, keys.step), pa.int64()))
        return columns

    def _read(self, schema: pa.Schema, rows: int) -> None:
        saved = schema.pandas_metadata
        names = {column["field_name"]: column["name"] for column in saved["columns"]}
        match saved["index_columns"]:
            case [{"name": str(name), "start": start, "stop": stop, "step": step}]:
                if len(keys := range(start, stop, step)) == rows and name not in schema.names:
                    self._range, self.levels = keys, {name: name}
                    self.fields = schema.append(pa.field(name, pa.int64()))
            case [str(level)] if _is_row_number(schema.field(level), names[level]):
                self._row_numbers = schema.get_field_index(level)
                self.fields = schema.remove(self._row_numbers)
                self.notices = ("Left out the row numbers that pandas saved as an unnamed index.",)
            case levels:
                present = [level for level in levels if level in schema.names]
                self.levels = {level: names[level] and str(names[level]) for level in present}


def _is_row_number(field: pa.Field, name: str | None) -> bool:
    return name in (None, "__null_dask_index__") and pa.types.is_integer(field.type)


def with_index(schema: pa.Schema, levels: Mapping[str, str | None]) -> pa.Schema:
    """The schema with the metadata that makes pandas read these columns as its index."""
    present = [level for level in levels if level in schema.names]
    if not present:
        return schema
    empty = schema.empty_table().to_pandas()
    saved = pa.Schema.from_pandas(empty, preserve_index=False).pandas_metadata
    for column in saved["columns"]:
        column["name"] = levels.get(column["name"], column["name"])
    return schema.with_metadata({"pandas": json.dumps(saved | {"index_columns": present})})
