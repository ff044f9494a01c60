"""The rules of a hierarchy. Each narrows a column of one level, given what that level is told."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from synthtab.core.cells import Ints, Measure, Rows
from synthtab.core.errors import SynthtabError
from synthtab.relational.context import context_measures, known_at, owned_by, previous_at, witnesses
from synthtab.relational.levels import Hierarchy
from synthtab.relational.nesting import Nesting
from synthtab.relational.pruning import pruned
from synthtab.rules import AnyRule, find_rules
from synthtab.rules.guard import Guard
from synthtab.rules.lookup import Among
from synthtab.rules.order import Order
from synthtab.rules.search.declared import Witness, declared_rules, switched_on
from synthtab.rules.search.rulebook import distinct, facing
from synthtab.rules.terms import Term, previous_of


def find_history_rules(
    hierarchy: Hierarchy,
    nesting: Nesting,
    histories: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    *,
    min_count: int = 5,
    quasi: Collection[str] = (),
    declared: Sequence[str] = (),
    off: Sequence[str] = (),
) -> tuple[AnyRule, ...]:
    """`measures` has the table's own columns, and `subjects` is in history order."""
    told, quasi = context_measures(hierarchy, measures), {*quasi, *map(previous_of, quasi)}
    witness = Witness(histories, subjects, min_count, quasi)
    rules = list(_facing(hierarchy, measures, declared_rules(declared, told, off, witness)))
    for depth in range(len(hierarchy.levels)):
        known = known_at(hierarchy, depth, measures)
        firsts = witnesses(hierarchy, nesting, depth, min_count)
        units = {n: histories[n][firsts] for n in (*known, *owned_by(hierarchy, depth, measures))}
        if not units:
            continue
        found = find_rules(
            units, told, subjects[firsts], min_count=min_count, quasi=quasi, known=known
        )
        orders = list(order_rules(hierarchy, depth, measures))
        rules += worth_keeping(found, orders, units, told, measures, known, off)
    return distinct(rules)


def worth_keeping(
    found: Sequence[AnyRule],
    orders: Sequence[Order],
    units: Rows,
    measures: Mapping[str, Measure],
    own: Collection[str],
    known: Collection[str],
    off: Sequence[str],
) -> list[AnyRule]:
    """A level's `orders`, and those of its found rules that are on and say something new."""
    orders = [_at_its_strictest(order, found) for order in orders]
    wanted = switched_on(distinct([*orders, *found]), off, measures)
    return pruned(wanted, units, own, known, fixed=[o for o in orders if not o.guard])


def stated_rules(
    hierarchy: Hierarchy,
    measures: Mapping[str, Measure],
    declared: Sequence[str] = (),
    off: Sequence[str] = (),
) -> tuple[AnyRule, ...]:
    """The rules that need no look at any row: those declared, and that histories run forwards."""
    told = context_measures(hierarchy, measures)
    depths = range(len(hierarchy.levels))
    orders = (rule for depth in depths for rule in order_rules(hierarchy, depth, measures))
    stated = _facing(hierarchy, measures, declared_rules(declared, told, off))
    return distinct([*stated, *switched_on(orders, off, told)])


def rules_at(
    hierarchy: Hierarchy, depth: int, columns: Collection[str], rules: Sequence[AnyRule]
) -> tuple[AnyRule, ...]:
    """Those that are kept when a unit at this depth is drawn. `columns` are the table's own."""
    own, known = owned_by(hierarchy, depth, columns), known_at(hierarchy, depth, columns)
    return narrowing(rules, own, known)


def narrowing(
    rules: Sequence[AnyRule], own: Collection[str], known: Collection[str]
) -> tuple[AnyRule, ...]:
    """Those that are kept when the `own` columns are drawn after the `known` ones."""
    seen = {*own, *known}
    return tuple(r for r in rules if seen.issuperset(r.columns) and set(own) & set(r.columns))


def _facing(
    hierarchy: Hierarchy, measures: Mapping[str, Measure], rules: Sequence[AnyRule]
) -> Iterator[AnyRule]:
    depths = range(len(hierarchy.levels))
    for rule in rules:
        depth = next((d for d in depths if rules_at(hierarchy, d, measures, [rule])), None)
        if depth is None:
            raise SynthtabError(
                f"The declared rule {str(rule)!r} cannot be kept. A rule with previous() or "
                "place() must name a column of the same level, and none of a lower level."
            )
        yield facing(rule, known_at(hierarchy, depth, measures))


def order_rules(
    hierarchy: Hierarchy, depth: int, measures: Mapping[str, Measure]
) -> Iterator[Order]:
    """Within a group, the first unit is exempt: the one before it belongs to another group."""
    level = hierarchy.levels[depth]
    guard = Guard(Term(level.place), Among((1.0,), negated=True)) if depth > 1 else None
    for last, name in previous_at(hierarchy, depth, measures).items():
        if name == level.order and measures[name] != "category":
            is_time = measures[name] == "time"
            yield Order(Term(last, is_time), Term(name, is_time), name in level.unique, guard)


def _at_its_strictest(order: Order, found: Sequence[AnyRule]) -> Order:
    strict = replace(order, strict=True)
    return strict if strict in found else order
