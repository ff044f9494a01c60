"""Drawing replacements. Each row gets a number in each column, and the number gives the value."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints, Rows, take
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.fingerprint import fingerprint_of
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.core.wording import listed
from synthtab.identifiers.generation.embedding import Embedder
from synthtab.identifiers.generation.plan import ColumnPlan
from synthtab.identifiers.generation.pools import FakerPools, Texts, WriteContext, check_locale
from synthtab.identifiers.generation.repeats import ON_ITS_OWN
from synthtab.identifiers.kinds import Identifier

MOST_TRIES = 20  # for a value that no row was given, where values may repeat


class IdentifierGenerator:
    """Invents the identifier columns of `total_rows` rows, chunk after chunk, in flat memory."""

    def __init__(
        self,
        identifiers: Mapping[str, Identifier],
        total_rows: int,
        rng: np.random.Generator,
        locale: str,
        first_row: int = 0,
        keys: Collection[str] = (),
        position: Position | None = None,
        given: Mapping[str, pd.Series] | None = None,
    ) -> None:
        """`keys` never run out of values. Past the last of their pattern, they grow a number.

        `given` has the user's own texts for all the rows, with "" where one is to be invented.
        """
        if identifiers:
            check_locale(locale)
        position, seed = position or Position(), int(rng.integers(2**63))
        root, firsts = CounterRNG(position.seed or seed), position.counts.copy()
        position.seed, pools = root.key, FakerPools(locale, root.named("pools"))
        self._given = {n: _GivenTexts(t) for n, t in (given or {}).items() if n in identifiers}
        identifiers = {
            name: _as_given(each) if name in self._given else each
            for name, each in identifiers.items()
        }
        self._names = list(identifiers)
        self._total_rows = total_rows
        self._drawn = first_row
        self._plans: dict[str, ColumnPlan] = {}
        follows = {name: each.repeats.follows for name, each in identifiers.items()}
        leaders = {name: [leader] if leader else [] for name, leader in follows.items()}
        for name in TopologicalSorter(leaders).static_order():
            repeats, grows = identifiers[name].repeats, name in keys or name in self._given
            units = self._plans[repeats.follows].context.size if repeats.follows else total_rows
            person = repeats.follows if repeats.follows and repeats.same_person else name
            context = WriteContext(
                units, root.named(f"values {person}"), pools, name, first=firsts[person]
            )
            self._plans[name] = ColumnPlan(
                identifiers[name], context, position, person, grows=grows
            )
        held = {
            n: each.embedding.columns if each.embedding else [] for n, each in identifiers.items()
        }
        self._order = list(TopologicalSorter(held).static_order())
        self._embedders = {
            name: Embedder(
                each.embedding,
                each.format,
                None if each.repeats.recurs else first_row,
                position[name],
            )
            for name, each in identifiers.items()
            if each.embedding
        }

    def draw(self, count: int, modelled: Rows | None = None) -> dict[str, pd.Series]:
        """The next `count` rows, as text. Names agree with the sex in those rows' `modelled`."""
        return self.embedded(self.draw_marked(count, modelled or {}), modelled or {})

    def embedded(self, drawn: Mapping[str, pd.Series], modelled: Rows) -> dict[str, pd.Series]:
        """The rows drawn last, with their pieces in the place of marks, and any given texts."""
        whole = dict(drawn)
        for name in self._order:
            if embedder := self._embedders.get(name):
                invented = {n: Cells.of_labels(whole[n]) for n in embedder.columns if n in whole}
                modelled = {**modelled, **invented}
                whole[name] = embedder.filled(whole[name], modelled)
            if name in self._given:
                whole[name] = self._around_given(name, whole[name], modelled)
        return whole

    def _around_given(self, name: str, invented: pd.Series, modelled: Rows) -> pd.Series:
        """An invented text that some row was given gives way to one of a later batch.

        Where values may repeat, as initials do, the given rows may well have them all.
        """
        given, rows = self._given[name], np.arange(self._drawn - len(invented), self._drawn)
        texts, is_blank = given.texts[rows], given.texts[rows] == ""
        texts[is_blank], skipped = invented.to_numpy()[is_blank], 0
        tries = math.inf if self._plans[name].context.repeating == "never" else MOST_TRIES
        while (tries := tries - 1) >= 0 and (clashes := is_blank & given.has(texts)).any():
            skipped += self._total_rows * (2 if self._plans[name].repeats.same_person else 1)
            cells = take(modelled, clashes)
            others = self._plans[name].write(rows[clashes], cells, skipped=skipped)
            embedder = self._embedders.get(name)
            texts[clashes] = embedder.filled(others, cells) if embedder else others
        return pd.Series(texts, dtype=str)

    def draw_marked(self, count: int, modelled: Rows) -> dict[str, pd.Series]:
        if self._drawn + count > self._total_rows:
            raise ValueError(f"This generator was made for {self._total_rows} rows.")
        rows = np.arange(self._drawn, self._drawn + count)
        self._drawn += count
        numbers: dict[str | None, Ints] = {None: rows}
        for name, plan in self._plans.items():
            numbers[name] = plan.number(numbers[plan.repeats.follows], rows)
            numbers[name] = plan.gathered(numbers[name], modelled)
            if name in self._given and not plan.repeats.same_person:
                numbers[name] = self._given[name].numbers[rows]
        return {name: self._write(name, numbers, modelled) for name in self._names}

    def _write(self, name: str, numbers: Mapping[str | None, Ints], modelled: Rows) -> pd.Series:
        plan = self._plans[name]
        texts = plan.write(numbers[name], modelled)
        if (middle := plan.middle_column) not in self._plans:
            return texts
        # In a table with levels, the network says which identifiers are blank.
        is_blank = (numbers[middle] < 0) | (middle in modelled and modelled[middle].blank)
        shorter = plan.write(numbers[name], modelled, has_middle=False) if is_blank.any() else texts
        return texts.mask(is_blank, shorter)


class _GivenTexts:
    """Rows with one text have one number, and so agree in the columns that follow this one."""

    def __init__(self, texts: pd.Series) -> None:
        self.texts, rows = texts.to_numpy(object), np.arange(len(texts))
        firsts = pd.Series(rows).groupby(self.texts).transform("first")
        self.numbers = np.where(self.texts == "", rows, firsts)
        self._taken = set(map(_comparable, self.texts)) - {""}

    def has(self, texts: Texts) -> Bools:
        return np.array([_comparable(text) in self._taken for text in texts], dtype=bool)


def _comparable(text: str) -> str:
    """As a database, or a column of numbers, may compare keys."""
    return text.casefold().removesuffix(".0").lstrip("0") or text[:1]


def _as_given(identifier: Identifier) -> Identifier:
    """Each blank among given texts gets a value, and one of its own."""
    repeats = replace(identifier.repeats, blanks={}, alone=1.0)
    return replace(identifier, repeats=repeats if repeats.same_person else ON_ITS_OWN)


def note_patterns(identifiers: Mapping[str, Identifier], position: Position) -> None:
    """Another fit may have learned other patterns, which number their values in another way."""
    known, changed = position["patterns"].counts, []
    for name, each in identifiers.items():
        pattern = fingerprint_of({}, each.format)
        changed += [name] * (known.get(name, pattern) != pattern and not each.may_repeat)
        known[name] = pattern
    if changed:
        notify(
            [
                f"Earlier batches came from a model with another pattern for {listed(changed)}, "
                "so some of their values may come again."
            ]
        )
