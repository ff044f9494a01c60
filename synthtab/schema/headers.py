"""A DataFrame's column labels, which may be of any type and may repeat, as unique names."""

from collections.abc import Hashable, Iterable
from typing import Self

import pandas as pd

from synthtab.core.records import stored
from synthtab.schema import scalars


@stored("Header")
class ColumnHeader:
    """A column's original label. A tuple has a text and a type for each of its parts."""

    texts: tuple[str, ...]
    types: tuple[str, ...]
    is_tuple: bool = False

    @classmethod
    def of(cls, label: Hashable) -> Self:
        parts = label if isinstance(label, tuple) else (label,)
        types = ("none" if part is None else scalars.type_name(type(part)) for part in parts)
        return cls(tuple(map(scalars.to_text, parts)), tuple(types), isinstance(label, tuple))

    @property
    def label(self) -> Hashable:
        parts = [
            None if kind == "none" else scalars.from_text(text, [kind])
            for text, kind in zip(self.texts, self.types, strict=True)
        ]
        return tuple(parts) if self.is_tuple else parts[0]


def named_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Each column under its label as text. A repeat is numbered as pandas does: `x`, `x.1`."""
    wanted = [" ".join(filter(None, ColumnHeader.of(label).texts)) for label in frame.columns]
    taken, columns = set(wanted), {}
    for position, (stem, (_, column)) in enumerate(zip(wanted, frame.items(), strict=True)):
        name, repeat = stem or f"column {position + 1}", 0
        while name in columns or (name != stem and name in taken):
            repeat += 1
            name = f"{stem or 'column'}.{repeat}"
        columns[name] = column
    return columns


def index_of(headers: Iterable[ColumnHeader], levels: tuple[str | None, ...]) -> pd.Index:
    labels = [header.label for header in headers]
    if len(levels) > 1:
        return pd.MultiIndex.from_tuples(labels, names=levels)
    return pd.Index(labels, name=levels[0], tupleize_cols=False)
