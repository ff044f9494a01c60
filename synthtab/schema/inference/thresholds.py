"""What the schema file says of how rare a column's values may be."""

from dataclasses import replace
from typing import Any

from synthtab.core.errors import SynthtabError
from synthtab.identifiers import PROSE
from synthtab.schema.column import Column


def with_threshold(column: Column, settings: dict[str, Any], identifier: str | None) -> Column:
    """`identifier` is the kind of identifier that the column was found to be, if any."""
    public, min_count = settings.get("public", False), settings.get("min_count")
    if settings.get("drop"):
        return column
    if identifier and (public or (min_count and identifier != PROSE)):
        raise SynthtabError(
            f"Column {column.name!r} is an identifier ({identifier}), so none of its values is "
            f"kept, and it cannot have {'public = true' if public else 'a min_count'}. If it "
            "points to nobody, also set identifier = false in the schema file."
        )
    if public and column.format.measure != "category":
        raise SynthtabError(
            f"Column {column.name!r} is of the kind {column.kind}, and only labels can be public. "
            'If its values are labels, also set kind = "category" in the schema file.'
        )
    is_enum = "categories" in settings
    return replace(column, public=public, min_count=1 if public else min_count, is_enum=is_enum)
