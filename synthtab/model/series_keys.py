"""Keeping the keys of series apart, also in a sample that has more series than there are keys."""

import json
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.model.fitted import Manifest
from synthtab.relational import Histories
from synthtab.runtime.ranks import Ranks
from synthtab.schema import Column


class SeriesKeys:
    """A key that comes again gets a further value in one of its columns, unless that is `fixed`."""

    def __init__(
        self, manifest: Manifest, fixed: Collection[str], ranks: Ranks, position: Position
    ) -> None:
        self.codec, self.ranks, self._position = manifest.codec, ranks, position
        self._laps = position.counts.copy()
        columns = {column.name: column for column in manifest.schema.columns}
        free = (n for n in self.codec.series_key if n not in fixed and _has_room(columns[n]))
        self._name, self._has_warned = next(free, None), False

    def apart(self, block: Histories) -> Histories:
        if not self.codec.series_key:
            return block
        firsts, uses = block.nesting.firsts(0), []
        for key in zip(
            *(block.rows[n][firsts].values() for n in self.codec.series_key), strict=True
        ):
            uses.append(self._laps[text := json.dumps(key)] + self.ranks.own)
            self._laps[text] += self.ranks.count
            self._position.reach(text, uses[-1] + 1)
        laps = np.array(uses, np.int64)[block.nesting.units(0)]
        if not laps.any():
            return block
        if not (name := self._name):
            notify([self._notice] * (not self._has_warned))
            self._has_warned = True
            return block
        cells, highest = block.rows[name], max(map(abs, self.codec.columns[name].span or (0,)))
        labels = pd.Series(cells.labels, dtype=object)
        labels = labels.mask((laps > 0) & labels.notna(), labels + " " + (laps + 1).astype(str))
        numbers = cells.numbers + laps * 10.0 ** len(str(int(highest)))
        return replace(block, rows={**block.rows, name: Cells(numbers, pd.Categorical(labels))})

    @property
    def _notice(self) -> str:
        return (
            f"Some series share a key: {' and '.join(map(repr, self.codec.series_key))} have no "
            "further values, by their types or by the conditions. Ask for fewer rows."
        )


def _has_room(column: Column) -> bool:
    """Whether its kind and its dtype can hold values that the real table has not."""
    storage = column.storage
    if storage.categories is not None or re.search("int(8|16)", storage.dtype.lower()):
        return False
    is_text = column.kind in ("category", "code") and storage.is_text
    return column.measure == "number" or is_text
