"""What `inspect` gives its caller: the schema file as a dict, which shows and saves itself."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, Self

from synthtab.core.errors import SynthtabError
from synthtab.core.wording import inert
from synthtab.database.file import read_database_options
from synthtab.schema import Schema, read_overrides
from synthtab.schema.dicts import document_of
from synthtab.schema.file import REPEATED, plain_sections, toml_value, write_sections

Grid = list[tuple[str, ...]]
"""Rows of cells, of which the first are headings."""


class Findings(NamedTuple):
    """What was found of one table, beyond its settings."""

    reasons: Mapping[tuple[str, str], str]  # by column and kind
    rules: Sequence[tuple[str, str]]
    standing: str = ""  # in a database, whether it is copied

    @classmethod
    def of(cls, schema: Schema, rules: Sequence[tuple[str, str]], standing: str = "") -> Self:
        reasons = {(c.name, c.kind): c.reason for c in schema.json.among(schema.columns)}
        return cls(reasons, rules, standing)


class Inspection(dict[str, Any]):
    """A dict with the structure of the schema file. Edit it, and pass it as `schema=`.

    For example, `schema["columns"]["zip"]["kind"] = "category"`. In a database, the same is under
    `schema["tables"]["customers"]`.
    """

    _found: Mapping[str, Findings] = {}
    _commented: Mapping[str, str] = {}

    @classmethod
    def of(cls, sections: Iterable[Iterable[str]], found: Mapping[str, Findings]) -> Self:
        texts = ["\n".join(lines) for lines in sections]
        made = cls(tomllib.loads("\n".join(texts)))
        made._found, made._commented = found, {_meaning(text): text for text in texts}
        return made

    def save(self, path: str | Path) -> None:
        """Write the schema file. Each section that was not edited keeps its comments."""
        texts = ("\n".join(lines) for lines in plain_sections(self._checked()))
        kept = (self._commented.get(_meaning(text), text) for text in texts)
        write_sections(([text] for text in kept if text), path)

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, self._grids())) or super().__repr__()

    def _repr_html_(self) -> str | None:
        tables = "".join(map(_as_html, self._grids()))
        # Jupyter would take what lies between two dollar signs for mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{tables}</div>' if tables else None

    def _checked(self) -> dict[str, Any]:
        (read_database_options if "tables" in self else read_overrides)(self)
        return document_of(self)

    def _grids(self) -> Iterator[Grid]:
        """None, if an edit has left it invalid. It then shows as any dict does."""
        try:
            document = self._checked()
        except SynthtabError:
            return
        for title, section in document.get("tables", {"": document}).items():
            found = self._found.get(title, Findings({}, ()))
            if (facts := list(_facts(section))) or title:
                standing = "" if "copy" in section else found.standing
                yield [(f"Table {title}", standing), *facts]
            if columns := section.get("columns"):
                rows = (_column(name, settings, found) for name, settings in columns.items())
                yield [("Column", "Kind", "Settings", "Why"), *rows]
            if rules := _rules(section.get("rules", {}), found):
                yield [("Rule", "Standing"), *rules.items()]


def _meaning(section: str) -> str:
    return repr(tomllib.loads(section))


def _facts(section: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for key, value in section.items():
        if key in REPEATED:
            yield from ((key, _settings(each)) for each in value)
        elif key not in ("columns", "rules") and value != []:
            yield key, toml_value(value)


def _rules(declared: Mapping[str, Sequence[str]], found: Findings) -> dict[str, str]:
    return dict(found.rules) | {rule: key for key, rules in declared.items() for rule in rules}


def _column(name: str, settings: Mapping[str, Any], found: Findings) -> tuple[str, ...]:
    kind = settings.get("kind", "")
    others = {key: value for key, value in settings.items() if key != "kind"}
    return name, kind, _settings(others), found.reasons.get((name, kind or "dropped"), "edited")


def _settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {toml_value(value)}" for key, value in settings.items())


def _as_text(grid: Grid) -> str:
    rows = [[inert(cell) for cell in row] for row in grid]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _as_html(grid: Grid) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        shown = (f'<{tag} style="text-align:left">{escape(inert(c))}</{tag}>' for c in cells)
        return f"<tr>{''.join(shown)}</tr>"

    body = "".join(row(cells, "td") for cells in grid[1:])
    return f"<table><thead>{row(grid[0], 'th')}</thead><tbody>{body}</tbody></table>"
