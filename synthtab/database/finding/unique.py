"""Primary keys, other sets of columns that never repeat, and the foreign keys that hold them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import prod

import numpy as np

from synthtab.core.wording import percent
from synthtab.database.finding.evidence import (
    NEARLY_ALL,
    NO_ACCIDENT,
    Column,
    Table,
    Tables,
    pairs_alike,
)
from synthtab.database.layout import Link

Key = tuple[str, ...]

_MOST_PARTS = 5
_MOST_TRIED = 8  # columns of a table, in pairs


def single_key(table: Table, links: Sequence[Link]) -> Key:
    """The table's own id, or else a unique column that is pointed to or comes first."""
    if table.own_id:
        return (table.own_id.header,)
    pointed_to = {link.keys for link in links if link.parent == table.title}
    foreign = {link.columns[0] for link in links if link.table == table.title}
    fit = [c for c in table.columns.values() if c.tells_rows_apart and c.could_be_key]
    for column in (column for column in fit if (column.header,) in pointed_to):
        return (column.header,)
    for column in (column for column in fit if column is table.first or column.name.is_idle):
        if column.header not in foreign and (column.name.is_key or _is_code(column)):
            return (column.header,)
        # In a few rows, any foreign key may happen not to repeat.
        if column.header in foreign and table.size >= (20 if len(foreign) > 1 else 3):
            return (column.header,)
    return ()


def unique_sets(table: Table, key: Key, foreign: Collection[str]) -> list[Key]:
    """Sets in which rows would often agree by chance, and do not. Those of keys come first."""
    usable = [
        header
        for header, column in table.columns.items()
        if (header,) != key and (column.could_be_key or column.is_time)
        if np.count_nonzero(column.codes >= 0) >= NEARLY_ALL * table.size
    ]
    keys = [header for header in usable if is_key_part(table.columns[header], foreign)]
    leading = [tuple(usable[:length]) for length in range(2, min(len(usable), _MOST_PARTS) + 1)]
    tried = dict.fromkeys([*leading[:1], *combinations(keys[:_MOST_TRIED], 2), *leading[1:]])
    found: list[Key] = []
    for parts in tried:
        is_minimal = not any(set(smaller) <= set(parts) for smaller in found)
        is_expected = not key and parts in leading and set(parts) <= set(keys)
        if is_minimal and _never_repeats(table, parts, 0 if is_expected else NO_ACCIDENT):
            found.append(parts)
    return sorted(found, key=lambda parts: not set(parts) <= set(keys))


def is_key_part(column: Column, foreign: Collection[str]) -> bool:
    """A foreign key, a column headed as a key, or one that counts from the first."""
    numbers = column.numbers
    counts_up = numbers is not None and numbers[0] in (0, 1) and numbers[-1] <= len(numbers)
    is_place = counts_up and column.name.topic != "quantity"
    return column.header in foreign or column.name.is_key or is_place


def composite_links(
    tables: Tables, unique: Mapping[str, Sequence[Key]], singles: Sequence[Link]
) -> Iterator[Link]:
    """Links to a unique set, from columns that have its names or point where its columns do."""
    targets = {(link.table, link.columns): (link.parent, link.keys) for link in singles}
    for parent, keys in ((tables[title], keys) for title in unique for keys in unique[title]):
        parts = [parent.columns[key] for key in keys]
        foreign = [key for key in keys if (parent.title, (key,)) in targets]
        is_plain = all(is_key_part(part, foreign) for part in parts)
        if not is_plain and (foreign or parent.own_id or any(part.is_time for part in parts)):
            continue  # siblings that share a year or a day are not parent and child
        if len(foreign) == len(keys) and parent.size > 0.9 * prod(part.distinct for part in parts):
            continue  # with every store and product, it holds any pair of them
        for table in tables.values():
            columns = tuple(_counterpart(table, parent, key, targets) for key in keys)
            if table is parent or "" in columns or len(set(columns)) < len(keys):
                continue
            link = Link(table.title, columns, parent.title, keys)
            if reason := _composite_reason(link, tables, unique):
                yield replace(link, reason=reason)


def is_one_to_one(link: Link, tables: Tables, unique: Collection[Key]) -> bool:
    """By a key, or because so many rows would not all have picked different parents by chance."""
    if any(set(key) <= set(link.columns) for key in unique if key):
        return True
    children = tables.children(link)
    expected = len(children) * (len(children) - 1) / 2 / max(tables[link.parent].size, 1)
    return expected >= NO_ACCIDENT and int(children.max()) == 1


def _is_code(column: Column) -> bool:
    if column.numbers is None:
        return column.distinct >= 20 and column.share(r"\S*\d\S*") > 0.8
    is_serial = column.numbers[-1] - column.numbers[0] < column.distinct
    return column.distinct >= 20 and is_serial and column.name.topic != "quantity"


def _never_repeats(table: Table, parts: Key, least: float) -> bool:
    """Each part must be needed: were it drawn at random, `least` pairs of rows would agree."""
    codes = table.codes(parts)
    repeats = pairs_alike(codes)
    if repeats > (1 - NEARLY_ALL) * table.size:
        return False
    pairs = max(table.size * (table.size - 1) / 2, 1)
    for part in parts:
        others = pairs_alike(table.codes([other for other in parts if other != part]))
        expected = others * pairs_alike(table.columns[part].codes) / pairs
        if expected < max(least, 10 * repeats):
            return False
    return True


def _counterpart(
    table: Table, parent: Table, key: str, targets: Mapping[tuple[str, Key], tuple[str, Key]]
) -> str:
    """The table's column that stands for this one of the parent, or ""."""
    name, target = parent.columns[key].name, targets.get((parent.title, (key,)))
    same = [header for header, column in table.columns.items() if column.name == name and name.stem]
    alike = [
        header
        for header, column in table.columns.items()
        if (target and targets.get((table.title, (header,))) == target)
        or (name.is_key and column.name.words[-len(name.words) :] == name.words and name.stem)
        or (not name.stem and column.name.is_key and column.name.ends_with(parent.name))
    ]
    bare = [header for header in table.columns if header == key]
    return next(iter([*same, *alike, *bare]), "")


def _composite_reason(link: Link, tables: Tables, unique: Mapping[str, Sequence[Key]]) -> str:
    rows, orphans = tables.join(link)
    table, parent = tables[link.table], tables[link.parent]
    matched = int(np.sum(rows >= 0))
    share = matched / max(matched + int(orphans.sum()), 1)
    if share < 0.9:
        return ""
    # Of two tables with the same key, the larger is the parent, or else the earlier.
    if any(set(key) == set(link.columns) for key in unique[link.table]):
        is_later = list(tables).index(link.table) > list(tables).index(link.parent)
        if (parent.size, is_later) <= (table.size, False):
            return ""
    return f"{'all' if share == 1 else percent(share) + ' of'} combinations match"
