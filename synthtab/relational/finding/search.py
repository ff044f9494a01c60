"""Finding a table's levels, from the subject down."""

from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import Ints
from synthtab.relational.finding.evidence import Trait, Units, whole
from synthtab.relational.finding.groups import find_groups
from synthtab.relational.finding.ordering import Direction, direction_of, find_order, sorts_table
from synthtab.relational.levels import Arrangement, Hierarchy, Level

FEWEST_HISTORIES = 10  # subjects with several rows
_SHARE_OF_HISTORIES = 0.02  # of the rows; fewer are stray copies in a table of one row each


def has_histories(subjects: Ints, min_count: int) -> bool:
    """Whether enough subjects have several rows to learn from."""
    sizes = np.bincount(subjects)
    sizes = sizes[sizes > 1]
    is_common = sizes.sum() >= _SHARE_OF_HISTORIES * len(subjects)
    return bool(is_common and len(sizes) >= max(FEWEST_HISTORIES, 2 * min_count))


def find_hierarchy(traits: Sequence[Trait], key: tuple[str, ...], subjects: Ints) -> Hierarchy:
    """`key` names the columns that say whose row it is."""
    by_name = {each.name: each for each in traits}
    units = [Units(subjects)]
    left = [each for each in traits if each.name not in key]
    constants = [t for t in left if units[0].holds_constant(t.codes, whole(len(subjects)))]
    left = [each for each in left if each not in constants]
    rises = len(key) == 1 and _rises(by_name[key[0]], units[0])
    levels = [Level(key, _names(constants), rises=rises)]
    direction: Direction | None = None
    keys = [by_name[name] for name in find_groups(units[0], left)]
    left = [each for each in left if each not in keys]
    for group in (*keys, None):
        parents = units[-1]
        own = parents.split(group.codes) if group else Units(np.arange(len(subjects)))
        constants = [t for t in left if group is None or own.holds_constant(t.codes, parents)]
        left = [each for each in left if each not in constants]
        siblings = parents.at(own.firsts)
        owned = [t.at(own.firsts) for t in traits if t is group or t in constants]
        order = find_order(siblings, owned)
        if order and not direction:
            direction = direction_of(siblings.steps(order.numbers))
        unique = [
            t
            for t in owned
            if (group and t.name == group.name and t.measure) or _is_unique(t, siblings)
        ]
        levels.append(
            Level(
                (group.name,) if group else (),
                _names(constants) if group else (),
                order.name if order else None,
                _names(unique),
                bool(group and _rises(group, own)),
            )
        )
        units.append(own)
    direction = direction or "forwards"
    orders = [by_name[level.order] for level in levels if level.order]
    numeric = sorted((t for t in traits if t.is_numeric), key=lambda t: t.measure != "time")
    sorted_by = next((t.name for t in (*orders, *numeric) if sorts_table(t, direction)), None)
    together = next(depth for depth, each in enumerate(units) if each.are_runs())
    return Hierarchy(tuple(levels), Arrangement(together, direction, sorted_by))


def _names(traits: Sequence[Trait]) -> tuple[str, ...]:
    return tuple(each.name for each in traits)


def _is_unique(trait: Trait, siblings: Units) -> bool:
    return siblings.beats_chance(siblings.repeats, trait.codes, whole(len(trait.codes)))


def _rises(key: Trait, units: Units) -> bool:
    ranks = key.numbers[units.firsts]
    steps = np.diff(ranks[~np.isnan(ranks)])
    return key.measure is None and bool(steps.any()) and direction_of(steps) == "forwards"
