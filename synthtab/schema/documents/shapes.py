"""The shape of a column's cells: a tree that takes them apart into fields, and puts them together.

Each part works on many cells at once. `rows` are the numbers of those in which it occurs.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints
from synthtab.core.records import stored
from synthtab.schema import scalars
from synthtab.schema.documents.syntax import ABSENT, EMPTY, NUMERAL, Numeral, form_of

LONGEST_LIST = 10_000
_TRIES = 30  # for each item that a set lacks

Fields = Mapping[str, np.ndarray[Any, Any]]
"""Each field's texts, with None for a blank."""

Field = tuple[str, str]
"""A field's name, and what it holds: a form of scalar, or else "type" or "length"."""


def family_of(field: str) -> str:
    """The name that a field shares with those at other places: `items[].sku`."""
    return re.sub(r"\[\d+\]", "[]", field)


def by_form(rows: Ints, values: Sequence[Any]) -> Iterator[tuple[str, Ints, list[Any]]]:
    """Each form with its rows and values, the commonest first."""
    places = defaultdict(list)
    for place, form in enumerate(map(form_of, values)):
        places[form].append(place)
    for form in sorted(places, key=lambda form: (-len(places[form]), form)):
        yield form, rows[places[form]], [values[place] for place in places[form]]


def entries_of(members: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"key": key, "value": value} for key, value in members.items()]


def sort_key(item: Any) -> tuple[float, str]:
    return (float(item), "") if type(item) is Numeral else (np.inf, str(item))


class Drawn:
    """The fields that were drawn for some cells. One that was dropped is not among them."""

    def __init__(self, fields: Fields, count: int) -> None:
        self.fields = fields
        # Equal fields make equal cells, so that a subject's constant stays one.
        cells = pd.DataFrame({"": 0, **fields}, range(count), dtype=object)
        self._luck = pd.util.hash_pandas_object(cells, index=False).tolist()

    def rng(self, row: int) -> random.Random:
        return random.Random(self._luck[row])


@stored("JsonScalar")
class Scalar:
    form: str
    field: str

    def fields(self) -> Iterator[Field]:
        yield self.field, self.form

    def take_apart(self, rows: Ints, values: Sequence[Any], fields: Fields) -> None:
        spell = (lambda truth: str(truth).lower()) if self.form == "boolean" else scalars.to_text
        fields[self.field][rows] = list(map(spell, values))

    def put_together(self, rows: Ints, drawn: Drawn) -> list[Any]:
        """Where the shape needs a value and none was drawn, another cell lends one."""
        if self.field not in drawn.fields:
            return [ABSENT] * len(rows)
        values = list(map(self._read, drawn.fields[self.field][rows]))
        if None not in values:
            return values
        family = [name for name in drawn.fields if family_of(name) == family_of(self.field)]
        spare = self._among([self.field], drawn) or self._among(family, drawn) or [EMPTY[self.form]]
        return [
            drawn.rng(row).choice(spare) if value is None else value
            for row, value in zip(rows.tolist(), values, strict=True)
        ]

    def _among(self, names: Sequence[str], drawn: Drawn) -> list[Any]:
        values = (self._read(text) for name in names for text in drawn.fields[name] if text)
        return [value for value in values if value is not None]

    def _read(self, text: str | None) -> Any:
        if not text or self.form == "string":
            return text or None
        if self.form == "boolean":
            return {"true": True, "false": False}.get(text.lower())
        text = text.lstrip("0") or "0" if text.isdigit() else text  # an invented key may be padded
        return Numeral(text) if NUMERAL.fullmatch(text) else None


@stored("JsonRecord")
class Record:
    """An object whose keys are known. Any others are left out."""

    members: tuple[tuple[str, "Node"], ...]

    def fields(self) -> Iterator[Field]:
        for _, member in self.members:
            yield from member.fields()

    def take_apart(self, rows: Ints, values: Sequence[Any], fields: Fields) -> None:
        for key, member in self.members:
            member.take_apart(rows, [value.get(key, ABSENT) for value in values], fields)

    def put_together(self, rows: Ints, drawn: Drawn) -> list[Any]:
        records: list[dict[str, Any]] = [{} for _ in rows]
        for key, member in self.members:
            for record, value in zip(records, member.put_together(rows, drawn), strict=True):
                if value is not ABSENT:
                    record[key] = value
        return records


