"""Writing the schema file, for a person to edit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from pathlib import Path
from textwrap import wrap
from typing import Any

from synthtab import identifiers
from synthtab.core.files import written_whole
from synthtab.schema import kinds
from synthtab.schema.column import Column
from synthtab.schema.documents.columns import JsonColumn
from synthtab.schema.overrides import Overrides
from synthtab.schema.table import Schema

_CONTROL = "[\x00-\x1f\x7f-\x9f\u2028\u2029]"
_LEVELS = (
    "How the rows nest: the subject, then any groups within it, and last the rows, which have no "
    'key. Each level may have columns that it holds constant, one that orders it ("" for none), '
    "and some that never repeat within the level above."
)
REPEATED = "levels", "links"  # lists of sections
_MEANINGS = {
    "day_first": "true reads 03/04 as 3 April, false as March 4",
    "format": "%Y or %y year, %m month, %d day, %H hour, %M minute, %S second, %f fraction",
    "decimal": 'the decimal mark: "." or ","',
}


def schema_sections(
    schema: Schema, rules: Sequence[tuple[str, str]], declared: Overrides
) -> list[Iterable[str]]:
    """`rules` are the ones that were found, each as its text and a comment.

    What was `declared` is written again as it was, so the new file can take the old one's place.
    """
    listed = schema.json.among(schema.columns)
    columns = (column_section(c, schema.json.settings_of(c.name, declared.columns)) for c in listed)
    ruling = rules_section(schema.rules, schema.rules_off, rules)
    return [_preamble(schema, declared), *_levels(schema), *columns, ruling]


def write_sections(sections: Iterable[Iterable[str]], path: str | Path) -> None:
    text = "\n\n".join("\n".join(lines) for lines in sections) + "\n"
    with written_whole(Path(path)) as draft:
        draft.write_text(text, encoding="utf-8")


def plain_sections(
    document: dict[str, Any], path: Sequence[str] = (), brackets: str = "[{}]"
) -> Iterator[list[str]]:
    """Of a valid schema, with no comments. Users' names are at every other step of a `path`."""
    nested = {key: v for key, v in document.items() if isinstance(v, dict) or key in REPEATED}
    lines = [f"{key} = {toml_value(value)}" for key, value in document.items() if key not in nested]
    title = ".".join(toml_value(step) if depth % 2 else step for depth, step in enumerate(path))
    if lines or not (path and nested):
        yield [brackets.format(title)] * bool(path) + lines
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from plain_sections(value, [*path, key])
        for each in value if isinstance(value, list) else ():
            yield from plain_sections(each, [*path, key], "[[{}]]")


def introduction(decided: str) -> Iterator[str]:
    yield from comment(
        f"What synthtab decided about each {decided}. Edit this file and pass it back with "
        "--schema. Whatever you delete is decided afresh."
    )
    yield "#"
    invented = (kind for kind in identifiers.KINDS if kind != identifiers.PROSE)
    yield from comment(f"Kinds that are learned: {', '.join(kinds.KINDS)}, and json by its fields.")
    yield from comment(f"Kinds that are replaced by invented values: {', '.join(invented)}.")
    yield from comment('Text becomes filler. In one table, kind = "prose" learns to write it.')
    yield from comment("To leave a column out, add drop = true to its section.")
    yield from comment(
        "If its labels are a catalogue or a map, and no secret, add public = true, and all may "
        "appear. With min_count = 20, say, a value is kept only if so many subjects hold it."
    )


def _preamble(schema: Schema, declared: Overrides) -> Iterator[str]:
    yield from introduction("column")
    yield ""
    yield from comment(
        'The column that says whose row it is. With "", each row is its own subject.'
    )
    # Where people may recur, only the user can say that they do not: a private fit relies on it.
    may_recur = bool(schema.person_keys) or any(c.identifies_people for c in schema.columns)
    is_unsaid = (schema.subject, declared.subject) == (None, None)
    is_open = is_unsaid and (may_recur or bool(schema.series_key))
    yield f"{'# ' * is_open}subject = {toml_value(schema.subject or '')}"
    if schema.hierarchy or declared.independent_rows:
        yield from comment("With true, each row is drawn alone, and no history is kept.")
        yield f"independent_rows = {toml_value(declared.independent_rows)}"


def _levels(schema: Schema) -> Iterator[list[str]]:
    for depth, level in enumerate(schema.hierarchy.levels if schema.hierarchy else ()):
        settings: dict[str, Any] = {"key": list(level.key)}
        if level.key:
            settings["constants"] = list(level.constants)
        if depth:
            settings |= {"order": level.order or "", "unique": list(level.unique)}
        lines = (f"{key} = {toml_value(value)}" for key, value in settings.items())
        yield [*(() if depth else comment(_LEVELS)), "[[levels]]", *lines]


def column_section(
    column: Column | JsonColumn, declared: dict[str, Any], prefix: str = ""
) -> Iterator[str]:
    yield f"[{prefix}columns.{toml_value(column.name)}]"
    yield from comment(f"Why: {column.reason}.")
    found: dict[str, Any] = {"kind": column.kind}
    if isinstance(column, Column):
        found = {"drop": True} if column.dropped else found | column.format.settings
    remarks = _MEANINGS | ({"kind": column.describe()} if "kind" in found else {})
    # Declared cells give a private fit its kind and spelling, which the table's must not overrule.
    has_cells = bool(declared.keys() & {"categories", "examples"})
    for key, value in (found | declared).items():
        line = f"{'# ' * (has_cells and key not in declared)}{key} = {toml_value(value)}"
        yield f"{line}  # {_escape(remarks[key])}" if key in remarks else line


def rules_section(
    keep: Sequence[str], off: Sequence[str], found: Sequence[tuple[str, str]], prefix: str = ""
) -> Iterator[str]:
    yield f"[{prefix}rules]"
    yield from comment("Add a rule to keep to enforce it, or to off to stop it being used.")
    for key, rules in (("keep", keep), ("off", off)):
        lines = "".join(f"\n    {toml_value(rule)}," for rule in rules)
        yield f"{key} = [{lines}\n]" if rules else f"{key} = []"
    if found:
        yield "# Found in the table, and used unless you turn them off:"
    for rule, remark in found:
        yield f"#   {toml_value(rule)},  # {_escape(remark)}"


def comment(text: str) -> list[str]:
    return wrap(_escape(text), 100, initial_indent="# ", subsequent_indent="# ")


def toml_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, date | time):
        return value.isoformat()
    if not isinstance(value, str):  # a number, true or false
        return str(value).lower()
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{_escape(escaped)}"'


def _escape(text: str) -> str:
    return re.sub(_CONTROL, lambda found: f"\\u{ord(found[0]):04x}", text)
