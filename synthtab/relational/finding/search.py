"""Finding a table's levels, from the subject down."""

from collections.abc import Iterable, Sequence

import numpy as np

from synthtab.core.cells import Ints
from synthtab.relational.finding import declared
from synthtab.relational.finding.bookings import find_booking
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.relational.finding.evidence import Trait, Units, whole
from synthtab.relational.finding.groups import find_groups
from synthtab.relational.finding.ordering import Direction, direction_of, find_order, sorts_table
from synthtab.relational.levels import Arrangement, Hierarchy, Level

_SHARE_OF_HISTORIES = 0.02  # of the rows; fewer are stray copies in a table of one row each


def fewest_histories(min_count: int) -> int:
    return max(10, 2 * min_count)


def has_histories(subjects: Ints, min_count: int) -> bool:
    """Whether enough subjects have several rows to learn from."""
    sizes = np.bincount(subjects)
    sizes = sizes[sizes > 1]
    is_common = sizes.sum() >= _SHARE_OF_HISTORIES * len(subjects)
    return bool(is_common and len(sizes) >= fewest_histories(min_count))


def find_hierarchy(
    traits: Sequence[Trait], subjects: Ints, levels: Sequence[DeclaredLevel]
) -> Hierarchy:
    """`levels` has at least the subject's key. Unless it ends with the rows, more are sought."""
    search = _Descent(traits, subjects, levels)
    for level in levels[1:]:
        search.descend(level)
    if levels[-1].key:
        search.go_on()
    return Hierarchy(tuple(search.levels), search.arrangement())


class _Descent:
    """Each level in turn takes its columns from those that are left."""

    def __init__(
        self, traits: Sequence[Trait], subjects: Ints, levels: Sequence[DeclaredLevel]
    ) -> None:
        self._traits, self._rows = {each.name: each for each in traits}, len(subjects)
        self._reserved = {name for level in levels for name in level.columns}
        self._direction: Direction | None = None
        self._left, self._units = list(traits), [Units(subjects)]
        key = levels[0].key
        constants = _names(self._take(levels[0], self._units[0], whole(self._rows)), but=key)
        self.levels = [Level(key, constants, rises=self._rises(key, self._units[0]))]

    def descend(self, level: DeclaredLevel) -> None:
        parents = self._units[-1]
        if level.key:
            key = self._traits[level.key[0]]
            declared.check_nested(key, parents)
            units = parents.split(key.codes)
        else:
            units = Units(np.arange(self._rows))
        owned = {each.name: each.at(units.firsts) for each in self._take(level, units, parents)}
        declared.check_own(level, owned)
        siblings = parents.at(units.firsts)
        order = _order(level, owned, siblings)
        if order and not self._direction:
            self._direction = direction_of(siblings.steps(order.numbers))
        booking, backwards = None, self._direction == "backwards"
        if order and order.is_numeric and not level.key:
            booking = find_booking(siblings, order, list(owned.values()), backwards=backwards)
        self._units.append(units)
        self.levels.append(
            Level(
                level.key,
                _names(owned.values(), but=level.key) if level.key else (),
                order.name if order else None,
                _names(each for each in owned.values() if _is_unique(level, each, siblings)),
                self._rises(level.key, units),
                booking,
            )
        )

    def go_on(self) -> None:
        """Through whatever groups are found, and down to the rows."""
        keys = find_groups(self._units[-1], self._left)
        self._reserved.update(keys)
        for key in (*((name,) for name in keys), ()):
            self.descend(DeclaredLevel(key))

    def arrangement(self) -> Arrangement:
        direction = self._direction or "forwards"
        orders = [self._traits[level.order] for level in self.levels if level.order]
        numeric = [each for each in self._traits.values() if each.is_numeric]
        numeric.sort(key=lambda each: each.measure != "time")
        sorting = (each.name for each in (*orders, *numeric) if sorts_table(each, direction))
        together = next(depth for depth, units in enumerate(self._units) if units.are_runs())
        return Arrangement(together, direction, next(sorting, None))

    def _take(self, level: DeclaredLevel, units: Units, parents: Units) -> list[Trait]:
        """The level's key and constants. The rows take all that is left."""

        def belongs(trait: Trait) -> bool:
            if trait.name in level.key or not level.key:
                return True
            if level.constants is None:
                is_free = trait.name in level.columns or trait.name not in self._reserved
                return is_free and units.holds_constant(trait.codes, parents)
            if trait.name in level.constants:
                declared.check_constant(level, trait, units)
            return trait.name in level.constants

        taken = list(filter(belongs, self._left))
        self._left = [each for each in self._left if each not in taken]
        return taken

    def _rises(self, key: tuple[str, ...], units: Units) -> bool:
        if len(key) != 1 or self._traits[key[0]].measure:
            return False
        ranks = self._traits[key[0]].numbers[units.firsts]
        steps = np.diff(ranks[~np.isnan(ranks)])
        return bool(steps.any()) and direction_of(steps) == "forwards"


def _order(level: DeclaredLevel, owned: dict[str, Trait], siblings: Units) -> Trait | None:
    if level.order == "":
        return None
    if level.order is None or owned[level.order].is_dropped:
        return find_order(siblings, list(owned.values()))
    declared.check_order(level, owned[level.order])
    return owned[level.order]


def _is_unique(level: DeclaredLevel, trait: Trait, siblings: Units) -> bool:
    """An invented key needs no rule to be unique, and a dropped column none at all."""
    if trait.name in level.key or trait.is_dropped:
        return trait.measure is not None
    if level.unique is None:
        return siblings.beats_chance(siblings.repeats, trait.codes, whole(len(trait.codes)))
    if trait.name in level.unique:
        declared.check_unique(level, trait, siblings)
    return trait.name in level.unique


def _names(traits: Iterable[Trait], but: tuple[str, ...] = ()) -> tuple[str, ...]:
    return tuple(each.name for each in traits if each.name not in but)
