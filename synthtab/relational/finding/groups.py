"""Finding the groups within a subject, such as its orders or visits."""

from collections.abc import Sequence

import numpy as np

from synthtab.relational.finding.evidence import DIRTY, ENOUGH, Trait, Units, whole
from synthtab.relational.finding.ordering import is_clock, tells_time
from synthtab.relational.finding.series import find_series

_FILLED = 0.8  # of the rows, the share that must have a group's key
_RECURRING = 0.01  # of the rows, the share that must be a group's second or later
_ENOUGH_ROWS, _ENOUGH_PARENTS = 50_000, 100  # a larger table is sampled by whole parents


def find_groups(parents: Units, traits: Sequence[Trait]) -> list[str]:
    """The keys, highest first. `traits` are the columns that vary within a parent."""
    stride = max(1, min(len(parents.of_row) // _ENOUGH_ROWS, len(parents) // _ENOUGH_PARENTS))
    rows = np.flatnonzero(parents.of_row % stride == 0)
    parents, traits = parents.at(rows), [each.at(rows) for each in traits]
    if keys := _holding_constants(parents, traits):
        return keys
    # A store's departments hold nothing constant, but each has one row in every week.
    series = find_series(parents, traits, longest=2)
    return [*series.key, *series.clock[:-1]] if series else []


def _holding_constants(parents: Units, traits: Sequence[Trait]) -> list[str]:
    best = max(
        filter(None, (_weigh(key, parents, traits) for key in traits)),
        key=lambda found: (found[0].is_key, len(found[2])),
        default=None,
    )
    if best is None:
        return []
    key, groups, constants = best
    # Above, each group counts once, or its own rows would pass for evidence of a higher one.
    firsts = groups.firsts
    above = _holding_constants(parents.at(firsts), [each.at(firsts) for each in constants])
    below = _holding_constants(groups, [each for each in traits if each not in (key, *constants)])
    return [*above, key.name, *below]


def _weigh(
    key: Trait, parents: Units, traits: Sequence[Trait]
) -> tuple[Trait, Units, list[Trait]] | None:
    """The key, its groups and what they hold constant; None if it makes no groups."""
    if not (key.is_key or key.measure) or np.mean(key.codes >= 0) < _FILLED:
        return None
    groups, rows = parents.split(key.codes), len(key.codes)
    if groups.recurrences < max(ENOUGH, _RECURRING * rows) or len(groups) < len(parents) + ENOUGH:
        return None
    is_run = groups.are_runs(parents.gathered)
    if key.measure and not (is_run or _marks_time(key, groups, parents, traits)):
        return None
    is_nested = parents.crossings(key.codes) <= DIRTY
    if key.is_key and not is_nested:
        return None
    others = [each for each in traits if each is not key]
    constants = [each for each in others if groups.holds_constant(each.codes, parents)]
    if key.is_key:
        return key, groups, constants
    # What the key settles alone, as a product does its price, is no sign of a group.
    chances = [parents] if is_nested else [parents, whole(rows).split(key.codes)]
    is_shown = any(
        all(groups.beats_chance(groups.strays, each.codes, within) for within in chances)
        for each in constants
    )
    are_copies = not any(each.measure or each.is_key for each in others if each not in constants)
    return (key, groups, constants) if is_shown and not are_copies else None


def _marks_time(key: Trait, groups: Units, parents: Units, traits: Sequence[Trait]) -> bool:
    """Any few evenly spaced numbers look like a counter, so one must agree with a real clock."""
    if not (key.is_numeric and is_clock(key.at(groups.firsts), parents.at(groups.firsts))):
        return False
    orders = [np.lexsort([key.codes, t.numbers, parents.of_row]) for t in traits if tells_time(t)]
    return not orders or any(map(groups.are_runs, orders))
