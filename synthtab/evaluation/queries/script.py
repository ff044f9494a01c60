"""A file of queries, each with the comment above it as its title."""

import re
from dataclasses import dataclass
from pathlib import Path

from synthtab.core.errors import SynthtabError

MOST_QUERIES = 200
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_STATEMENT = re.compile(
    rf"""(?P<above>(?:\s|{_COMMENT})*)"""
    rf"""(?P<sql>(?:{_COMMENT}|'[^']*'|"[^"]*"|\$\$.*?\$\$|[^;])*)(?:;[ \t]*(?:--[^\n]*)?|$)""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Query:
    title: str
    sql: str


def read_queries(source: str | Path) -> tuple[Query, ...]:
    """From a file, or from the SQL itself, which a text is taken for if it has a space."""
    is_sql = isinstance(source, str) and re.search(r"\s", source) and not source.endswith(".sql")
    try:
        text = str(source) if is_sql else Path(source).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SynthtabError(
            f"Cannot read the queries in {source}: {error.strerror}. Check the path."
        ) from error
    except UnicodeDecodeError as error:
        raise SynthtabError(f"The queries in {source} are not UTF-8. Save them so.") from error
    found = [each for each in _STATEMENT.finditer(text) if each["sql"].strip()]
    if not 0 < len(found) <= MOST_QUERIES:
        raise SynthtabError(
            f"There are {len(found)} queries{'' if is_sql else f' in {source}'}. Give from 1 to "
            f"{MOST_QUERIES}, with a semicolon after each."
        )
    return tuple(
        Query(_title(each["above"]) or f"Query {number}", each["sql"].strip())
        for number, each in enumerate(found, 1)
    )


def _title(above: str) -> str:
    """A comment that an empty line sets apart is about the file, unless there is no other."""
    last = re.split(r"\n\s*\n", above.strip())[-1]
    return " ".join(re.sub(r"^\s*(--+|/?\*+(?!/))|\*+/", "", last, flags=re.MULTILINE).split())
