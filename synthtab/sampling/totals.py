"""Keeping the parts of a formula to the numbers that can still give the total that is wanted."""

from collections.abc import Collection, Mapping

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.core.cells import Rows
from synthtab.rules import Constraint, Formula, Range, solved


def constraints_for_totals(
    codec: TableCodec, name: str, done: Rows, wanted: Mapping[str, Constraint], count: int
) -> list[Constraint]:
    """What is open to the next column, if it is a part of one that has `wanted` bounds."""
    formulas = _leading_to(wanted, codec, done)
    if not any(name in formula.columns[1:] for formula in formulas):
        return []

    def range_of(column: str) -> Range:
        if column in done:
            return done[column].numbers, done[column].numbers
        low, high = codec.columns[column].span or (np.nan, np.nan)
        if column != name and None in codec.columns[column].fields[0].labels:
            low, high = min(low, 0), max(high, 0)  # a total may count a blank part as nothing
        constraint = Constraint(np.full(count, low), np.full(count, high)) & wanted.get(
            column, Constraint()
        )
        # A known number may lie beyond all that the model gives, and then its ends have crossed.
        return np.fmin(constraint.low, constraint.high), np.fmax(constraint.low, constraint.high)

    ranges = {column: range_of(column) for formula in formulas for column in formula.columns}
    return [solved(name, formulas, ranges)]


def _leading_to(totals: Collection[str], codec: TableCodec, done: Rows) -> list[Formula]:
    """The formulas still to come that give these columns or their parts, in the order drawn."""
    formulas: list[Formula] = []
    needed = set(totals)
    for name in reversed(codec.columns):
        if name in needed and name not in done:
            for rule in codec.rules_closed_by(name):
                if isinstance(rule, Formula) and rule.target == name and not rule.guard:
                    formulas.insert(0, rule)
                    needed.update(rule.columns)
    return formulas
