"""In which rows a comparison of two operands is true, false or NULL."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from synthtab.core.cells import Value
from synthtab.database.declared.amounts import Amount, Unit
from synthtab.database.declared.facts import ALWAYS, Breaks, Case, InexpressibleError, is_blank
from synthtab.rules import Formula, Product, names
from synthtab.rules.guard import Guard, Threshold
from synthtab.rules.inequality import Inequality
from synthtab.rules.lookup import Among
from synthtab.rules.terms import Term

Operand = Amount | Product | str | None
"""A text is a literal whose type is still open, and None is NULL."""

Truth = bool | None

_TESTS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, "!=": operator.ne}
_TIMES = "date", "timestamp"


@dataclass(frozen=True)
class Comparer:
    units: Mapping[str, Unit]
    flags: Mapping[str, tuple[str, str]]  # how each boolean column spells false and true

    def term(self, column: str) -> Term:
        return Term(column, self.units[column] in _TIMES)

    def nulls(self, *operands: Operand) -> Sequence[Case]:
        """The rows in which any of them is NULL."""
        columns = (name for operand in operands for name in columns_of(operand))
        return ALWAYS if None in operands else [is_blank(self.term(name)) for name in columns]

    def when(
        self, left: Operand, sign: str, right: Operand, truth: Truth, slack: float = 0
    ) -> Sequence[Case]:
        """`sign` is one of `<`, `<=`, `=` and `!=`. An equation may be off by `slack`."""
        if truth is None:
            return self.nulls(left, right)
        if left is None or right is None:
            return []
        if not truth:
            left, right = (right, left) if "<" in sign else (left, right)
            sign = {"<": "<=", "<=": "<", "=": "!=", "!=": "="}[sign]
        if isinstance(left, str) and isinstance(right, str):
            return ALWAYS if _TESTS[sign](left, right) else []
        if "<" not in sign and (case := self._equation(left, right, sign == "=", slack)):
            return [case]
        if isinstance(left, Product) or isinstance(right, Product):
            raise InexpressibleError
        unit = next(side.unit for side in (left, right) if isinstance(side, Amount))
        low, high = (Amount.read(s, unit) if isinstance(s, str) else s for s in (left, right))
        return self._against_zero(low - high, sign)

    def _equation(self, left: Operand, right: Operand, is_met: bool, slack: float) -> Case | None:
        """Of a column with a label, or with a formula over other columns."""
        for one, other in (left, right), (right, left):
            if not (isinstance(one, Amount) and (name := one.column)) or name in columns_of(other):
                continue
            if isinstance(other, str) and one.unit == "text":
                return (self._among(name, [other], is_met),)
            if isinstance(other, Amount | Product) and columns_of(other):
                expression = other.as_sum() if isinstance(other, Amount) else other
                formula = Formula(name, expression, slack)
                is_kept = not is_met and one.unit != "text" and name not in self.flags
                return (Breaks(formula if is_kept else None, formula.columns),)
        return None

    def _against_zero(self, excess: Amount, sign: str) -> Sequence[Case]:
        """The rows in which `excess sign 0` is true."""
        if not excess.weights:
            return ALWAYS if _TESTS[sign](excess.constant, 0) else []
        timed = [name for name in excess.weights if self.units[name] != "number"]
        name = next(iter([*timed, *excess.weights]))
        weight = excess.weights[name]
        if len(excess.weights) == 1:
            return [(self._test(name, sign, float(-excess.constant / weight), weight < 0),)]
        if "<" in sign:
            opposite = excess * (-1 / abs(weight) if timed else -1)
            return [(Breaks.of(Inequality(opposite.as_sum(), sign == "<=", bool(timed))),)]
        if sign == "=":
            return [(Breaks(None, tuple(excess.weights)),)]
        rest = excess * (-1 / weight) + Amount(weights={name: weight / weight})
        return [(Breaks.of(Formula(name, rest.as_sum())),)]

    def _test(self, column: str, sign: str, constant: float, is_floor: bool) -> Guard:
        if labels := self.flags.get(column):
            side = -1 if is_floor else 1
            passing = [labels[n] for n in (0, 1) if _TESTS[sign](side * (n - constant), 0)]
            return self._among(column, passing, True)
        if "<" not in sign:
            return self._among(column, [constant], sign == "=")
        term = Term(column, self.units[column] in (*_TIMES, "text"))
        return Guard(term, Threshold(constant, is_floor, strict=sign == "<"))

    def _among(self, column: str, values: Sequence[Value], is_among: bool) -> Guard:
        """NULL is neither among any values, nor outside them."""
        among = Among(tuple(values)) if is_among else Among((*values, None), negated=True)
        return Guard(self.term(column), among)


def columns_of(operand: Operand) -> tuple[str, ...]:
    if isinstance(operand, Product):
        return names(operand)
    return tuple(operand.weights) if isinstance(operand, Amount) else ()