@stored("JsonItems")
class Items:
    """A list, or an object whose keys are data and so is a list of keys with their values."""

    length: str | int  # the field that holds it, unless it never varies
    places: tuple["Node", ...]  # the first few. Later items are like those that were drawn for them
    is_map: bool = False
    is_set: bool = False  # no item repeats
    order: Literal["rising", "falling"] | None = None
    is_grid: bool = False  # its items are lists of one length, as in a matrix

    def fields(self) -> Iterator[Field]:
        if isinstance(self.length, str):
            yield self.length, "length"
        for place in self.places:
            yield from place.fields()

    def take_apart(self, rows: Ints, values: Sequence[Any], fields: Fields) -> None:
        lists = list(map(entries_of, values)) if self.is_map else values
        if isinstance(self.length, str):
            fields[self.length][rows] = [str(len(items)) for items in lists]
        for at, place in enumerate(self.places):
            rows = rows[[len(items) > at for items in lists]]
            lists = [items for items in lists if len(items) > at]
            place.take_apart(rows, [items[at] for items in lists], fields)

    def put_together(self, rows: Ints, drawn: Drawn) -> list[Any]:
        lengths = self._lengths(rows, drawn)
        lists: list[list[Any]] = [[] for _ in rows]
        for at, place in enumerate(self.places):
            long = np.flatnonzero(lengths > at)
            for which, item in zip(
                long.tolist(), place.put_together(rows[long], drawn), strict=True
            ):
                if item is not ABSENT and not (self.is_map and len(item) < 2):
                    lists[which].append(item)
        spare = [item for items in lists for item in items]
        for which, length in enumerate(lengths.tolist()):
            items = lists[which]
            if self.is_set:
                items = list({self._identity(item): item for item in items}.values())
            if len(items) < length and spare:
                items = self._lengthened(items, length, spare, drawn.rng(rows[which]))
            lists[which] = self._arranged(items)
        return lists

    def _lengths(self, rows: Ints, drawn: Drawn) -> Ints:
        texts = drawn.fields.get(self.length) if isinstance(self.length, str) else None
        if texts is None:
            usual = self.length if isinstance(self.length, int) else len(self.places)
            return np.full(len(rows), min(usual, LONGEST_LIST))
        numbers = pd.to_numeric(pd.Series(texts), errors="coerce")
        numbers = numbers.fillna(numbers.median() if numbers.notna().any() else 0)
        lengths: Ints = numbers.clip(0, LONGEST_LIST).to_numpy(np.int64)[rows]
        return lengths

    def _identity(self, item: Any) -> str:
        return repr(item["key"] if self.is_map else item)

    def _lengthened(
        self, items: list[Any], length: int, spare: list[Any], rng: random.Random
    ) -> list[Any]:
        """With its own items again or, in a set, with those of other cells."""
        if not self.is_set:
            return items + rng.choices(items or spare, k=length - len(items))
        members = {self._identity(item): item for item in items}
        for _ in range(_TRIES * (length - len(items))):
            members.setdefault(self._identity(item := rng.choice(spare)), item)
            if len(members) == length:
                break
        return list(members.values())

    def _arranged(self, items: list[Any]) -> Any:
        if self.is_grid:
            return [_shaped_like(items[0], item) for item in items]
        is_falling = self.order == "falling"
        if self.is_map:
            members = {str(item["key"]): item["value"] for item in items}
            return (
                {k: members[k] for k in sorted(members, reverse=is_falling)}
                if self.order
                else members
            )
        return sorted(items, key=sort_key, reverse=is_falling) if self.order else items


def _shaped_like(first: Any, item: Any) -> Any:
    if not isinstance(first, list):
        return item
    inner = item if isinstance(item, list) and item else first
    return [_shaped_like(first[0], inner[at % len(inner)]) for at in range(len(first))]


Part = Scalar | Record | Items


@stored("JsonNode")
class Node:
    """One position in the cells, with each form that its value may take, the commonest first.

    With no `field` to tell two forms apart, a scalar's blank stands for the other.
    """

    forms: tuple[tuple[str, Part | None], ...]
    field: str | None = None

    def fields(self) -> Iterator[Field]:
        if self.field:
            yield self.field, "type"
        for _, part in self.forms:
            yield from part.fields() if part else ()

    @property
    def optional_scalar(self) -> Scalar | None:
        """If that is all that it may be, beside one way to be missing."""
        parts = [part for _, part in self.forms if part]
        only = parts[0] if len(self.forms) == 2 and len(parts) == 1 else None
        return only if isinstance(only, Scalar) else None

    def taken_apart(self, values: Sequence[Any]) -> Fields:
        fields = {name: np.full(len(values), None) for name, _ in self.fields()}
        self.take_apart(np.arange(len(values)), values, fields)
        return fields

    def take_apart(self, rows: Ints, values: Sequence[Any], fields: Fields) -> None:
        parts = dict(self.forms)
        for form, own, alike in by_form(rows, values):
            if self.field:
                fields[self.field][own] = form
            if part := parts.get(form):
                part.take_apart(own, alike, fields)

    def put_together(self, rows: Ints, drawn: Drawn) -> list[Any]:
        chosen, values = self._chosen(rows, drawn), [ABSENT] * len(rows)
        for at, (form, part) in enumerate(self.forms):
            own = np.flatnonzero(chosen == at)
            made = part.put_together(rows[own], drawn) if part else [EMPTY[form]] * len(own)
            for which, value in zip(own.tolist(), made, strict=True):
                values[which] = value
        return values

    def _chosen(self, rows: Ints, drawn: Drawn) -> Ints:
        """Each row's place among the forms. One that is not known gives the commonest."""
        places = {form: at for at, (form, _) in enumerate(self.forms)}
        if self.field and self.field in drawn.fields:
            return np.array(
                [places.get(form, 0) for form in drawn.fields[self.field][rows]], np.int64
            )
        if not (scalar := self.optional_scalar):
            return np.zeros(len(rows), int)
        texts = drawn.fields[scalar.field][rows] if scalar.field in drawn.fields else rows + 1
        return np.where(texts.astype(bool), at := places[scalar.form], 1 - at)
