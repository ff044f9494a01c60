"""What the schema file declares that a column can hold."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Value
from synthtab.core.errors import SynthtabError
from synthtab.schema.column import Column
from synthtab.schema.values import Values


@dataclass(frozen=True)
class Domain:
    low: float = -np.inf
    high: float = np.inf
    values: tuple[Value, ...] | None = None  # all of them, in the user's order
    named: tuple[Value, ...] = ()  # some of them, which rules name

    @classmethod
    def of(cls, column: Column, settings: dict[str, Any]) -> Self:
        low = read_limit(column, "min", settings["min"]) if "min" in settings else -np.inf
        high = read_limit(column, "max", settings["max"]) if "max" in settings else np.inf
        if low > high:
            raise SynthtabError(f"The schema file gives {column.name!r} a min above its max.")
        if "categories" not in settings:
            return cls(low, high)
        places, values = _read(column, settings["categories"]).factorise()
        return cls(low, high, tuple(values[place] for place in dict.fromkeys(places.tolist())))

    def clipped(self, cells: Cells) -> Cells:
        return Cells(cells.numbers.clip(self.low, self.high), cells.labels)


def read_limit(column: Column, key: str, entry: object) -> float:
    (number,) = _read(column, [entry]).numbers
    if np.isnan(number):
        raise SynthtabError(
            f"The schema file sets {key} = {entry} for column {column.name!r}, which is of kind "
            f"{column.kind!r} and cannot hold that. Correct it, or declare the column's examples."
        )
    return float(number)


def _read(column: Column, entries: list[Any]) -> Cells:
    """Text is in the column's spelling. TOML's own numbers and dates are typed."""
    return column.parse(replace(Values.of(pd.Series(entries, dtype=object)), apart=True))
