"""What the schema file declares that a column can hold."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any, Self

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Value
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.rules import AnyRule, Constraint
from synthtab.rules.order import Bound
from synthtab.rules.terms import Term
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

    def within(self, name: str, rules: Iterable[AnyRule]) -> Self:
        """With the limits that these rules set for the column, unless that leaves nothing."""
        own = (r for r in rules if isinstance(r, Bound) and r.columns == (name,))
        bounds = reduce(and_, (rule.threshold.bounds for rule in own), Constraint())
        low, high = max(self.low, float(bounds.low)), min(self.high, float(bounds.high))
        return replace(self, low=low, high=high) if low <= high else self

    def clipped(self, cells: Cells) -> Cells:
        return Cells(cells.numbers.clip(self.low, self.high), cells.labels)


def limits_of(columns: Iterable[Column], settings: Mapping[str, dict[str, Any]]) -> Iterator[Bound]:
    """Each `min` and `max` as a rule, which holds whatever the real rows do."""
    for column in (column for column in columns if column.measure not in (None, "category")):
        asked = settings.get(column.name, {})
        keys = [key for key in ("min", "max") if asked.get(key) not in (None, np.inf, -np.inf)]
        unread = [key for key in keys if np.isnan(_read(column, [asked[key]]).numbers[0])]
        notify(
            f"Column {column.name!r} cannot hold the {key} in the schema file, so that is ignored."
            for key in unread
        )
        domain = Domain.of(column, {key: asked[key] for key in keys if key not in unread})
        term = Term(column.name, column.measure == "time")
        for limit, is_floor in (domain.low, True), (domain.high, False):
            if np.isfinite(limit):
                yield Bound(term, limit, is_floor, strict=False)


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
