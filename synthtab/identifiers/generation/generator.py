"""Drawing replacements. Each row gets a number in each column, and the number gives the value."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Rows
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.identifiers.generation.embedding import Embedder
from synthtab.identifiers.generation.keys import Serial
from synthtab.identifiers.generation.own import OwnValues
from synthtab.identifiers.generation.people import sexes_of
from synthtab.identifiers.generation.phones import Phones
from synthtab.identifiers.generation.pools import (
    EITHER,
    FakerPools,
    Repeating,
    WriteContext,
    check_locale,
)
from synthtab.identifiers.kinds import Identifier

_OUT_OF_FICTION = (
    "Column {!r} needs more numbers than the {:,} that are set aside for fiction. The others are "
    "random, and may be someone's."
)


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
    ) -> None:
        """`keys` never run out of values. Past the last of their pattern, they grow a number."""
        if identifiers:
            check_locale(locale)
        root = CounterRNG(int(rng.integers(2**63)))
        pools = FakerPools(locale, root.named("pools"))
        self._names = list(identifiers)
        self._total_rows = total_rows
        self._drawn = first_row
        self._plans: dict[str, _ColumnPlan] = {}
        follows = {name: each.repeats.follows for name, each in identifiers.items()}
        leaders = {name: [leader] if leader else [] for name, leader in follows.items()}
        for name in TopologicalSorter(leaders).static_order():
            repeats = identifiers[name].repeats
            units = self._plans[repeats.follows].context.size if repeats.follows else total_rows
            person = repeats.follows if repeats.same_person else name
            context = WriteContext(units, root.named(f"values {person}"), pools, name)
            self._plans[name] = _ColumnPlan(name, identifiers[name], context, name in keys)
        held = {n: each.embedding.columns for n, each in identifiers.items() if each.embedding}
        self._embedders = {
            name: Embedder(each.embedding, each.format, None if each.repeats.recurs else first_row)
            for name in TopologicalSorter(held).static_order()
            if (each := identifiers.get(name)) and each.embedding
        }

    def draw(self, count: int, modelled: Rows | None = None) -> dict[str, pd.Series]:
        """The next `count` rows, as text. Names agree with the sex in those rows' `modelled`."""
        return self.embedded(self.draw_marked(count, modelled or {}), modelled or {})

    def embedded(self, drawn: Mapping[str, pd.Series], modelled: Rows) -> dict[str, pd.Series]:
        """With pieces of the rows in the place of the keys' marks."""
        whole = dict(drawn)
        for name, embedder in self._embedders.items():
            invented = {n: Cells.of_labels(whole[n]) for n in embedder.columns if n in whole}
            whole[name] = embedder.filled(whole[name], {**modelled, **invented})
        return whole

    def draw_marked(self, count: int, modelled: Rows) -> dict[str, pd.Series]:
        if self._drawn + count > self._total_rows:
            raise ValueError(f"This generator was made for {self._total_rows} rows.")
        rows = np.arange(self._drawn, self._drawn + count)
        self._drawn += count
        numbers: dict[str | None, Ints] = {None: rows}
        for name, plan in self._plans.items():
            numbers[name] = plan.number(numbers[plan.repeats.follows], rows)
            numbers[name] = plan.gathered(numbers[name], modelled)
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


def _repeating(identifier: Identifier) -> Repeating:
    """Labels that recur are drawn afresh, so that all of the user's own values get their turn."""
    if identifier.kind == "text" and identifier.repeats.sizes:
        return "freely"
    return "if they run out" if identifier.may_repeat or identifier.repeats.recurs else "never"


