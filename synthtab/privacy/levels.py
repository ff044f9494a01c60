"""The levels of a private fit. They get no noise, so they are declared or taken as public."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from synthtab.core.cells import Rows
from synthtab.relational import Hierarchy, Level, Nesting
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.relational.finding.evidence import DIRTY
from synthtab.rules import Formula, Sum
from synthtab.schema import Overrides, Schema


def are_declared(subject: str | None, overrides: Overrides) -> bool:
    """Whether the schema file gives this subject's levels, and leaves nothing to be found."""
    levels = overrides.levels
    return (
        bool(levels)
        and (levels[0].key, levels[-1].key) == ((subject,), ())
        and all(level.constants is not None for level in levels[:-1])
        and all(None not in (level.order, level.unique) for level in levels[1:])
    )


def public_hierarchy(inferred: Schema, overrides: Overrides) -> Hierarchy | None:
    """Series with no subject have none. Invented keys always rise, whatever the real ones do."""
    hierarchy = inferred.hierarchy
    if are_declared(inferred.subject, overrides):
        hierarchy = Hierarchy(tuple(_as_declared(inferred, overrides.levels)))
    if not (hierarchy and inferred.subject):
        return None
    levels = (replace(level, rises=bool(level.key), booking=None) for level in hierarchy.levels)
    return replace(hierarchy, levels=tuple(levels))


def numberings(hierarchy: Hierarchy, nesting: Nesting, rows: Rows) -> Iterator[Formula]:
    """`x = place(level)` for each column that numbers the units of a parent from 1."""
    for name, cells in rows.items():
        if depth := hierarchy.depth_of(name):
            firsts = nesting.firsts(depth)
            places = nesting.places(depth)[firsts] + 1
            is_wrong = cells.numbers[firsts] != places
            parts = is_wrong[places == 1], is_wrong[places > 1]
            if all(len(part) and part.mean() <= DIRTY for part in parts):
                yield Formula(name, Sum(((hierarchy.levels[depth].place, 1.0),)))


def _as_declared(schema: Schema, levels: Sequence[DeclaredLevel]) -> Iterator[Level]:
    measures, kept = schema.measures, {*schema.measures, *schema.identifiers}
    present = {column.name for column in schema.columns}  # a field of JSON may not be
    for depth, level in enumerate(levels):
        is_ordered = measures.get(level.order or "", "category") != "category"
        learned_key = [name for name in level.key if depth and name in measures]
        unique = [name for name in level.unique or () if name in kept and name not in level.key]
        yield Level(
            level.key,
            tuple(name for name in level.constants or () if name in present.difference(level.key)),
            level.order if is_ordered else None,
            (*learned_key, *unique),
        )
