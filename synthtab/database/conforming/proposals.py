"""Other cells that a row might take, from the least change to the greatest."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from synthtab.core.patterns import example
from synthtab.database.conforming import texts
from synthtab.database.conforming.columns import TableColumn
from synthtab.database.conforming.conditions import Expression, UniqueKey
from synthtab.database.conforming.draft import Draft, Edits
from synthtab.database.conforming.evaluation import (
    COMPARISONS,
    MATCHES,
    Node,
    bare,
    listed,
    regex_of,
)
from synthtab.database.conforming.marks import marks_of
from synthtab.database.conforming.values import (
    DAY,
    MOMENT,
    REAL,
    TEXT,
    TRUTH,
    WHOLE,
    Array,
    converted,
)

Proposal = Callable[[Draft], Edits]
Rng = np.random.Generator

_RETOUCHES: dict[Any, Callable[[str], str]] = {
    exp.Lower: str.lower,
    exp.Upper: str.upper,
    exp.Initcap: str.title,
    exp.Trim: str.strip,
}
_TICKS, _LONGEST_TEXT, _MOST_OPERANDS = 24, 1000, 40


def donated(donors: Draft, names: Iterable[str], rng: Rng) -> Proposal:
    return lambda rows: donors.take(rng.integers(len(donors), size=len(rows))).pick(names)


def made_up(name: str, rng: Rng) -> Proposal:
    return lambda rows: {name: rows.columns[name].made_up(len(rows), rng)}


def blanked(name: str) -> Proposal:
    return lambda rows: {name: pa.nulls(len(rows))}


def chained(proposals: Sequence[Proposal], rng: Rng) -> Proposal:
    """A few of them, each applied to what the last one gave."""

    def propose(rows: Draft) -> Edits:
        edits: dict[str, Array] = {}
        for place in rng.integers(len(proposals), size=rng.integers(2, 6)):
            edits |= proposals[place](rows.edited(edits))
        return edits

    return propose


def by_value(name: str, proposal: Proposal) -> Proposal:
    """Rows that agree in the column, as one customer's do, still agree afterwards."""

    def propose(rows: Draft) -> Edits:
        codes = rows[name].dictionary_encode(null_encoding="encode").indices.to_numpy()
        _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
        return {name: proposal(rows.take(firsts))[name].take(places)}

    return propose


def rewritten(name: str, rewrite: Callable[[str], str]) -> Proposal:
    return lambda rows: {name: pa.array(map(rewrite, rows[name].fill_null("").to_pylist()), TEXT)}


def retouches(name: str, check: Expression) -> Iterator[Proposal]:
    """The same text in another case, or trimmed."""
    for kind, retouch in _RETOUCHES.items():
        if check.tree.find(kind, *MATCHES):
            yield rewritten(name, retouch)


def spellings(name: str, column: TableColumn, check: Expression, rng: Rng) -> Iterator[Proposal]:
    """Texts of the patterns and lengths that a check names."""
    for node in check.tree.find_all(*MATCHES):
        if any(column.name == name for column in node.find_all(exp.Column)):
            regex = regex_of(node, check.engine)
            yield rewritten(name, partial(_like, regex, column.length, rng))
            yield from [rewritten(name, partial(_anew, regex, rng))] * 3
    if any("length" in node.sql().lower() for node in check.tree.find_all(exp.Func)):
        for node in check.tree.find_all(exp.Literal):
            if node.is_int and (length := int(node.name)) < _LONGEST_TEXT:
                resize = _random_bytes if column.kind == "binary" else texts.resized
                for near in (length, max(length - 1, 0), length + 1):
                    yield rewritten(name, partial(resize, length=near, rng=rng))


def _random_bytes(text: str, length: int, rng: Rng) -> str:
    return rng.bytes(length).hex()


def _like(regex: str, limit: int | None, rng: Rng, text: str) -> str:
    """An address at a real domain gets a tag, or it might be somebody's."""
    stem, at, _ = text.partition("@")
    tag = f".{texts.reshuffled('a0a0', rng, letters=True)}"
    stem, tag = (stem, tag) if at and "@" in regex else (text, "")
    whole = example(regex, rng, stem + tag)
    if limit and 0 < len(whole) - limit < len(stem):
        return example(regex, rng, texts.shorter_handle(stem, len(stem) - len(whole) + limit) + tag)
    return whole


def _anew(regex: str, rng: Rng, text: str) -> str:
    return example(regex, rng)


def operands(name: str, check: Expression) -> Iterator[Node]:
    """What the column is compared with."""
    kinds = (*COMPARISONS, exp.In, exp.Between, exp.ArrayContainedBy)
    for node in check.tree.find_all(*kinds):
        sides = list(node.iter_expressions())
        own = [isinstance(bare(side), exp.Column) and bare(side).name == name for side in sides]
        if any(own):
            for side in (side for side, is_own in zip(sides, own, strict=True) if not is_own):
                is_list = not isinstance(bare(side), exp.Literal) or isinstance(
                    node, exp.ArrayContainedBy
                )
                yield from (listed(side) if is_list else None) or [side]


