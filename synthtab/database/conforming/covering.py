"""Making every value that the schema lists appear at least once."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from synthtab.database.conforming.columns import TableColumn
from synthtab.database.conforming.declarations import Declarations
from synthtab.database.conforming.draft import Draft
from synthtab.database.conforming.mending import Mender
from synthtab.database.conforming.proposals import operands
from synthtab.database.conforming.table import Table
from synthtab.database.conforming.values import TEXT, TRUTH, Array, converted, differs

_ROUNDS, _CANDIDATES = 4, 16  # rows that try each value in a round
_ORDERS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)


class Cover:
    """It sees only drawn rows, and so cannot tell a rare value from one that nobody has."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self._table, self._rng, declared = table, rng, table.declared
        lists = {n: _allowed(declared, n) for n in declared.columns if n not in declared.generated}
        self.missing = {name: values for name, values in lists.items() if values}
        self.added = 0

    def covered(self, rows: Draft) -> Draft:
        """A value may push out another's only row, and so there are several rounds."""
        table = self._table
        names = [n for n in self.missing if n not in table.tied and n not in table.linking]
        for name in names * _ROUNDS * (len(rows) > 0 and not table.is_copied):
            if absent := self._absent(rows, name):
                rows = self._with(rows, name, absent)
        return rows

    def note(self, rows: Draft) -> None:
        """The rows of a block that is done."""
        absent = {name: self._absent(rows, name) for name in self.missing}
        self.missing = {name: values for name, values in absent.items() if values}

    def _absent(self, rows: Draft, name: str) -> list[Any]:
        cells = rows[name].drop_null().unique().to_pylist()
        present = {member for cell in cells for member in _members(rows.columns[name], cell)}
        return [value for value in self.missing[name] if value not in present]

    def _with(self, rows: Draft, name: str, absent: list[Any]) -> Draft:
        column, order = rows.columns[name], self._rng.permutation(len(rows))
        if not _is_list(column):  # one row keeps each value that there is
            cells = pd.Series(rows[name].take(order).to_numpy(zero_copy_only=False))
            order = order[(cells.duplicated() | ~cells.isin(self.missing[name])).to_numpy()]
        places = order[: _CANDIDATES * len(absent)]
        wanted = self._rng.permutation(len(absent))[np.arange(len(places)) % len(absent)]
        old = rows[name].take(places).to_pylist()
        new = [_holding(column, cell, absent[at]) for cell, at in zip(old, wanted, strict=True)]
        trial = rows.take(places).edited({name: pa.array(new, column.type)})
        good = Mender(self._table, trial, self._rng, pinned=[name], block=rows).mend()
        values = wanted[pd.Index(trial.rows).get_indexer(good.rows)]
        # The best row for a value breaks no rule, and changes least.
        was = rows.take(rows.rows.searchsorted(good.rows))
        edits = good.pick(each for each in rows.columns if good.is_edited(each))
        changed = np.sum([differs(cells, was[each]) for each, cells in edits.items()], axis=0)
        ranked = np.lexsort((changed, self._table.kept.broken(good)))
        best = ranked[~pd.Index(values[ranked]).duplicated()]
        self.added += len(best)
        chosen = {each: cells.take(best) for each, cells in edits.items()}
        return rows.edited(chosen, rows.rows.searchsorted(good.rows[best]))


def _allowed(declared: Declarations, name: str) -> list[Any]:
    """Of an array or a set, its members."""
    column = declared.columns[name]
    member = column.element or column
    if member.type == TRUTH:
        listed: list[Any] = [False, True]
    elif member.labels is not None or _is_set(column):
        listed = list(member.labels or column.main.values)
    else:
        listed = [
            v for each in _named(declared, name) for v in converted(each, member.type).to_pylist()
        ]
    listed = [value for value in dict.fromkeys(listed) if value is not None]
    cells = pa.array([_holding(column, None, value) for value in listed], column.type)
    rows = declared.probe.take(np.zeros(len(listed), int)).edited({name: cells})
    own = [each for each in declared.conditions if each.columns == (name,)]
    fails = np.any([np.zeros(len(listed), bool), *(each.fails(rows) for each in own)], axis=0)
    return [value for value, is_refused in zip(listed, fails, strict=True) if not is_refused]


def _named(declared: Declarations, name: str) -> Iterator[Array]:
    for check in (p.expression for p in declared.predicates if p.columns == (name,)):
        if not check.tree.find(*_ORDERS):
            for operand in (each for each in operands(name, check) if not each.find(exp.Column)):
                yield replace(check, tree=operand).values(declared.probe)


def _is_set(column: TableColumn) -> bool:
    return column.kind == "other" and column.type == TEXT and bool(column.main.values)


def _is_list(column: TableColumn) -> bool:
    return bool(column.element) or _is_set(column)


def _members(column: TableColumn, cell: Any) -> list[Any]:
    if column.element:
        return [item for item in np.ravel(np.array(json.loads(cell), object)) if np.isscalar(item)]
    return cell.split(",") if _is_set(column) else [cell]


def _holding(column: TableColumn, cell: Any, value: Any) -> Any:
    if column.element:
        items = json.loads(cell or "[]")
        is_flat = not any(isinstance(item, list) for item in items)
        return json.dumps([*items, value] if is_flat else [[value]], default=str)
    return f"{cell},{value}" if cell and _is_set(column) else value