class _ColumnPlan:
    """Gives each unit (see `Repeats`) a value: shuffled units are cut into runs, then blanks."""

    def __init__(self, name: str, identifier: Identifier, units: WriteContext, grows: bool) -> None:
        self.repeats, self._format = identifier.repeats, identifier.format
        self._sex_column, self.middle_column = identifier.sex_column, identifier.middle_column
        self._embedding = identifier.embedding
        units = replace(units, repeating=_repeating(identifier))
        if isinstance(self._format, OwnValues) and units.repeating == "freely":
            self.repeats = replace(self.repeats, sizes=())
        self._units = max(units.size, 1)
        self._rng = units.rng.named(f"repeats {name}")
        shares = np.cumsum([0.0, *self.repeats.blanks.values()])
        self._blank_starts = np.round(self._units * (1 - shares[-1] + shares[:-1]))
        filled = round(self._units * (1 - shares[-1]))

        sizes, weights = np.array(self.repeats.sizes or [(1.0, 1.0)]).T
        values = np.cumsum([0, *weights]) * filled / (sizes @ weights)
        self._ramp = np.cumsum([0, *(np.diff(values) * sizes)]), values
        size = self._units if self.repeats.same_person else max(1, int(np.ceil(values[-1] - 1e-6)))
        is_unique = not self.repeats.recurs
        # A counter with blanks still counts in order, and passes over them.
        self._counts = is_unique and isinstance(self._format, Serial) and self._format.ordered
        size, grows = self._units if self._counts else size, grows or bool(self._embedding)
        self._grows = grows and is_unique and size > self._format.capacity
        if size > self._format.capacity and is_unique and not grows:
            raise SynthtabError(
                f"The column {name!r} is unique, but its pattern has only "
                f"{self._format.capacity:,} values and {size:,} are needed. Ask for fewer rows, or "
                "drop the column in a schema file."
            )
        if isinstance(self._format, Phones) and size > (fictional := self._format.fictional):
            notify([_OUT_OF_FICTION.format(name, fictional)])
        self.context = replace(units, size=min(size, self._format.capacity))

    def gathered(self, numbers: Ints, modelled: Rows) -> Ints:
        if not (self._embedding and self.repeats.sizes):
            return numbers
        moved = self._embedding.gathered(numbers, modelled, self._rng) % self.context.size
        return np.where(numbers < 0, numbers, moved)

    def number(self, units: Ints, rows: Ints) -> Ints:
        """The number of each row's value. -1, -2, ... stand for the ways to write a blank."""
        linked = units >= 0
        # A value with nothing to follow, such as a guest's name, borrows some other unit.
        borrowed = self.context.rng.named("borrowed").below(rows, self._units)
        numbers = places = np.where(linked, units, borrowed)
        if self.repeats.sizes or self.repeats.blanks:
            places = self._rng.shuffle(places, self._units)
        if self.repeats.sizes:
            numbers = np.interp(places + 0.5, *self._ramp).astype(np.int64)
        elif not (self.repeats.same_person or self._counts):
            numbers = places
        blank = np.searchsorted(self._blank_starts, places, side="right")
        numbers = np.where(
            blank > 0, -1 - blank, numbers if self._grows else numbers % self.context.size
        )
        alone = self._rng.weighted(rows, [1 - self.repeats.alone, self.repeats.alone]) > 0
        # People never run out, so an address without a name can be a new one, and stay unique.
        unlinked = self._units + rows if self.repeats.same_person else borrowed % self.context.size
        return np.where(linked, numbers, np.where(alone, unlinked, -1))

    def write(self, numbers: Ints, modelled: Rows, *, has_middle: bool = True) -> pd.Series:
        stated = modelled.get(self._sex_column) if self._sex_column else None
        codes, pairs = pd.factorize(3 * numbers + (EITHER if stated is None else sexes_of(stated)))
        distinct, sexes = np.divmod(pairs, 3)
        filled = distinct >= 0
        texts = np.empty(len(distinct), dtype=object)
        context = replace(self.context, sexes=sexes[filled], has_middle=has_middle)
        if self._grows:
            laps, numbers = np.divmod(distinct[filled], context.size)
            written = zip(self._format.write(numbers, context), laps.tolist(), strict=True)
            texts[filled] = [f"{text}{lap or ''}" for text, lap in written]
        else:
            texts[filled] = self._format.write(distinct[filled], context)
        texts[~filled] = np.array(["", *self.repeats.blanks], dtype=object)[-1 - distinct[~filled]]
        return pd.Series(texts[codes], dtype=str)
