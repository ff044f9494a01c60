"""The schema file of a database: reading what it declares, and writing one to edit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from synthtab import identifiers
from synthtab.core.errors import SynthtabError
from synthtab.database.layout import Layout, TableLayout
from synthtab.database.options import DatabaseOptions, DeclaredKeys, ForeignKey
from synthtab.database.schema import DatabaseSchema
from synthtab.schema import Column, Overrides
from synthtab.schema.corrections import read_corrections
from synthtab.schema.dicts import SchemaSource
from synthtab.schema.documents.columns import JsonColumn, is_field_of
from synthtab.schema.drift import NEEDS_FILE
from synthtab.schema.file import (
    column_section,
    comment,
    introduction,
    rules_section,
    toml_value,
)
from synthtab.schema.overrides import check_keys, column_list, overrides_from, read_schema_file

_OF_ONE_TABLE = "columns", "rules"
_TABLE_KEYS = "copy", "key", "unique", "order", "links", "find_links", "find_groups", *_OF_ONE_TABLE
_LINK_KEYS = "columns", "parent", "keys", "owner"
_GUIDE = (
    "A table with copy = true is written as it was read. Its key tells its rows apart, and so does "
    "each list of columns in unique.",
    "A link is a foreign key: its columns hold the keys of a row of its parent. To remove one, set "
    'parent = "". The link with owner = true leads to the subject whose row it is.',
)


def read_database_options(
    schema_path: SchemaSource | DatabaseOptions | None = None,
    copy: Iterable[str] = (),
    synthesise: Iterable[str] = (),
    min_count: int = 5,
    locale: str = "en_US",
    is_private: bool = False,
    strict_schema: bool = False,
    column: Iterable[str] | None = None,
) -> DatabaseOptions:
    """`copy`, `synthesise` and `column` overrule the file, which a loaded model has read."""
    if strict_schema and schema_path is None:
        raise SynthtabError(NEEDS_FILE)
    filed = DatabaseOptions() if schema_path is None else schema_path
    if not isinstance(filed, DatabaseOptions):
        filed = read_schema_file(filed, _options)
    copy, synthesise = (
        [names] if isinstance(names, str) else [*names] for names in (copy, synthesise)
    )
    return replace(
        filed,
        copy=tuple(dict.fromkeys([*copy, *(t for t in filed.copy if t not in synthesise)])),
        synthesise=tuple(
            dict.fromkeys([*synthesise, *(t for t in filed.synthesise if t not in copy)])
        ),
        min_count=min_count,
        locale=locale,
        is_private=is_private,
        strict_schema=bool(strict_schema),
        corrections=read_corrections(column or ()),
    )


def database_sections(
    schema: DatabaseSchema, options: DatabaseOptions, rules: Mapping[str, Sequence[tuple[str, str]]]
) -> list[Iterable[str]]:
    """`rules` are those that were found in each table, as their text and a comment.

    What the `options` declare is written again, so the new file can take the old one's place.
    """
    guide = (line for text in _GUIDE for line in ("#", *comment(text)))
    sections: list[Iterable[str]] = [[*introduction("table and column"), *guide]]
    for title, table in schema.source.tables.items():
        asked, prefix = options.tables.get(title, Overrides()), f"tables.{toml_value(title)}."
        sections.append(_table_section(schema.source, title, options))
        sections += _link_sections(schema.source, title, options.keys.get(title, DeclaredKeys()))
        sections += _column_sections(schema, title, asked, prefix)
        if asked.rules or asked.rules_off or not table.copied:
            found = rules.get(title, ())
            sections.append(rules_section(asked.rules, asked.rules_off, found, prefix))
    return sections


def _options(document: dict[str, Any]) -> DatabaseOptions:
    for key in document.keys() - {"tables"}:
        raise SynthtabError(
            f"{key} is out of place. In a database, all goes under a table, as in "
            '[tables."orders"] and [tables."orders".columns."date"].'
        )
    sections = document.get("tables", {})
    if not isinstance(sections, dict) or not all(isinstance(s, dict) for s in sections.values()):
        raise SynthtabError('Each table needs a section of its own, such as [tables."orders"].')
    tables, keys, copied = {}, {}, {}
    for title, section in sections.items():
        try:
            if "subject" in section:
                raise SynthtabError("subject is not needed. Set owner = true on the link to it.")
            check_keys(section, _TABLE_KEYS, "Its section")
            tables[title] = overrides_from({k: section[k] for k in _OF_ONE_TABLE if k in section})
            keys[title], copied[title] = _declared_keys(section), _flag(section, "copy")
        except SynthtabError as error:
            message = str(error)
            for part in (*_OF_ONE_TABLE, "links"):  # the examples in it need the table's name
                message = message.replace(f"[{part}", f"[tables.{toml_value(title)}.{part}")
            raise SynthtabError(f"Table {title!r}: {message}") from error
        linked = (name for link in keys[title].links for name in link.columns)
        named = dict.fromkeys([*(keys[title].key or ()), *linked, *tables[title].named])
        tables[title] = replace(tables[title], named=tuple(named))
    copy = tuple(title for title in copied if copied[title])
    synthesise = tuple(title for title in copied if copied[title] is False)
    return DatabaseOptions(tables, copy, synthesise, keys=keys, named=tuple(tables))


def _declared_keys(section: dict[str, Any]) -> DeclaredKeys:
    sets, links = section.get("unique", []), section.get("links", [])
    if not isinstance(sets, list) or not all(isinstance(each, list) and each for each in sets):
        raise SynthtabError('unique must be a list of lists of columns: unique = [["a", "b"]].')
    if not isinstance(links, list) or not all(isinstance(link, dict) for link in links):
        raise SynthtabError("Each link needs a section of its own, headed [[links]].")
    if not isinstance(order := section.get("order"), str | None):
        raise SynthtabError('order must be one column\'s name in quotes, or "" for none.')
    unique = tuple(column_list({"unique": each}, "unique") or () for each in sets)
    return DeclaredKeys(
        column_list(section, "key"),
        unique if "unique" in section else None,
        tuple(map(_foreign_key, links)),
        _flag(section, "find_links") is not False,
        order,
        _flag(section, "find_groups") is not False,
    )


def _foreign_key(section: dict[str, Any]) -> ForeignKey:
    check_keys(section, _LINK_KEYS, "[[links]]")
    columns, parent = column_list(section, "columns"), section.get("parent")
    if not columns or not isinstance(parent, str):
        raise SynthtabError(
            'A link needs its columns and their parent: columns = ["customer_id"], and parent = '
            '"customers", or "" for none.'
        )
    return ForeignKey(columns, parent, column_list(section, "keys") or (), _flag(section, "owner"))


def _flag(section: dict[str, Any], key: str) -> bool | None:
    if not isinstance(value := section.get(key), bool | None):
        raise SynthtabError(f"{key} must be true or false, without quotes.")
    return value


def standing_of(table: TableLayout) -> str:
    return f"{'Copied' if table.copied else 'Synthesised'}: {table.reason}."


def _table_section(layout: Layout, title: str, options: DatabaseOptions) -> Iterator[str]:
    table = layout.tables[title]
    yield f"[tables.{toml_value(title)}]"
    yield from comment(standing_of(table))
    # Only the user can say that a table is public: a private fit relies on it.
    is_open = title not in (*options.copy, *options.synthesise)
    yield f"{'# ' * is_open}copy = {toml_value(table.copied)}"
    declared = options.keys.get(title, DeclaredKeys())
    yield from _lines({"key": table.key, "order": declared.order})
    # Columns that happen not to repeat in these rows may well do so in later ones.
    yield f"{'# ' * (declared.unique is None)}unique = {toml_value(table.unique)}"
    if not declared.find_links:
        yield "find_links = false"
    if not declared.find_groups:
        yield "find_groups = false"


def _link_sections(layout: Layout, title: str, declared: DeclaredKeys) -> Iterator[list[str]]:
    heading = f"[[tables.{toml_value(title)}.links]]"
    owners = {link.columns: link.owner for link in declared.links}
    for link in layout.links_from(title):
        owner = link.role == "owner" or owners.get(link.columns)
        settings = dict(zip(_LINK_KEYS, (link.columns, link.parent, link.keys, owner), strict=True))
        yield [heading, *comment(f"Why: {link.reason}."), *_lines(settings)]
    for removed in (link for link in declared.links if not link.parent):
        yield [heading, *_lines({"columns": removed.columns, "parent": ""})]


def _column_sections(
    schema: DatabaseSchema, title: str, asked: Overrides, prefix: str
) -> Iterator[Iterable[str]]:
    """Every column that no key or link names has one, so that a new column can be told."""
    layout, listed = schema.source, set[str]()
    table, headers = layout.tables[title], schema.form(title).headers
    for home in _homes(schema, title):
        own = schema.schemas[home]
        keys = {*table.key, *schema.layout.tables[home].key, *schema.form(home).borrowed}
        for column in own.json.among(own.columns):
            name = column.name
            is_own = home == title or name in headers or is_field_of(name, headers)
            # The kind of an identifier would bear on whether its table is copied.
            if is_own and name not in keys | listed and not (table.copied and _invents(column)):
                listed.add(name)
                yield column_section(column, own.json.settings_of(name, asked.columns), prefix)
    keys = {*table.key, *(name for link in layout.links_from(title) for name in link.columns)}
    for name in dict.fromkeys([*(name for name in headers if name not in keys), *asked.columns]):
        if name not in listed:
            yield [f"[{prefix}columns.{toml_value(name)}]", *_lines(asked.columns.get(name, {}))]


def _homes(schema: DatabaseSchema, title: str) -> Iterator[str]:
    """The table, and the hidden ones that some of its columns have moved to."""
    yield title
    for hidden in (each for each in schema.hidden if title in each.members):
        yield from _homes(schema, hidden.name)


def _invents(column: Column | JsonColumn) -> bool:
    return column.kind in identifiers.KINDS


def _lines(settings: Mapping[str, Any]) -> Iterator[str]:
    return (f"{key} = {toml_value(value)}" for key, value in settings.items() if value is not None)
