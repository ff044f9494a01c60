"""A table's levels, in words for the terminal."""

from collections.abc import Iterator

from synthtab.core.cells import Ints
from synthtab.core.wording import counted
from synthtab.identifiers.detection.evidence import codes_of
from synthtab.relational import Hierarchy
from synthtab.relational.finding.evidence import Units
from synthtab.schema.headers import named_columns
from synthtab.schema.parsed import ParsedTable

_DIRECTIONS = {
    "forwards": "a history runs forwards",
    "backwards": "a history runs backwards, newest first",
    "mixed": "a history is in no order",
}


def level_lines(table: ParsedTable, hierarchy: Hierarchy) -> Iterator[tuple[str, str, str]]:
    """Each level's name beside its first fact, and its other facts under that."""
    for depth, level in enumerate(hierarchy.levels):
        facts = {
            "constant": ", ".join(level.constants),
            "order": level.order or ("as in the table" if depth else ""),
            "unique": ", ".join(level.unique),
            "dirty rows": ", ".join(_dirty(table, hierarchy, depth)),
        }
        yield level.name, "count", _size(table, hierarchy, depth)
        yield from (("", label, words) for label, words in facts.items() if words)


def arrangement_of(hierarchy: Hierarchy) -> str:
    arrangement = hierarchy.arrangement
    together = hierarchy.levels[arrangement.together]
    parts = [f"the table is sorted by {arrangement.sorted_by}"] * bool(arrangement.sorted_by)
    if together.key:
        parts.append(f"the rows of each {together.name} are together")
    if arrangement.together:
        parts.append("subjects are interleaved")
    if any(level.order for level in hierarchy.levels):
        parts.append(_DIRECTIONS[arrangement.direction])
    return "; ".join(parts)


def outline_of(hierarchy: Hierarchy) -> str:
    return " > ".join(
        f"{level.name} (by {level.order})" if level.order else level.name
        for level in hierarchy.levels
    )


def _size(table: ParsedTable, hierarchy: Hierarchy, depth: int) -> str:
    count = len(table.nesting.firsts(depth))
    if not depth:
        return f"{count:,} series" if table.schema.series_key else counted(count, "subject")
    noun = "group" if hierarchy.levels[depth].key else "row"
    most, parent = table.nesting.counts(depth).max(), hierarchy.levels[depth - 1].name
    return f"{counted(count, noun)}, up to {most:,} for one {parent}"


def _dirty(table: ParsedTable, hierarchy: Hierarchy, depth: int) -> Iterator[str]:
    level, nesting = hierarchy.levels[depth], table.nesting
    units = Units(nesting.units(depth))
    for name in level.constants:
        if strays := units.strays(_codes(table, name)):
            yield f"{strays:,} with another {name}"
    siblings = Units(nesting.units(depth - 1)[units.firsts])
    for name in level.unique:
        if name not in level.key and (
            repeats := siblings.repeats(_codes(table, name)[units.firsts])
        ):
            yield f"{repeats:,} with a repeated {name}"


def _codes(table: ParsedTable, name: str) -> Ints:
    """In history order."""
    column = next(column for column in table.schema.columns if column.name == name)
    return codes_of(column.texts(named_columns(table.frame)[name]))[table.nesting.source]