def guesses(name: str, column: TableColumn, check: Expression, rng: Rng) -> Iterator[Proposal]:
    """Values at and beside the check's own, and then any."""
    sides = list(operands(name, check)) or list(check.tree.find_all(exp.Literal))
    sides = [sides[place] for place in rng.permutation(len(sides))[:_MOST_OPERANDS]]
    steps = [0] if column.type in (TEXT, TRUTH) else [0, column.step, -column.step]
    for side in sides:
        for step in steps:
            yield partial(_beside, name, replace(check, tree=side), step)
    if "json" in check.tree.sql("postgres").lower() + column.kind or check.tree.find(exp.JSONPath):
        words = [node.name for node in check.tree.find_all(exp.Literal, exp.JSONPathKey)]
        keys = [re.sub(r"^\$\.", "", word) for word in words]
        items: list[Any] = [*words[:_MOST_OPERANDS], 1, True, [], {}]
        nests = [*(dict.fromkeys(keys, item) for item in items), *([item] for item in items)]
        for nest in [{}, [], *nests]:
            yield rewritten(name, partial(lambda text, _: text, json.dumps(nest)))


def latest(name: str, rows: Draft) -> Edits:
    """The last of the row's other times."""
    names = [other for other, column in rows.columns.items() if column.type == MOMENT]
    others = [rows[other] for other in names if other != name]
    return {name: pc.max_element_wise(*others)} if others else {}


def _beside(name: str, operand: Expression, step: float, rows: Draft) -> Edits:
    values = converted(operand.values(rows), rows.columns[name].type)
    return {name: pc.coalesce(_plus(values, step) if step else values, rows[name])}


def _plus(values: Array, steps: Any) -> Array:
    return (
        pc.add(values, steps)
        if values.type == REAL
        else pc.add(values.view(WHOLE), steps).view(values.type)
    )


def variants(name: str, key: UniqueKey, block: Draft, rng: Rng) -> Iterator[Proposal]:
    """Values near a column's own that no other row of the block is likely to have."""
    column, doublings = block.columns[name], int(np.log2(len(block) + 1)) + 12
    if column.type == TEXT and column.kind == "text":
        yield from [rewritten(name, partial(_recoded, rng))] * 2
        for digits in range(1, 8):
            yield from [rewritten(name, partial(_numbered, digits, column.length, rng))] * 2
        yield from [rewritten(name, partial(texts.reshuffled, rng=rng, letters=True))] * _TICKS
    elif column.type in (TEXT, TRUTH):
        yield from [made_up(name, rng)] * _TICKS
    else:
        step = column.step
        if column.type == WHOLE:
            yield partial(_next_free, name, key, block)
        elif column.type == MOMENT:
            is_daily = not (block[name].view(WHOLE).fill_null(0).to_numpy() % DAY).any()
            step = DAY if is_daily else step
            doublings = 12 if step == DAY else _TICKS
        near = nudges(name, step, doublings, rng)
        yield from [*near, *near[-1:] * _TICKS]


def nudges(name: str, step: float, doublings: int, rng: Rng) -> list[Proposal]:
    """Each may go twice as far as the last."""
    return [partial(_nudged, name, step, 2**spread, rng) for spread in range(doublings)]


def shifts(names: Sequence[str], block: Draft, rng: Rng) -> list[Proposal]:
    """The ends of a range move alike, and times by whole days. The later ones go further."""
    moments = [name for name in names if block.columns[name].type == MOMENT]
    if not (ends := moments or [n for n in names if block.columns[n].type not in (TEXT, TRUTH)]):
        return []
    step = DAY if moments else block.columns[ends[0]].step

    def shifted(spread: int, rows: Draft) -> Edits:
        steps = rng.integers(-spread, spread + 1, len(rows)) * step
        return {name: _plus(rows[name], steps) for name in ends}

    return [partial(shifted, 2**spread) for spread in range(_TICKS // 2) for _ in range(2)]


def _recoded(rng: Rng, text: str) -> str:
    return texts.reshuffled(text, rng) if texts.is_code(text) else text


def _numbered(digits: int, limit: int | None, rng: Rng, text: str) -> str:
    return texts.numbered(text, int(rng.integers(2, 10**digits)), limit)


def _next_free(name: str, key: UniqueKey, block: Draft, rows: Draft) -> Edits:
    """After the greatest among the rows that agree in the rest of the key."""

    def groups(of: Draft) -> Any:
        others = [of[other] for other in key.keyed if other != name]
        return marks_of(others)[0] if others else np.zeros(len(of))

    greatest = pd.Series(block[name].fill_null(0).to_numpy()).groupby(groups(block)).max()
    own = pd.Series(groups(rows))
    return {name: pa.array(own.map(greatest) + own.groupby(own).cumcount() + 1)}


def _nudged(name: str, step: float, spread: int, rng: Rng, rows: Draft) -> Edits:
    values, (low, high) = rows[name], rows.columns[name].bounds
    steps = rng.integers(1, spread + 1, len(rows)) * step
    if values.type != WHOLE:
        return {name: _plus(values, steps * rng.choice([1, -1 if spread > 1 else 1], len(rows)))}
    numbers = values.fill_null(0).to_numpy() + steps
    # A narrow type has its free numbers below.
    is_over = numbers > high
    below = rng.integers(max(low, 1), min(high, 2**62) + 1, len(rows))
    return {name: pa.array(np.where(is_over, below, numbers))}
