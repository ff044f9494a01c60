"""Deciding which columns hold JSON, and what their fields are.

Thresholds count subjects, and the subject may itself be a field. So the cells are taken apart
twice: by rows, to see what the fields are, and then by the people that were found.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, countable
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import counted, listed
from synthtab.identifiers import Identifier
from synthtab.identifiers.detection.details import details_among
from synthtab.schema.column import Column
from synthtab.schema.documents.columns import (
    KIND,
    JsonColumn,
    JsonColumns,
    is_field_of,
)
from synthtab.schema.documents.real import RealColumn, json_columns
from synthtab.schema.documents.search import DEEPEST, MOST_FIELDS, ShapeSearch, bounded
from synthtab.schema.documents.shapes import Node, family_of
from synthtab.schema.documents.syntax import ABSENT, Spacing, read_json
from synthtab.schema.headers import ColumnHeader, named_columns
from synthtab.schema.inference.infer import DECLARED
from synthtab.schema.inference.public import public_storage
from synthtab.schema.kinds.category import Category
from synthtab.schema.overrides import Overrides
from synthtab.schema.storage import Storage
from synthtab.schema.table import Schema
from synthtab.schema.values import RarityThreshold, Values

FOUND = "its cells are JSON"
_FEW_LABELS = 20
_THRESHOLDS = "min_count", "public"  # settings that a column passes on to its fields
_THINNER = 0.25  # more of a later place's labels than of the first's are too rare to learn
_IMPLIED: dict[str, dict[str, Any]] = {
    "type": {"identifier": False},
    "length": {"identifier": False},
    "number": {"decimal": "."},
}
_NO_SHAPE = (
    "a private fit does not learn the shape of JSON, so its cells are written empty. To have its "
    "fields learned, give it examples in the schema file"
)

Infer = Callable[[pd.DataFrame, Overrides], Schema]
"""Gives the schema of a flat frame."""


class JsonSearch:
    """`keys` are left whole. `owners` has each row's people, where other tables name them."""

    def __init__(
        self,
        frame: pd.DataFrame,
        asked: Overrides,
        min_count: int,
        keys: Iterable[str] = (),
        owners: Ints | None = None,
    ) -> None:
        self._frame, self._asked, self._min_count = frame, asked, min_count
        self._given = named_columns(frame)
        keys = {*keys, asked.subject or "", *(n for level in asked.levels for n in level.key)}
        self._real = dict(json_columns(self._given, asked, keys))
        self._switched_off = (self._given.keys() & asked.columns.keys()) - self._real.keys()
        self._owners = np.arange(len(frame))[:, None] if owners is None else owners
        self._is_owned = owners is not None
        self._labels: list[str] = []  # the columns that stay categories
        self._implied: dict[str, dict[str, Any]] = {}
        self._notices: dict[str, list[str]] = {}

    def at_first_sight(self) -> tuple[pd.DataFrame, Overrides]:
        """A flat frame and its settings, in which to look for people. Nothing of it is stored."""
        found = self._found(self._owners)
        return self._flat(found), self._overrides(found)

    def settle(self, infer: Infer, *, is_private: bool) -> tuple[Schema, pd.DataFrame, Overrides]:
        """The schema, with the flat frame and the settings that it was inferred from."""
        found = self._found(self._owners)
        flat, asked = self._flat(found), self._overrides(found)
        schema = infer(flat, asked)
        if self._real:
            people, first = self._people(schema, flat), (found, asked)
            if is_private:
                found = self._declared(schema, people)
            else:
                found = self._refined(schema, flat, people)
            if (found, asked := self._overrides(found)) != first:
                schema = infer(flat := self._flat(found), asked)
        inside = {n: _never_blank(i) for n, i in schema.identifiers.items() if n in found.fields}
        notices = (*self._said(found), *schema.notices)
        return replace(schema.with_identifiers(inside), json=found, notices=notices), flat, asked

    def _people(self, schema: Schema, flat: pd.DataFrame) -> Ints:
        own = schema.people(flat)
        ways = np.hstack([self._owners, own[:, 1:]]) if self._is_owned else own
        return countable(ways, self._min_count)

    def _found(
        self, people: Ints, learned: Collection[str] = (), thin: Collection[str] = ()
    ) -> JsonColumns:
        columns, taken, rows = {}, set(self._given), np.arange(len(people))
        for name, real in self._real.items():
            if name in self._labels:
                continue
            rarity = self._rarity(name, people)
            search = ShapeSearch(people, rarity.min_count, taken)
            shape, is_cut = bounded(search.node(name, rows, real.documents), learned, thin)
            self._notices[name] = list(_losses(real, search.left_out, is_cut, rarity.min_count))
            column = self._column(name, real.storage, rarity.blank(real.values))
            columns[name] = JsonColumn(column, shape, real.spacing)
            taken |= columns[name].fields.keys()
        return self._with_headers(columns)

    def _rarity(self, name: str, people: Ints) -> RarityThreshold:
        said = self._asked.columns.get(name, {})
        least = 1 if said.get("public") else said.get("min_count", self._min_count)
        return RarityThreshold(people, least)

    def _refined(self, first: Schema, flat: pd.DataFrame, people: Ints) -> JsonColumns:
        self._labels = [name for name in self._real if self._is_label(name, first, people)]
        self._implied = {name: {"identifier": False} for name in self._labels}
        rarity, thin = RarityThreshold(people, self._min_count), set()
        for column, leader in _later_places(first, flat):
            if leader.identifier and column.kind != leader.kind:  # too few cells showed it
                self._implied[column.name] = {"kind": leader.kind}
            elif leader.measure == "category":
                own, usual = (_rare_share(flat[each.name], rarity) for each in (column, leader))
                thin |= {column.name} if own > usual + _THINNER else set()
        return self._found(people, first.measures.keys() - self._implied.keys(), thin)

    def _is_label(self, name: str, first: Schema, people: Ints) -> bool:
        """Whether it has a few cells that are all common, and point to nobody."""
        values, said = self._real[name].values, self._asked.columns
        if len(values) > _FEW_LABELS or any(n == name or is_field_of(n, [name]) for n in said):
            return False
        fields = [c for c in first.columns if is_field_of(c.name, [name])]
        is_personal = any(column.identifier or column.redacts for column in fields)
        is_common = RarityThreshold(people, self._min_count).is_common(values)[values.filled > 0]
        return all(is_common) and not (is_personal or details_among(name, values.raw.to_pylist()))

    def _declared(self, first: Schema, people: Ints) -> JsonColumns:
        """In a private fit, the examples give the shape. Without any, the cells are empty."""
        columns, taken = {}, set(self._given)
        for name, real in self._real.items():
            texts = [str(each) for each in self._asked.columns.get(name, {}).get("examples", ())]
            rows = np.arange(len(texts))
            form = "list" if real.forms.idxmax() == "list" else "object"
            shape = Node(((form, None),))
            if texts:
                examples = [_example(name, text) for text in texts]
                shape = bounded(ShapeSearch(rows, 1, taken).node(name, rows, examples))[0]
            storage = public_storage(real.cells, RarityThreshold(people, self._min_count))
            storage = storage if storage.is_text else replace(storage, types=("list", "dict"))
            columns[name] = JsonColumn(self._column(name, storage, None), shape, Spacing.of(texts))
            taken |= columns[name].fields.keys()
            self._notices[name] = [_NO_SHAPE] * (not texts)
        if first.subject and first.subject not in taken:
            raise SynthtabError(
                f"The field {first.subject!r} says whose each row is, but a private fit does not "
                "look inside JSON. Give its column examples in a schema file, or say that there "
                'is no subject (--subject "").'
            )
        return self._with_headers(columns)

    def _column(self, name: str, storage: Storage, blank: str | None) -> Column:
        reason = DECLARED if "kind" in self._asked.columns.get(name, {}) else FOUND
        blank = blank if storage.is_text and blank != "null" else None  # which is JSON's own
        return Column(name, ColumnHeader.of(name), reason, Category(), storage, blank)

    def _with_headers(self, columns: dict[str, JsonColumn]) -> JsonColumns:
        if not columns:
            return JsonColumns()
        labels = self._frame.columns
        headers = dict(zip(self._given, map(ColumnHeader.of, labels), strict=True))
        return JsonColumns(columns, headers, tuple(n and str(n) for n in labels.names))

    def _flat(self, found: JsonColumns) -> pd.DataFrame:
        flat = found.flat(self._frame)
        if found.columns and flat.columns.empty:
            raise SynthtabError(
                "The table has only JSON with no field that may be learned. In a schema file, give "
                'a private fit examples of the cells, or set kind = "category".'
            )
        return flat

    def _overrides(self, found: JsonColumns) -> Overrides:
        """A field that was named may be too rare in these rows, and is then passed over."""
        said = self._asked.columns

        def is_there(name: str) -> bool:
            return name in found.fields or not (name in found.columns or self._is_field(name))

        columns = {
            name: {key: value for key, value in settings.items() if (key, value) != ("kind", KIND)}
            for name, settings in said.items()
            if is_there(name)
        }
        wholes = {field: name for name, each in found.columns.items() for field in each.fields}
        for name in (*found.fields, *self._labels):
            own = found.settings_of(name, said)
            if name in wholes and own.keys().isdisjoint(_THRESHOLDS):
                whole = said.get(wholes[name], {})
                own = {key: whole[key] for key in _THRESHOLDS if key in whole} | own
            implied = _IMPLIED.get(found.fields.get(name, ""), {}) | self._implied.get(name, {})
            columns[name] = own if own.keys() & {"kind", "identifier"} else implied | own
        levels = (
            replace(
                level,
                constants=level.constants and tuple(filter(is_there, level.constants)),
                unique=level.unique and tuple(filter(is_there, level.unique)),
            )
            for level in self._asked.levels
        )
        return replace(self._asked, columns=columns, levels=tuple(levels))

    def _said(self, found: JsonColumns) -> Iterator[str]:
        for name in found.columns:
            yield from (f"Column {name!r}: {notice}." for notice in self._notices[name])
        known = {*found.fields, *map(family_of, found.fields)}
        said = {n: each for n, each in self._asked.columns.items() if self._is_field(n)}
        unused = [n for n in said if said[n].get("drop") or not is_field_of(n, self._switched_off)]
        if unused := [name for name in unused if name not in known]:
            yield (
                f"What the schema file says of {listed(unused)} is not used, as no such field is "
                f"learned. {nearest_name(unused[0], found.fields) if found.fields else ''}"
            ).rstrip()

    def _is_field(self, name: str) -> bool:
        """In a database, any other name has been refused already."""
        wholes = self._given if self._is_owned else [*self._real, *self._switched_off]
        return name not in self._given and is_field_of(name, wholes)


