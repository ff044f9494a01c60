"""In which rows a SQL condition is true, false or NULL, however its engine spells it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

from sqlglot import exp

from synthtab.database.declared.amounts import Amount, Unit, added, multiplied
from synthtab.database.declared.comparing import Comparer, Operand, Truth, columns_of
from synthtab.database.declared.facts import ALWAYS, Case, InexpressibleError, both, is_blank
from synthtab.database.declared.spellings import plain
from synthtab.io.definition import TableDefinition
from synthtab.rules import Product

Options = list[tuple[Case, Operand]]
"""What an expression gives, in each of its cases."""

_SIGNS: dict[type[exp.Expr], str] = {exp.LT: "<", exp.LTE: "<=", exp.EQ: "=", exp.NEQ: "!="}
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("integer", "decimal", "float", "boolean"), "number"),
    **dict.fromkeys(("time", "interval"), "seconds"),
    **{"date": "date", "timestamp": "timestamp"},
}
_JULIAN_EPOCH = Fraction("2440587.5")


class Conditions:
    """`flags` says how the cells of each boolean column spell false and true."""

    def __init__(self, table: TableDefinition, flags: Mapping[str, tuple[str, str]]) -> None:
        self._table = table
        self._kinds = {c.name: c.type.kind for c in table.columns if not c.type.dimensions}
        self._units = {name: _UNITS.get(kind, "text") for name, kind in self._kinds.items()}
        self._comparer = Comparer(self._units, flags)

    def when(self, node: exp.Expr, truth: Truth) -> Sequence[Case]:
        if isinstance(node := plain(node), exp.Not):
            return self.when(node.this, None if truth is None else not truth)
        if isinstance(node, exp.And | exp.Or):
            return self._connected(list(node.flatten()), isinstance(node, exp.Or), truth)
        if isinstance(node, exp.Is):
            return [] if truth is None else self._is(node.this, node.expression, truth)
        if sign := _SIGNS.get(type(node)):
            return self.compared(node.this, sign, node.expression, truth)
        return self.compared(node, "!=", exp.Literal.number(0), truth)

    def compared(
        self, left: exp.Expr, sign: str, right: exp.Expr, truth: Truth, decimals: int | None = None
    ) -> Sequence[Case]:
        """In an equation, one side may be rounded to so many `decimals`."""
        sides = [plain(left), plain(right)]
        for place, side in enumerate(sides):
            if isinstance(side, exp.Round) and "<" not in sign:
                digits = side.args.get("decimals")
                sides[place], decimals = side.this, int(digits.name) if digits else 0
        cases: list[Case] = []
        for case, (one, other) in self._together(*sides):
            slack = 0 if decimals is None or self._fits(other, decimals) else 10**-decimals / 2
            cases += both([case], self._comparer.when(one, sign, other, truth, slack))
        return cases

    def column(self, node: exp.Column) -> str | None:
        """Only PostgreSQL tells names apart by case, and it spells them as the table does."""
        alike = (name for name in self._kinds if name.casefold() == node.name.casefold())
        return node.name if node.name in self._kinds else next(alike, None)

    def _unless(self, node: exp.Expr, truth: Truth) -> list[Case]:
        others = (each for each in (True, False, None) if each is not truth)
        return [case for each in others for case in self.when(node, each)]

    def _connected(self, parts: list[exp.Expr], decisive: bool, truth: Truth) -> Sequence[Case]:
        """One true part decides an OR, and one false part an AND."""
        if truth is (not decisive):
            return both(*(self.when(part, truth) for part in parts))
        some = [case for part in parts for case in self.when(part, truth)]
        return (
            some if truth is decisive else both(some, *(self._unless(p, decisive) for p in parts))
        )

    def _is(self, node: exp.Expr, wanted: exp.Expr, truth: bool) -> Sequence[Case]:
        if isinstance(wanted, exp.Boolean):
            return self.when(node, wanted.this) if truth else self._unless(node, wanted.this)
        if not isinstance(wanted, exp.Null):
            raise InexpressibleError
        cases: list[Case] = []
        for case, operand in self._options(node):
            terms = map(self._comparer.term, columns_of(operand))
            filled = [sum((is_blank(term, negated=True) for term in terms), ())]
            found = self._comparer.nulls(operand) if truth else filled * (operand is not None)
            cases += both([case], found)
        return cases

    def _together(self, *nodes: exp.Expr) -> Iterator[tuple[Case, tuple[Operand, Operand]]]:
        first, second = map(self._options, nodes)
        cases = iter(both([case for case, _ in first], [case for case, _ in second]))
        return ((next(cases), (one, other)) for _, one in first for _, other in second)

    def _options(self, node: exp.Expr) -> Options:
        if isinstance(node := plain(node), exp.Predicate | exp.Connector | exp.Not):
            values = (True, Amount(Fraction(1))), (False, Amount()), (None, None)
            return [(case, value) for truth, value in values for case in self.when(node, truth)]
        if isinstance(node, exp.Case):
            return self._chosen(node)
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.DateDiff):
            pairs = self._together(node.this, node.expression)
            return [(case, self._computed(node, *operands)) for case, operands in pairs]
        if isinstance(node, exp.Cast):
            return [(case, self._cast(each, node.to)) for case, each in self._options(node.this)]
        if isinstance(node, exp.Anonymous) and node.name.lower() == "julianday":
            (moment,) = node.expressions
            return [(case, _julian_day(each)) for case, each in self._options(moment)]
        return [((), self._leaf(node))]

    def _chosen(self, node: exp.Case) -> Options:
        options: Options = []
        unmet = ALWAYS
        last = exp.If(this=exp.true(), true=node.args.get("default") or exp.null())
        for branch in (*node.args["ifs"], last):
            met = both(unmet, self.when(branch.this, True))
            for case, operand in self._options(branch.args["true"]):
                options += ((each, operand) for each in both(met, [case]))
            unmet = both(unmet, self._unless(branch.this, True))
        return options

    def _leaf(self, node: exp.Expr) -> Operand:
        if isinstance(node, exp.Column) and (name := self.column(node)):
            return Amount(weights={name: Fraction(1)}, unit=self._units[name])
        if isinstance(node, exp.Column) and self._table.engine == "sqlite":
            return str(node.name)  # in double quotes
        if isinstance(node, exp.Literal):
            return str(node.name) if node.is_string else Amount.read(node.name, "number")
        if isinstance(node, exp.Boolean):
            return Amount(Fraction(node.this))
        if isinstance(node, exp.Null):
            return None
        raise InexpressibleError

    def _computed(self, node: exp.Expr, left: Operand, right: Operand) -> Operand:
        if left is None or right is None:
            return None
        if isinstance(left, str) or isinstance(right, str):
            raise InexpressibleError
        if isinstance(node, exp.Mul | exp.Div):
            if isinstance(node, exp.Div) and self._divides_whole(node):
                raise InexpressibleError
            return multiplied(left, right, -1 if isinstance(node, exp.Div) else 1)
        if isinstance(left, Product) or isinstance(right, Product):
            raise InexpressibleError
        if isinstance(node, exp.DateDiff) and {left.unit, right.unit} != {"date"}:
            raise InexpressibleError
        return added(left, right, 1 if isinstance(node, exp.Add) else -1)

    def _divides_whole(self, node: exp.Div) -> bool:
        """PostgreSQL and SQLite drop the remainder of one integer by another."""
        kinds = (self._kinds.get(self.column(each) or "") for each in node.find_all(exp.Column))
        is_whole = all(each.is_int for each in node.find_all(exp.Literal)) and not node.find(
            exp.Cast
        )
        return bool(node.args.get("typed")) and is_whole and set(kinds) <= {"integer"}

    def _cast(self, operand: Operand, to: exp.DataType) -> Operand:
        """Only one that changes no value."""
        unit = _unit_of(to)
        if isinstance(operand, str) and to.is_type("boolean"):
            return Amount(Fraction(operand.lower() in ("t", "true", "1")))
        if isinstance(operand, str):
            return operand if unit == "text" else Amount.read(operand, unit)
        if to.is_type(*exp.DataType.INTEGER_TYPES) and not self._fits(operand, 0):
            raise InexpressibleError
        if not isinstance(operand, Amount) or operand.unit == unit:
            return operand
        if unit == "date" and self._are(operand, "date", "text"):
            return replace(operand, unit=unit)
        if unit == "timestamp" and operand.unit in ("date", "text"):
            return replace(operand, unit=unit)
        raise InexpressibleError

    def _are(self, amount: Amount, *units: Unit) -> bool:
        return all(self._units[name] in units for name in amount.weights)

    def _fits(self, operand: Operand, decimals: int) -> bool:
        """Whether it is sure to need no rounding."""
        if isinstance(operand, Product):
            is_plain = not operand.rates and all(power > 0 for _, power in operand.terms)
            digits = reduce(float.__add__, map(self._decimals, columns_of(operand)), 0.0)
            return is_plain and float(operand.constant).is_integer() and digits <= decimals
        if not isinstance(operand, Amount):
            return True
        is_whole = all(each.denominator == 1 for each in operand.weights.values())
        is_whole &= (operand.constant * Fraction(10) ** decimals).denominator == 1
        return is_whole and all(self._decimals(name) <= decimals for name in operand.weights)

    def _decimals(self, name: str) -> float:
        found = decimals_of(self._table, name)
        return float("inf") if found is None else float(found)


def decimals_of(table: TableDefinition, name: str) -> int | None:
    """To how many the engine rounds a number that it stores in the column."""
    stored = table.column(name).type
    if stored.kind in ("integer", "boolean"):
        return 0
    return stored.scale if stored.kind == "decimal" else None


def _unit_of(to: exp.DataType) -> Unit:
    if to.is_type("boolean", *exp.DataType.NUMERIC_TYPES):
        return "number"
    if to.is_type("interval", "time"):
        return "seconds"
    if to.is_type("date"):
        return "date"
    return "timestamp" if to.is_type(*exp.DataType.TEMPORAL_TYPES) else "text"


def _julian_day(moment: Operand) -> Operand:
    if isinstance(moment, str):
        moment = Amount.read(moment, "timestamp")
    if not isinstance(moment, Amount) or moment.unit in ("number", "seconds"):
        raise InexpressibleError
    return moment.in_days() + Amount(_JULIAN_EPOCH)
