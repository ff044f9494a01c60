"""A block's rows of one table while they are mended."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from synthtab.core.cells import Bools, Ints
from synthtab.database.conforming.columns import TableColumn
from synthtab.database.conforming.values import Array, converted, differs, series_like, sources

Edits = Mapping[str, Array]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Draft:
    """It never changes. A column is read only if it is asked for."""

    columns: Mapping[str, TableColumn]
    cells: Mapping[str, pd.Series]  # as they were drawn
    rows: Ints  # the places of its own among those, or of some that it tries mends on
    is_whole: bool = True
    _edited: Edits = field(default_factory=dict)
    _read: dict[str, tuple[Array, Bools]] = field(default_factory=dict)
    _recalled: dict[Hashable, tuple[Collection[str], Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Array:
        return self._edited[name] if name in self._edited else self._drawn(name)

    def take(self, places: Ints) -> "Draft":
        edited = {name: values.take(places) for name, values in self._edited.items()}
        return replace(self, rows=self.rows[places], is_whole=False, _edited=edited, _recalled={})

    def pick(self, names: Iterable[str]) -> dict[str, Array]:
        return {name: self[name] for name in names}

    def edited(self, edits: Edits, places: Ints | None = None) -> "Draft":
        """With new cells in these places, or in all."""
        edits = {name: converted(new, self.columns[name].type) for name, new in edits.items()}
        if places is not None:
            found = sources(len(self), places)
            edits = {n: pa.concat_arrays([self[n], new]).take(found) for n, new in edits.items()}
        recalled = {
            k: each for k, each in self._recalled.items() if edits.keys().isdisjoint(each[0])
        }
        return replace(self, _edited={**self._edited, **edits}, _recalled=recalled)

    def is_edited(self, name: str) -> bool:
        return name in self._edited

    def recalled(self, key: Hashable, names: Collection[str], compute: Callable[[], T]) -> T:
        """What is computed from these columns is kept until one of them is edited."""
        if key not in self._recalled:
            self._recalled[key] = names, compute()
        return cast(T, self._recalled[key][1])

    def changes(self) -> dict[str, Ints]:
        """The places in each column where the drawn cell will not do."""
        changes = {}
        for name in self.cells:
            if name in self._read or name in self._edited:
                is_changed = self._reading(name)[1][self.rows]
                if name in self._edited:
                    is_changed = is_changed | differs(self[name], self._drawn(name))
                if is_changed.any():
                    changes[name] = np.flatnonzero(is_changed)
        return changes

    def misread(self) -> dict[str, int]:
        """How many cells of each column were no value of its type."""
        return {name: int(is_off[self.rows].sum()) for name, (_, is_off) in self._read.items()}

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        """The cells that are as they were drawn keep their spelling."""
        changes, columns = self.changes(), {}
        for name in names:
            drawn = self.cells[name]
            cells = drawn if self.is_whole else drawn.take(self.rows)
            if (places := changes.get(name)) is not None:
                new = series_like(drawn, self[name].take(places), self.columns[name].kind)
                cells = pd.concat([cells, new]).take(sources(len(self), places))
                if isinstance(drawn.dtype, pd.CategoricalDtype):
                    cells = cells.astype("category")
            columns[name] = cells.reset_index(drop=True)
        return pd.DataFrame(columns, copy=False)

    def _reading(self, name: str) -> tuple[Array, Bools]:
        if name not in self._read:
            self._read[name] = self.columns[name].read(self.cells[name])
        return self._read[name]

    def _drawn(self, name: str) -> Array:
        values = self._reading(name)[0]
        return values if self.is_whole else values.take(self.rows)