def _example(name: str, text: str) -> Any:
    if (document := read_json(text)) is ABSENT and text:
        raise SynthtabError(
            f"Column {name!r} holds JSON, but its example {text!r} is none. Write each as text, "
            """as in examples = ['{"size": 1}']."""
        )
    return document


def _never_blank(identifier: Identifier) -> Identifier:
    """The shape says where it is missing. Those rows must not use up a unique one's values."""
    repeats = identifier.repeats
    is_sparse = repeats.blanks and not (repeats.sizes or repeats.follows)
    sizes = ((1.0, 1.0),) if is_sparse else repeats.sizes
    return replace(identifier, repeats=replace(repeats, blanks={}, sizes=sizes))


def _later_places(first: Schema, flat: pd.DataFrame) -> Iterator[tuple[Column, Column]]:
    """Each field that has fewer cells than its like at a list's first place, with that one."""
    leaders, given = dict[str, Column](), named_columns(flat)
    for column in (column for column in first.columns if not column.dropped):
        leader = leaders.setdefault(family_of(column.name), column)
        if column is not leader and given[column.name].count() < given[leader.name].count():
            yield column, leader


def _rare_share(cells: pd.Series, rarity: RarityThreshold) -> float:
    values = Values.of(cells)
    return float(values.counts[~rarity.is_common(values)].sum() / max(values.counts.sum(), 1))


def _losses(real: RealColumn, left_out: int, is_cut: bool, min_count: int) -> Iterator[str]:
    if real.unread:
        yield f"{real.unread:,} of its cells are not JSON, and are read as blanks"
    if real.storage.dtype == "object" != real.cells.dtype and real.storage.categories is None:
        yield "its dtype cannot be rebuilt, so it comes back as Python's lists and dicts"
    if left_out:
        yield (
            f"{counted(left_out, 'value')} in it will not be learned, for lying over {DEEPEST} "
            f"deep, or under a key that points to someone or that under {min_count} subjects have"
        )
    if is_cut:
        yield f"it has over {MOST_FIELDS} fields, so its objects lose their last keys"
