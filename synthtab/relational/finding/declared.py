"""What a schema file says of a level, and checking that against the table."""

from collections import Counter
from collections.abc import Collection, Sequence

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.records import stored
from synthtab.relational.finding.evidence import Trait, Units
from synthtab.relational.levels import Level

_CONTRADICTED = 0.2  # of the rows that could break a declaration, the share that may


@stored("DeclaredLevel")
class DeclaredLevel:
    """Whatever is None is found from the table."""

    key: tuple[str, ...] = ()
    constants: tuple[str, ...] | None = None
    order: str | None = None  # "" says that there is none
    unique: tuple[str, ...] | None = None

    @property
    def title(self) -> str:
        return f"the level of {Level(self.key).name!r}" if self.key else "the level of the rows"

    @property
    def columns(self) -> set[str]:
        """Those that it says are its own."""
        order = [self.order] if self.order else []
        return {*self.key, *(self.constants or ()), *order, *(self.unique or ())}


def check_shape(levels: Sequence[DeclaredLevel]) -> None:
    """The subject's level, then any groups, and last the rows."""
    for depth, level in enumerate(levels):
        if not depth and not level.key:
            raise SynthtabError("The first of the levels is the subject's, and needs its key.")
        if not depth and (level.order or level.unique):
            raise SynthtabError(
                "The first of the levels is the subject's, which has no order or unique columns. "
                "Move that line to the level whose rows it describes."
            )
        if depth and len(level.key) > 1:
            raise SynthtabError(
                f"A group's key is one column, but one is {list(level.key)}. "
                "Give each column a level of its own."
            )
        if not level.key and (level.constants or depth < len(levels) - 1):
            raise SynthtabError(
                "A level with no key is that of the rows. It comes last, and has no constants."
            )
    owners = Counter(name for level in levels for name in level.columns)
    if shared := sorted(name for name, count in owners.items() if count > 1):
        raise SynthtabError(
            f"Column {shared[0]!r} is named in two levels, but can belong to only one. "
            "Remove it from the other."
        )


def check_names(levels: Sequence[DeclaredLevel], names: Collection[str]) -> None:
    for level in levels:
        if unknown := sorted(level.columns.difference(names)):
            raise SynthtabError(
                f"In {level.title}, the schema file names a column {unknown[0]!r}, which the "
                f"table does not have. {nearest_name(unknown[0], names)}"
            )


def check_nested(key: Trait, parents: Units) -> None:
    """An identifier is invented anew for each group, so no two parents can share one."""
    if key.measure is None and not key.is_dropped and parents.crossings(key.codes) > _CONTRADICTED:
        raise SynthtabError(
            f"The schema file makes {key.name!r} the key of a group, but its values recur in "
            "different units of the level above. Remove that level, or move it higher."
        )


def check_constant(level: DeclaredLevel, trait: Trait, units: Units) -> None:
    if (strays := units.strays(trait.codes)) > _CONTRADICTED * units.recurrences:
        raise SynthtabError(
            f"The schema file says that {trait.name!r} is constant in {level.title}, but "
            f"{strays:,} rows differ from the others with their key. Remove it from the constants."
        )


def check_unique(level: DeclaredLevel, trait: Trait, siblings: Units) -> None:
    if (repeats := siblings.repeats(trait.codes)) > _CONTRADICTED * siblings.recurrences:
        raise SynthtabError(
            f"The schema file says that {trait.name!r} is unique in {level.title}, but it repeats "
            f"{repeats:,} times within the level above. Remove it from unique."
        )


def check_own(level: DeclaredLevel, owned: Collection[str]) -> None:
    if foreign := sorted(level.columns.difference(owned)):
        raise SynthtabError(
            f"The schema file says that {foreign[0]!r} is the order of {level.title}, or unique "
            "in it, but it is not one of that level's constants. Add it to them, or remove it."
        )


def check_order(level: DeclaredLevel, trait: Trait) -> None:
    if not trait.is_numeric:
        raise SynthtabError(
            f"The schema file orders {level.title} by {trait.name!r}, which is not learned as a "
            'number or a time. Name a column that is, or set order = "" for none.'
        )
