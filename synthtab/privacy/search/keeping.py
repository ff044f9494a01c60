"""Making a released codec fit the rules that were found, so that no row is left with no way on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec, Moment, Single
from synthtab.core.cells import Value
from synthtab.privacy import gaps
from synthtab.privacy.codec import named_by
from synthtab.privacy.search.evidence import Evidence
from synthtab.privacy.table import PrivateTable
from synthtab.privacy.units import Units
from synthtab.rules import AnyRule, Lookup
from synthtab.rules.order import Order

GAP_PART, MOST_GAPS = 0.006, 4  # the share of the budget for a part, and the columns that get any
MOST_GIVING_WAY = 0.1  # of a column's rows

Kind = TypeVar("Kind", Lookup, Order)


class Keeper:
    def __init__(self, evidence: Evidence, table: PrivateTable, found: Sequence[AnyRule]) -> None:
        self._evidence, self._table = evidence, table
        self._columns, self._rules = dict(evidence.codec.columns), [*table.rules, *found]
        self._levels = [(level, level.precedence) for level in table.levels]

    def codec(self) -> TableCodec:
        self._follow_earlier_times()
        for lookup in self._found(Lookup):
            self._put_after(*lookup.columns)
        names = self._order()
        self._yield_to_stated_rules(names)
        for order in 2 * self._found(Order):  # the second pass carries limits along a chain
            self._leave_room(*order.columns)
        for lookup in sorted(self._found(Lookup), key=lambda r: -names.index(r.key.column)):
            self._drop_unpaired(lookup)
        for key in filter(self._lookups_of, names):
            self._leave_blank(key)
        columns = {name: self._columns[name] for name in names}
        return TableCodec(columns, tuple(self._rules), self._table.hierarchy)

    def _found(self, kind: type[Kind]) -> list[Kind]:
        return [rule for rule in self._rules[len(self._table.rules) :] if isinstance(rule, kind)]

    def _yield_to_stated_rules(self, names: Sequence[str]) -> None:
        """A column that is narrowed by two rules may be left nothing, and would break both."""
        stated, columns = self._table.rules, {name: self._columns[name] for name in names}
        codec = TableCodec(columns, stated, self._table.hierarchy)
        taken = (name for name in names if codec.closed_by(name, stated))
        clashing = [rule for name in taken for rule in codec.closed_by(name, self._rules)]
        self._rules = [rule for rule in self._rules if rule in stated or rule not in clashing]

    def _order(self) -> list[str]:
        order = []
        for level, precedence in self._levels:
            own = [name for name in self._columns if name in level.own]
            order += [name for name in precedence.ordered(own) if name in own]
        return order

    def _put_after(self, later: str, earlier: str) -> bool:
        level, precedence = next(each for each in self._levels if later in each[0].own)
        return earlier in level.known or (earlier in level.own and precedence.add(later, [earlier]))

    # Orders

    def _follow_earlier_times(self) -> None:
        """A gap bounds its time, so any other rule for that must be an order that it implies."""
        timed = (r for r in self._rules if isinstance(r, Order) and r.low.is_time)
        orders = [r.columns for r in timed if not (r.guard or r.low.part)]
        orders = [order for order in orders if set(order) <= set(self._table.domains)]
        left = MOST_GAPS
        for low, high in orders:
            others = {r.columns for r in self._rules if high in r.columns} - {(low, high)}
            implied = {(earlier, high) for earlier, later in orders if later == low}
            if left and others <= implied | {order for order in orders if order[0] == high}:
                left -= self._follow(low, high)

    def _follow(self, low: str, high: str) -> bool:
        """Draw a time by its gap from an earlier one, unless it follows from others already."""
        table, codec, accountant = self._table, self._columns[high], self._evidence.accountant
        is_free = not codec.fields[0].sources and table.domains[high].values is None
        since = self._columns[low].span
        if not (is_free and codec.span and since and self._put_after(high, low)):
            return False
        steps = table.rows[high].numbers - table.rows[low].numbers
        steps = steps[Units(np.where(steps >= 0, table.owners, -1)).batch(1)]
        finder = table.finder(accountant, table.columns[high], GAP_PART)
        limits = since, table.domains[high]
        self._columns[high] = gaps.find_following_codec(finder, codec, low, steps, *limits)
        return True

    def _leave_room(self, low: str, high: str) -> None:
        """Neither may be drawn where the other cannot follow."""
        lower, upper = (self._columns[name].fields[0].span for name in (low, high))
        if lower and upper and max(lower[0], upper[0]) <= min(lower[1], upper[1]):
            spans = {low: (lower[0], min(lower[1], upper[1]))}
            spans[high] = max(lower[0], upper[0]), upper[1]
            self._columns |= {name: _within(self._columns[name], spans[name]) for name in spans}

    # Lookups

    def _drop_unpaired(self, lookup: Lookup) -> None:
        """A key with no known value gives way, and so does a rare value with no known key."""
        key, value = lookup.columns
        self._keep_only(key, lookup.named(key))
        keys, counts = self._values(key), self._evidence.counts[value]
        paired = {result for case, result in lookup.pairs if case in keys}
        (field,) = self._evidence.codec.columns[value].fields
        share = counts @ [each in paired for each in field.states.values] / counts.sum()
        is_only = self._is_closed(key) and len(self._lookups_of(key)) == 1
        if is_only and share >= 1 - MOST_GIVING_WAY:
            self._keep_only(value, paired)

    def _leave_blank(self, key: str) -> None:
        """Where no key may go with the values that were drawn, it is left blank."""
        own = self._lookups_of(key)
        keys, value = self._values(key), own[0].value.column
        paired = {result for case, result in own[0].pairs if case in keys}
        is_covered = len(own) == 1 and paired.issuperset(self._values(value))
        if is_covered or not self._is_closed(key):
            return
        (field,) = self._columns[key].fields
        self._columns[key] = Single(replace(field, labels=(*dict.fromkeys([*field.labels, None]),)))
        for lookup in own:
            pairs = tuple(pair for pair in lookup.pairs if pair[0] is not None)
            self._rules[self._rules.index(lookup)] = replace(lookup, pairs=pairs)

    def _lookups_of(self, key: str) -> list[Lookup]:
        return [lookup for lookup in self._found(Lookup) if lookup.key.column == key]

    def _values(self, name: str) -> Sequence[Value]:
        return self._columns[name].fields[0].states.values

    def _is_closed(self, name: str) -> bool:
        """Whether it can take only values that were found in the rows."""
        return self._table.domains[name].values is None and not self._columns[name].fields[0].grids

    def _keep_only(self, name: str, values: Collection[Value]) -> None:
        (field,), kept = self._columns[name].fields, {*values, *named_by(self._table.rules, name)}
        if self._is_closed(name) and not kept.isdisjoint(self._values(name)):
            labels = tuple(label for label in field.labels if label in kept)
            points = tuple(point for point in field.points if point in kept)
            self._columns[name] = Single(replace(field, labels=labels, points=points))


def _within(codec: Codec, span: tuple[float, float]) -> Codec:
    """The span of a column with no free numbers only says where its points lie."""
    if not codec.fields[0].grids:
        return codec
    if isinstance(codec, Moment):
        return replace(codec, date=replace(codec.date, span=span))
    return Single(replace(codec.field, span=span))
