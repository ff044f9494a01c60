"""What the user says of a column goes with it to a hidden table."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

from synthtab.database.joined import Joined
from synthtab.rules.parsing import TOKEN
from synthtab.rules.terms import spell_name, unquoted
from synthtab.schema import Overrides
from synthtab.schema.documents.columns import is_field_of


def after_moving(joined: Joined, asked: Mapping[str, Overrides]) -> dict[str, Overrides]:
    """For every table, hidden or not."""
    tables = {name: asked.get(name, Overrides()) for name in joined.layout.tables}
    for member in (name for name in joined.moved if name in asked):
        own = asked[member]
        tables[member] = replace(own, rules=(), rules_off=())
        for name, column in product(own.columns, joined.moved[member]):
            is_field = name not in joined.columns[member] and is_field_of(name, [column])
            if is_field:
                others = {n: said for n, said in tables[member].columns.items() if n != name}
                tables[member] = replace(tables[member], columns=others)
            elif name != column:
                continue
            home = _home(joined, member, column)[1]
            tables[home] = replace(
                tables[home], columns={name: own.columns[name]} | tables[home].columns
            )
        for home, text in _rerouted(joined, member, own.rules):
            tables[home] = replace(tables[home], rules=(*tables[home].rules, text))
        for home, text in _rerouted(joined, member, own.rules_off):
            tables[home] = replace(tables[home], rules_off=(*tables[home].rules_off, text))
    return tables


def _home(joined: Joined, table: str, column: str) -> tuple[int, str]:
    """How many links away the column is now, and in which table."""
    moved = joined.moved[table].get(column)
    return (len(moved.via), joined.layout.link(moved.via[-1]).parent) if moved else (0, table)


def _rerouted(joined: Joined, table: str, rules: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """A rule belongs to the lowest table of its columns, and names the others by theirs."""
    for text in rules:
        named = [
            (token, _home(joined, table, unquoted(token[0])))
            for token in TOKEN.finditer(text)
            if unquoted(token[0]) in joined.columns[table]
            if not (text[: token.start()].endswith(".") or re.match(r"[.(:]", text[token.end() :]))
        ]
        _, lowest = min((home for _, home in named), default=(0, table))
        for token, (_, home) in reversed(named):
            if home != lowest:
                name = spell_name(f"{home}.{unquoted(token[0])}")
                text = text[: token.start()] + name + text[token.end() :]
        yield lowest, text
