"""Given cells that the model does not draw, such as the user's own keys. They pass through."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import pandas as pd

from synthtab.identifiers import PROSE
from synthtab.schema import recast
from synthtab.schema.column import Column
from synthtab.schema.headers import named_columns
from synthtab.schema.storage import Storage
from synthtab.schema.texts import texts_of

Spell = Callable[[Column, pd.Series], pd.Series]
"""Turns an identifier's texts into a column like the real one."""


class Passed:
    """Goes through the `given` rows chunk by chunk, from `first`."""

    def __init__(
        self,
        columns: Sequence[Column],
        given: pd.DataFrame | None = None,
        first: int = 0,
        typed: bool = False,
    ) -> None:
        given = pd.DataFrame() if given is None else given
        cells, own = named_columns(given), {c.name: c for c in columns if not c.dropped}
        texts = {n: own[n].texts(cells[n]) for n in cells if n in own and own[n].identifier}
        self.texts = {name: each for name, each in texts.items() if each.ne("").any()}
        # A file of text gives no types, so a typed output has the model's, if those lose nothing.
        self._cells = {
            name: cells[name]
            for name, each in self.texts.items()
            if own[name].kind == PROSE
            or not (typed and Storage.of(cells[name]).is_text and _holds(own[name], each))
        }
        self._others = given.loc[:, [name not in own for name in cells]]
        self._chunk = slice(first, first)

    @property
    def unchanged(self) -> dict[str, pd.Series]:
        """The cells that are written just as they were given."""
        own = {n: cells[self.texts[n].ne("").to_numpy()] for n, cells in self._cells.items()}
        return own | named_columns(self._others)

    def advance(self, count: int) -> None:
        self._chunk = slice(self._chunk.stop, self._chunk.stop + count)

    def among(self, column: Column, invented: pd.Series, spell: Spell) -> pd.Series:
        """An identifier's given cells in their own dtype, with invented ones in their blanks."""
        if column.name not in self._cells:
            return spell(column, invented)
        cells = self._cells[column.name].iloc[self._chunk].reset_index(drop=True)
        if not (new := self.texts[column.name].iloc[self._chunk].eq("").to_numpy()).any():
            return cells
        is_text = Storage.of(self._cells[column.name]).is_text
        fresh = invented[new] if is_text else spell(column, invented[new])
        return recast.filled(cells, fresh, new)

    def with_others(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The given columns that the model does not write come last."""
        if self._others.columns.empty:
            return frame
        return pd.concat([frame, self._others.iloc[self._chunk].set_axis(frame.index)], axis=1)


def unknown_columns(columns: Sequence[Column], given: pd.DataFrame) -> list[str]:
    """The given columns that the model does not write."""
    written = {column.name for column in columns if not column.dropped}
    return [name for name in named_columns(given) if name not in written]


def _holds(column: Column, texts: pd.Series) -> bool:
    filled = texts[texts != ""].tolist()
    with suppress(ValueError, TypeError, OverflowError):
        return bool(column.texts(column.to_series(texts_of(filled), typed=True)).tolist() == filled)
    return False
