"""Drawing replacements. Each row gets a number in each column, and the number gives the value."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from synthtab.cells import Ints, Rows
from synthtab.errors import SynthtabError
from synthtab.identifiers.dice import Dice
from synthtab.identifiers.kinds import Identifier
from synthtab.identifiers.pools import EITHER, Pools, Supply, check_locale
from synthtab.identifiers.sex import sexes_of


class Inventor:
    """Invents the identifier columns of `total_rows` rows, chunk after chunk, in flat memory."""

    def __init__(
        self,
        identifiers: Mapping[str, Identifier],
        total_rows: int,
        rng: np.random.Generator,
        locale: str,
        first_row: int = 0,
    ) -> None:
        if identifiers:
            check_locale(locale)
        dice = Dice(int(rng.integers(2**63)))
        pools = Pools(locale, dice.named("pools"))
        self._names = list(identifiers)
        self._total_rows = total_rows
        self._drawn = first_row
        self._plans: dict[str, _Plan] = {}
        for name in _leaders_first(identifiers):
            repeats = identifiers[name].repeats
            units = (
                total_rows if repeats.follows is None else self._plans[repeats.follows].supply.size
            )
            person = repeats.follows if repeats.same_person else name
            supply = Supply(units, dice.named(f"values {person}"), pools, name)
            self._plans[name] = _Plan(name, identifiers[name], supply)

    def draw(self, count: int, modelled: Rows | None = None) -> dict[str, pd.Series]:
        """The next `count` rows, as text. Names agree with the sex in those rows' `modelled`."""
        if self._drawn + count > self._total_rows:
            raise ValueError(f"This inventor was made for {self._total_rows} rows.")
        rows = np.arange(self._drawn, self._drawn + count)
        self._drawn += count
        numbers: dict[str | None, Ints] = {None: rows}
        for name, plan in self._plans.items():
            numbers[name] = plan.number(numbers[plan.repeats.follows], rows)
        return {
            name: self._plans[name].write(numbers[name], modelled or {}) for name in self._names
        }


class _Plan:
    """Deals a column's units out to its values: shuffled, they are cut into runs, then blanks."""

    def __init__(self, name: str, identifier: Identifier, units: Supply) -> None:
        self.repeats, self._form = identifier.repeats, identifier.form
        self._sex_column = identifier.sex_column
        self._units = max(units.size, 1)
        self._dice = units.dice.named(f"repeats {name}")
        shares = np.cumsum([0.0, *self.repeats.blanks.values()])
        self._blank_starts = np.round(self._units * (1 - shares[-1] + shares[:-1]))
        filled = round(self._units * (1 - shares[-1]))

        sizes, weights = np.array(self.repeats.sizes or [(1.0, 1.0)]).T
        values = np.cumsum([0, *weights]) * filled / (sizes @ weights)
        self._ramp = np.cumsum([0, *(np.diff(values) * sizes)]), values
        size = self._units if self.repeats.same_person else max(1, int(np.ceil(values[-1] - 1e-6)))
        if size > self._form.capacity and not self.repeats.sizes and self.repeats.follows is None:
            raise SynthtabError(
                f"The column {name!r} is unique, but its pattern has only "
                f"{self._form.capacity:,} values and {size:,} are needed. Ask for fewer rows, or "
                "drop the column in a schema file."
            )
        self.supply = replace(units, size=min(size, self._form.capacity))

    def number(self, units: Ints, rows: Ints) -> Ints:
        """The number of each row's value. -1, -2, ... stand for the ways to write a blank."""
        led = units >= 0
        # A value with nothing to follow, such as a guest's name, borrows some other unit.
        borrowed = self.supply.dice.named("borrowed").below(rows, self._units)
        numbers = places = np.where(led, units, borrowed)
        if self.repeats.sizes or self.repeats.blanks:
            places = self._dice.shuffle(places, self._units)
        if self.repeats.sizes:
            numbers = np.interp(places + 0.5, *self._ramp).astype(np.int64)
        elif not self.repeats.same_person:
            numbers = places
        blank = np.searchsorted(self._blank_starts, places, side="right")
        numbers = np.where(blank > 0, -1 - blank, numbers % self.supply.size)
        alone = self._dice.weighted(rows, [1 - self.repeats.alone, self.repeats.alone]) > 0
        # People never run out, so an address without a name can be a new one, and stay unique.
        strays = self._units + rows if self.repeats.same_person else borrowed % self.supply.size
        return np.where(led, numbers, np.where(alone, strays, -1))

    def write(self, numbers: Ints, modelled: Rows) -> pd.Series:
        stated = modelled.get(self._sex_column) if self._sex_column else None
        codes, pairs = pd.factorize(3 * numbers + (EITHER if stated is None else sexes_of(stated)))
        distinct, sexes = np.divmod(pairs, 3)
        filled = distinct >= 0
        texts = np.empty(len(distinct), dtype=object)
        texts[filled] = self._form.write(
            distinct[filled], replace(self.supply, sexes=sexes[filled])
        )
        texts[~filled] = np.array(["", *self.repeats.blanks], dtype=object)[-1 - distinct[~filled]]
        return pd.Series(texts[codes], dtype=str)


def _leaders_first(identifiers: Mapping[str, Identifier]) -> list[str]:
    leaders = {
        name: [] if identifier.repeats.follows is None else [identifier.repeats.follows]
        for name, identifier in identifiers.items()
    }
    return list(TopologicalSorter(leaders).static_order())
