"""Which tables the patterns of --include and --exclude choose."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from synthtab.core.errors import SynthtabError, nearest_name


def chosen(
    schemas: Mapping[str, str | None],
    include: Sequence[str],
    exclude: Sequence[str],
    default_schema: str | None = None,
) -> list[str]:
    """`schemas` has each table's schema by its title, with None for the default one."""

    def matches(pattern: str) -> set[str]:
        """A title wins over a glob, and that over a schema. Case is ignored if it must be."""
        if pattern in schemas:
            return {pattern}
        for fold in (str, str.lower):
            glob, titles = fold(pattern), {title: fold(title) for title in schemas}
            homes = {t: fold(schema or default_schema or "") for t, schema in schemas.items()}
            if default_schema and glob.startswith(fold(f"{default_schema}.")):
                titles |= {t: f"{homes[t]}.{titles[t]}" for t in schemas if not schemas[t]}
            found = {title for title in schemas if fnmatchcase(titles[title], glob)}
            if found := found or {title for title in schemas if glob and homes[title] == glob}:
                return found
        names = [*schemas, *filter(None, schemas.values())]
        raise SynthtabError(f"no table matches {pattern!r}. {nearest_name(pattern, names)}")

    wanted = set().union(*map(matches, include)) if include else set(schemas)
    wanted = wanted.difference(*map(matches, exclude))
    if schemas and not wanted:
        raise SynthtabError("every table is left out. Change --include or --exclude.")
    return [title for title in schemas if title in wanted]
