"""A long table of real rows is imputed or scored in parts. A subject's rows are all in one."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints
from synthtab.core.notices import notify
from synthtab.model.real_histories import has_histories, lacking_keys
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns

PART_CELLS = 500_000
MOST_PARTS = 500  # by subject. Each run of the table is dealt among all of them

Work = Callable[[pd.DataFrame, int], pd.DataFrame]
"""Takes a part and its number, and gives a row for each of its rows, under the same index."""


class Parts:
    """They are the same however `runs` cuts the table. Each call of it starts from the top."""

    def __init__(
        self, schema: Schema, rows: int, runs: Callable[[], Iterable[pd.DataFrame]]
    ) -> None:
        self._schema, self._size = schema, max(PART_CELLS // len(schema.columns), 1)
        head = schema.json.flat(next(iter(runs())).iloc[:0])
        if lacking := lacking_keys(schema, head):
            notify(
                [f"The table lacks {lacking[0]!r}, so each row is taken alone, with no history."]
            )
        self._count = min(math.ceil(rows / self._size), MOST_PARTS)
        self._by_subject = self._count > 1 and has_histories(schema, head)
        self._owners: dict[str, dict[str, str]] = {}  # the subjects of each fallback's values
        for name in schema.subject_fallbacks if self._by_subject else ():
            if name in named_columns(head):
                self._owners[name] = self._owners_of(name, runs)

    def of(self, run: pd.DataFrame, start: int) -> Ints:
        """Each row's part, in a run that begins with this row."""
        numbers = start + np.arange(len(run))
        if not self._by_subject:
            return numbers // self._size
        keys = self._keys(self._schema.json.flat(run)).to_numpy(object)
        hashes = (pd.util.hash_array(keys) >> np.uint64(1)).astype(np.int64)
        return np.where(keys == "", numbers, hashes) % self._count

    def _keys(self, flat: pd.DataFrame) -> pd.Series:
        schema = self._schema
        keys, *others = schema.texts_of(flat, schema.series_key or [str(schema.subject)])
        keys = keys.str.cat(others) if others else keys
        for own, owners in zip(
            schema.texts_of(flat, self._owners), self._owners.values(), strict=True
        ):
            keys = keys.mask(keys == "", own.map(lambda text, o=owners: o.get(text, text)))
        return keys

    def _owners_of(self, name: str, runs: Callable[[], Iterable[pd.DataFrame]]) -> dict[str, str]:
        """Only for the values of rows that name no subject otherwise."""

        def pairs() -> Iterator[tuple[str, str]]:
            for flat in map(self._schema.json.flat, runs()):
                (own,) = self._schema.texts_of(flat, [name])
                yield from zip(own.tolist(), self._keys(flat).tolist(), strict=True)

        owners = {own: "" for own, key in pairs() if own and not key}
        for own, key in pairs() if owners else ():
            if owners.get(own) == "":
                owners[own] = key
        return {own: key for own, key in owners.items() if key}


def in_parts(
    schema: Schema,
    table: pd.DataFrame,
    work: Work,
    tracked: Callable[[Iterator[pd.DataFrame]], Iterable[pd.DataFrame]] = iter,
) -> pd.DataFrame:
    """For a table in memory."""
    parts = Parts(schema, len(table), lambda: [table]).of(table, 0)
    if is_in_order := bool((np.diff(parts) >= 0).all()):
        order, ordered = np.arange(len(table)), table
    else:
        ordered = table.iloc[order := np.argsort(parts, kind="stable")]
    numbers, starts = np.unique(parts[order], return_index=True) if len(table) else ([0], [0])
    spans = zip(numbers, pairwise([*starts, len(table)]), strict=True)
    done = pd.concat(tracked(work(ordered.iloc[slice(*ends)], int(part)) for part, ends in spans))
    return done if is_in_order else done.iloc[np.argsort(order)]
