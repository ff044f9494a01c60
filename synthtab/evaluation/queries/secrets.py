"""Which rows of a query's result would point to someone."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from synthtab.core.cells import Ints, Rows, count_subjects

_VAGUE = re.compile(r"true|false|\d{4}(-\d\d(-01( 00:00:00)?)?)?")


@dataclass
class Secrets:
    """Texts and names are in lower case, as a query may change the case."""

    min_count: int
    common: set[str] = field(default_factory=set)
    rare: set[str] = field(default_factory=set)  # labels and identifiers
    categories: set[str] = field(default_factory=set)  # the names of such columns
    identifiers: set[str] = field(default_factory=set)

    def add(
        self,
        rows: Rows,
        people: Ints | None,
        identifiers: Mapping[str, pd.Series],
        keys: Iterable[str] = (),
    ) -> None:
        """A table with no `people` is copied, and has no secrets."""
        for name, cells in rows.items():
            labels = cells.labels.categories.astype(str).str.lower()
            if people is None:
                self.common.update(labels)
            elif len(labels):
                holders = count_subjects(cells.labels.codes.astype(int), people, len(labels))
                least = cells.threshold(self.min_count)
                self.common.update(labels[holders >= least])
                self.rare.update(labels[holders < least])
                self.categories.add(name.lower())
        for texts in identifiers.values():
            (self.common if people is None else self.rare).update(texts.str.lower().unique())
        if people is not None:
            self.identifiers.update(name.lower() for name in (*identifiers, *keys))

    def withholds(self, column: str, cell: Any, harmless: Collection[str], sql: str) -> bool:
        """A text is shown if it is a common label or a month, or if the query or the copy has it.

        `harmless` are the texts in the copy's result.
        """
        if cell is None or column.lower() in self.identifiers:
            return cell is not None
        if not isinstance(cell, str):
            text = f"{cell:.15g}"
            return (
                column.lower() in self.categories and text in self.rare and text not in self.common
            )
        text = cell.lower()
        if text in self.common or f"'{text}'" in sql.lower():
            return False
        return text in self.rare or not (cell in harmless or _VAGUE.fullmatch(text))
