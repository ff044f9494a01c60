"""A whole table's codec, level by level, from what is public and from private releases."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec, Single
from synthtab.core.cells import Cells, Floats, Ints, Value
from synthtab.privacy import gaps
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.rules import LevelRules
from synthtab.privacy.table import PrivateRows, lower_levels
from synthtab.privacy.units import Units, by_chance
from synthtab.rules import AnyRule, Formula, names
from synthtab.rules.terms import previous_of
from synthtab.schema import Schema

FIRSTS = 0.75


def most_thresholds(schema: Schema) -> int:
    """A column's values, its range and its times of day; a count's or a gap's values and range."""
    levels = lower_levels(schema.hierarchy)
    return 3 * len(schema.measures) + 2 * sum(1 + bool(level.order) for level in levels)


def most_parts(table: PrivateRows) -> float:
    columns = table.columns.values()
    return sum(map(table.finder.most_parts, columns)) + gaps.MOST_PARTS * len(_orders(table))


def find_codec(
    accountant: Accountant, table: PrivateRows, share: float, known: Mapping[str, Codec] = {}
) -> TableCodec:
    """It spends at most `share`. What declarations save is left for training.

    `known` has the codecs of the counts that are drawn elsewhere.
    """
    search = _Search(accountant, table, share, known)
    codecs: dict[str, Codec] = {}

    def rank(name: str) -> tuple[bool, bool, int]:
        """Times come first, and then the columns with the fewest values."""
        first = search.codecs[name].fields[0]
        return table.columns[name].measure != "time", bool(first.grids), first.slot.states

    for level in table.levels:
        search.find(level)
        order = level.precedence.ordered(sorted(level.own, key=rank))
        codecs |= {name: search.codecs[name] for name in order if name in level.own}
    return TableCodec(codecs, table.rules, table.hierarchy)


def released_of(codec: TableCodec, name: str) -> list[Value]:
    """The column's outermost numbers, and its labels but for those that a rule put there."""
    named, column = named_by(codec.rules, name), codec.columns[name]
    return [*(v for v in column.fields[0].labels if v not in named), *(column.span or ())]


class _Search:
    """Every release counts one row, or one gap, of each unit."""

    def __init__(
        self, accountant: Accountant, table: PrivateRows, share: float, known: Mapping[str, Codec]
    ) -> None:
        self._table, self._one_each, self._orders = table, table.units.batch(1), _orders(table)
        part, columns = share / most_parts(table), table.columns
        self._finders = {name: table.finder(accountant, columns[name], part) for name in columns}
        self.codecs = dict(known)

    def find(self, level: LevelRules) -> None:
        formulas = {(formula.target, formula.guard): formula for formula in level.defining}
        for name in level.own:
            own = [formula for formula in formulas.values() if formula.target == name]
            self.codecs[name] = self._codec(name, own)
        for (name, _), formula in formulas.items():
            self.codecs[name] = _following(formula, self.codecs)

    def _codec(self, name: str, formulas: list[Formula]) -> Codec:
        table, finder = self._table, self._finders[name]
        cells = table.rows[name][self._one_each]
        named = (*named_by(table.rules, name), *(end for f in formulas for end in self._ends(f)))
        if name not in table.domains:
            return finder.count(cells, named)
        domain = replace(table.domains[name], named=named)
        if formulas or name not in self._orders or domain.values is not None:
            return finder.codec(cells, domain, whole=bool(formulas))
        if table.pace:
            cells = table.rows[name][self._ends_of_histories()]
        steps = self._gaps(name), self._orders[name], table.pace
        return gaps.find_order_codec(finder, cells, domain, *steps)

    def _ends(self, formula: Formula) -> list[float]:
        """What a formula of a place alone gives for the first and the last that there can be."""
        for level in lower_levels(self._table.hierarchy):
            if names(formula.expression) == (level.place,) and level.count in self.codecs:
                places = Cells.of_numbers([1, (self.codecs[level.count].span or (1, 1))[1]])
                return [*formula.expression.value({level.place: places}).tolist()]
        return []

    def _ends_of_histories(self) -> Ints:
        """Mostly each subject's first row, which alone has no pace to go by, or else its last."""
        nesting = self._table.nesting
        assert nesting is not None
        firsts = nesting.firsts(0)
        lasts = np.append(firsts[1:], len(nesting)) - 1
        return np.where(by_chance(len(firsts), FIRSTS), firsts, lasts[: len(firsts)])

    def _gaps(self, name: str) -> Floats:
        """One of each subject that has any."""
        table = self._table
        steps = table.rows[name].numbers - table.rows[previous_of(name)].numbers
        assert table.nesting is not None
        is_gap = (table.nesting.opens <= self._orders[name]) & np.isfinite(steps)
        return steps[Units(np.where(is_gap, table.owners, -1)).batch(1)]


def _orders(table: PrivateRows) -> dict[str, int]:
    """The numbers and times that order a level, with its depth."""
    orders = {level.order: depth for depth, level in enumerate(lower_levels(table.hierarchy), 1)}
    numeric = (name for name, column in table.columns.items() if column.measure != "category")
    return {name: orders[name] for name in numeric if name in orders}


def _following(formula: Formula, codecs: Mapping[str, Codec]) -> Codec:
    """The formula gives the number. The column's own numbers serve where it says nothing.

    That is also where a part is a previous cell or a place, which a row may not have.
    """
    field, parts = codecs[formula.target].fields[0], names(formula.expression)
    if not field.span:
        return Single(field)
    if formula.guard or any(part not in codecs or codecs[part].fields[0].labels for part in parts):
        return Single(replace(field, points=(formula.expression, *field.points)))
    return Single(replace(field, points=(formula.expression,), grids=()))


def named_by(rules: Iterable[AnyRule], name: str) -> tuple[Value, ...]:
    return tuple(value for rule in rules if name in rule.columns for value in rule.named(name))
