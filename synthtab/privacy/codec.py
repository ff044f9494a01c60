"""A whole table's codec, level by level, from what is public and from private releases."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec, Single
from synthtab.core.cells import Cells, Floats, Value
from synthtab.privacy import gaps
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.fields import CodecFinder
from synthtab.privacy.rules import LevelRules
from synthtab.privacy.table import PrivateTable
from synthtab.privacy.units import Units
from synthtab.relational import Level
from synthtab.rules import AnyRule, Formula, names
from synthtab.rules.terms import previous_of
from synthtab.schema import Column, Schema
from synthtab.schema.headers import ColumnHeader
from synthtab.schema.kinds.number import Number
from synthtab.schema.storage import Storage


def most_thresholds(schema: Schema) -> int:
    """A column's values, its range and its times of day; a count's or a gap's values and range."""
    return 3 * len(schema.measures) + 2 * (len(_lower_levels(schema)) + len(_orders(schema)))


def find_codec(accountant: Accountant, table: PrivateTable, share: float) -> TableCodec:
    """It spends at most `share`. What declarations save is left for training."""
    schema, search = table.public.schema, _Search(accountant, table, share)
    codecs: dict[str, Codec] = {}

    def rank(name: str) -> tuple[bool, bool, int]:
        """Times come first, and then the columns with the fewest values."""
        first = search.codecs[name].fields[0]
        return schema.measures.get(name) != "time", bool(first.grids), first.slot.states

    for level in LevelRules.of_each(schema, table.rules):
        search.find(level)
        order = level.precedence.ordered(sorted(level.own, key=rank))
        codecs |= {name: search.codecs[name] for name in order if name in level.own}
    return TableCodec(codecs, table.rules, schema.hierarchy)


def released_of(codec: TableCodec, name: str) -> list[Value]:
    """The column's outermost numbers, and its labels but for those that a rule put there."""
    named, column = _named(codec.rules, name), codec.columns[name]
    return [*(v for v in column.fields[0].labels if v not in named), *(column.span or ())]


class _Search:
    """Every release counts one row, or one gap, of each unit."""

    def __init__(self, accountant: Accountant, table: PrivateTable, share: float) -> None:
        schema = table.public.schema
        self._table, self._one_each, self._orders = table, table.units.batch(1), _orders(schema)
        self._levels = _lower_levels(schema)
        counts = [_count_column(level) for level in self._levels]
        columns = [*(column for column in schema.columns if column.measure), *counts]
        parts = sum(map(CodecFinder.most_parts, columns)) + gaps.MOST_PARTS * len(self._orders)
        self._finders = {c.name: CodecFinder(accountant, c, share / parts) for c in columns}
        self.codecs: dict[str, Codec] = {}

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
        named = (*_named(table.rules, name), *(end for f in formulas for end in self._ends(f)))
        if name not in table.public.domains:
            return finder.count(cells, named)
        domain = replace(table.public.domains[name], named=named)
        if formulas or name not in self._orders or domain.values is not None:
            return finder.codec(cells, domain, whole=bool(formulas))
        return gaps.find_order_codec(finder, cells, domain, self._gaps(name), self._orders[name])

    def _ends(self, formula: Formula) -> list[float]:
        """What a formula of a place alone gives for the first and the last that there can be."""
        for level in self._levels:
            if names(formula.expression) == (level.place,):
                places = Cells.of_numbers([1, (self.codecs[level.count].span or (1, 1))[1]])
                return [*formula.expression.value({level.place: places}).tolist()]
        return []

    def _gaps(self, name: str) -> Floats:
        """One of each subject that has any."""
        table = self._table
        steps = table.rows[name].numbers - table.rows[previous_of(name)].numbers
        assert table.nesting is not None
        is_gap = (table.nesting.opens <= self._orders[name]) & np.isfinite(steps)
        return steps[Units(np.where(is_gap, table.owners, -1)).batch(1)]


def _lower_levels(schema: Schema) -> tuple[Level, ...]:
    return schema.hierarchy.levels[1:] if schema.hierarchy else ()


def _orders(schema: Schema) -> dict[str, int]:
    """The numbers and times that order a level, with its depth."""
    orders = {level.order: depth for depth, level in enumerate(_lower_levels(schema), 1)}
    numeric = (name for name, measure in schema.measures.items() if measure != "category")
    return {name: orders[name] for name in numeric if name in orders}


def _count_column(level: Level) -> Column:
    return Column(level.count, ColumnHeader.of(level.count), "", Number(), Storage())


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


def _named(rules: Iterable[AnyRule], name: str) -> tuple[Value, ...]:
    return tuple(value for rule in rules if name in rule.columns for value in rule.named(name))
