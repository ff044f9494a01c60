"""A table's columns of JSON, and the way between the user's DataFrame and a flat one."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthtab.core.records import stored
from synthtab.core.wording import counted
from synthtab.schema import scalars
from synthtab.schema.column import Column
from synthtab.schema.documents.shapes import Drawn, Node, family_of
from synthtab.schema.documents.syntax import ABSENT, SCALARS, Spacing, read_json
from synthtab.schema.headers import ColumnHeader, index_of, named_columns
from synthtab.schema.texts import texts_of
from synthtab.schema.values import Values

KIND = "json"


def read_documents(values: Values, *, is_text: bool) -> list[Any]:
    """Each distinct cell as a value. Among Python's lists and dicts, other text is a string."""

    def read(text: str, is_typed: bool) -> Any:
        if is_text or text.startswith(("[", "{")):
            return read_json(text)
        value = read_json(text.lower()) if is_typed else ABSENT
        return text if text and value is ABSENT else value

    return list(map(read, values.texts.to_pylist(), values.typed.tolist()))


@stored("JsonColumn")
class JsonColumn:
    column: Column  # for its name, its dtype and its blanks
    shape: Node
    spacing: Spacing

    kind = KIND
    quasi = dropped = False

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def reason(self) -> str:
        return self.column.reason

    @cached_property
    def fields(self) -> dict[str, str]:
        """What each holds."""
        return dict(self.shape.fields())

    @property
    def is_always_json(self) -> bool:
        """Not if a DataFrame has bare strings among its lists and dicts."""
        return self.column.storage.is_text or dict(self.shape.forms).keys().isdisjoint(SCALARS)

    def describe(self) -> str:
        return f"put together from {counted(len(self.fields), 'field')}" if self.fields else "empty"

    def take_apart(self, cells: pd.Series) -> dict[str, pd.Series]:
        values = Values.of(cells)
        documents = [*read_documents(values, is_text=self.column.storage.is_text), ABSENT]
        fields, places = self.shape.taken_apart(documents), values.codes % len(documents)
        return {
            name: texts_of(texts).take(places).to_pandas().set_axis(cells.index)
            for name, texts in fields.items()
        }

    def put_together(self, columns: Mapping[str, pd.Series], count: int, typed: bool) -> pd.Series:
        given = {name: Values.of(columns[name]) for name in self.fields if name in columns}
        fields = {
            name: values.per_row(values.raw.to_numpy(zero_copy_only=False), None)
            for name, values in given.items()
        }
        documents = self.shape.put_together(np.arange(count), Drawn(fields, count))
        return self.column.to_series(texts_of(list(map(self._spell, documents))), typed=typed)

    def _spell(self, document: Any) -> str | None:
        if document is ABSENT:
            return None
        if self.column.storage.is_text or isinstance(document, dict | list):
            return self.spacing.write(document)
        return None if document is None else scalars.to_text(document)


@stored("JsonColumns")
class JsonColumns:
    """A flat frame has fields in place of these columns, and a name for each label."""

    columns: dict[str, JsonColumn] = field(default_factory=dict)
    headers: dict[str, ColumnHeader] = field(default_factory=dict)  # of all the user's columns
    levels: tuple[str | None, ...] = (None,)  # the names of the DataFrame's column index

    @cached_property
    def fields(self) -> dict[str, str]:
        return {name: held for each in self.columns.values() for name, held in each.fields.items()}

    def flat(self, frame: pd.DataFrame) -> pd.DataFrame:
        """One that is flat already stays as it is."""
        if not self.columns or self.columns.keys().isdisjoint(given := named_columns(frame)):
            return frame
        return pd.DataFrame(self.take_apart(given), frame.index, copy=False)

    def flat_names(self, names: Iterable[str]) -> list[str]:
        return [f for n in names for f in (self.columns[n].fields if n in self.columns else [n])]

    def take_apart(self, given: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
        flat: dict[str, pd.Series] = {}
        for name, cells in given.items():
            flat |= self.columns[name].take_apart(cells) if name in self.columns else {name: cells}
        return flat

    def whole(self, flat: pd.DataFrame, typed: bool) -> pd.DataFrame:
        if not self.columns:
            return flat
        given = named_columns(flat)
        given |= {n: each.put_together(given, len(flat), typed) for n, each in self.columns.items()}
        names = [name for name in self.headers if name in given]
        frame = pd.concat([given[name] for name in names], axis=1, ignore_index=True)
        return frame.set_axis(index_of(map(self.headers.__getitem__, names), self.levels), axis=1)

    def among(self, columns: Iterable[Column]) -> list[Column | JsonColumn]:
        """A flat table's columns, with each of these before its fields."""
        named: dict[str, Column | JsonColumn] = {column.name: column for column in columns}
        if not self.columns:
            return list(named.values())
        named |= self.columns
        names = (name for each in self.headers for name in (each, *self.flat_names([each])))
        return [named[name] for name in dict.fromkeys(names) if name in named]

    def settings_of(self, name: str, said: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        """What is said of `items[].sku` holds at every place."""
        return said.get(family_of(name) if name in self.fields else name) or said.get(name, {})


def is_field_of(name: str, columns: Iterable[str]) -> bool:
    """By its name alone."""
    return any(name.startswith((f"{each}.", f"{each}[", f"{each}:")) for each in columns)
