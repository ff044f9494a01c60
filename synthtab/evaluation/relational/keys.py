"""What keys promise: columns that a unit holds constant or never repeats, and groups' owners."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints
from synthtab.evaluation.fidelity.rules import grade_breaks
from synthtab.evaluation.intervals import rate
from synthtab.evaluation.relational.histories import Histories
from synthtab.evaluation.relational.results import Figures, KeyResult, Promise
from synthtab.evaluation.study import combine, value_codes
from synthtab.identifiers.detection.evidence import codes_of
from synthtab.schema.parsed import ParsedTable

# Where more real groups than this share a key, it only numbers each subject's groups.
MOST_SHARED = 0.05


def check_keys(histories: Histories, tables: Sequence[ParsedTable]) -> tuple[KeyResult, ...]:
    """Most broken first. `tables` are those that the histories came from."""
    results = [
        result
        for result in _results(histories, tables)
        if result.broken.real is not None
        and (result.promise != "owned" or result.broken.real <= MOST_SHARED)
    ]
    return tuple(sorted(results, key=lambda result: -(result.broken.synthetic or 0)))


def _results(histories: Histories, tables: Sequence[ParsedTable]) -> Iterator[KeyResult]:
    nesting, levels = histories.nesting, histories.hierarchy.levels
    for depth, level in enumerate(levels):
        units, firsts = nesting.units(depth), nesting.firsts(depth)
        for name, codes in _codes(histories, tables, level.constants):
            broken = np.bincount(units, codes != codes[firsts][units]) > 0
            able = np.bincount(units) > 1
            yield _graded(histories, level.name, name, "constant", firsts[able], broken[able])
        if not depth:
            continue
        owner, parents = levels[depth - 1].name, nesting.units(depth - 1)[firsts]
        for name, codes in _codes(histories, tables, level.unique):
            again = _recurs(parents, codes[firsts])
            broken, able = np.bincount(parents, again) > 0, np.bincount(parents) > 1
            rows = nesting.firsts(depth - 1)[able]
            yield _graded(histories, owner, name, "unique", rows, broken[able])
        for name, codes in _codes(histories, tables, level.key):
            shared = _recurs(histories.side[firsts], codes[firsts])
            yield _graded(histories, owner, name, "owned", firsts, shared)


def _codes(
    histories: Histories, tables: Sequence[ParsedTable], names: Sequence[str]
) -> Iterator[tuple[str, Ints]]:
    """For each column that the synthetic table has: equal codes for equal cells, 0 for a blank."""
    for name in names:
        if name in histories.reference.shared:
            yield name, value_codes(histories.sample.rows[name])
        elif name in tables[1].texts:
            parts = [
                codes_of(table.texts[name]) + 1 if name in table.texts else np.zeros(len(table))
                for table in tables
            ]
            yield name, np.concatenate(parts).astype(np.int64)[histories.nesting.source]


def _recurs(scopes: Ints, codes: Ints) -> Bools:
    """Whether each filled cell has an equal in its scope."""
    pairs = pd.Index(combine([scopes, codes], len(codes)))
    return np.asarray(pairs.duplicated(keep=False) & (codes > 0))


def _graded(
    histories: Histories, key: str, column: str, promise: Promise, rows: Ints, broken: Bools
) -> KeyResult:
    """`rows` has the first row of each unit that `broken` tells of."""
    sides = (histories.side[rows] == side for side in range(3))
    real, made, held = (
        rate(broken[side], histories.subjects[rows][side]) if side.any() else None for side in sides
    )
    status = grade_breaks(real, made, held) if real and made else "untested"
    shares = Figures(*(share.value if share else None for share in (real, made, held)))
    return KeyResult(key, column, promise, status, shares)
