"""One identifier column: which number each row gets, and the value that a number gives."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, Rows
from synthtab.core.notices import notify
from synthtab.core.position import OutOfKeysError, Position
from synthtab.identifiers.generation.keys import Serial
from synthtab.identifiers.generation.own import OwnValues
from synthtab.identifiers.generation.people import sexes_of
from synthtab.identifiers.generation.phones import Phones
from synthtab.identifiers.generation.pools import EITHER, Repeating, Texts, WriteContext
from synthtab.identifiers.kinds import Identifier

_OUT_OF_FICTION = (
    "Column {!r} needs more numbers than the {:,} that are set aside for fiction. The others are "
    "random, and may be someone's."
)


def _repeating(identifier: Identifier) -> Repeating:
    """Labels that recur are drawn afresh, so that all of the user's own values get their turn."""
    if identifier.kind == "text" and identifier.repeats.sizes:
        return "freely"
    return "if they run out" if identifier.may_repeat or identifier.repeats.recurs else "never"


class ColumnPlan:
    """Gives each unit (see `Repeats`) a value: shuffled units are cut into runs, then blanks.

    Its numbers count from 0 in each batch. They are written as those from `units.first`, and the
    `position` of its `person` moves past them.
    """

    def __init__(
        self,
        identifier: Identifier,
        units: WriteContext,
        position: Position,
        person: str,
        *,
        grows: bool,
    ) -> None:
        name, first, self._position, self._person = units.column, units.first, position, person
        self.repeats, self._format = identifier.repeats, identifier.format
        self._sex_column, self.middle_column = identifier.sex_column, identifier.middle_column
        self._embedding = identifier.embedding
        units = replace(units, repeating=_repeating(identifier))
        if isinstance(self._format, OwnValues) and units.repeating == "freely":
            self.repeats = replace(self.repeats, sizes=())
        self._units = max(units.size, 1)
        self._rng = units.rng.named(f"repeats {name}" + f" from {first}" * bool(first))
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
        self._grows, capacity = grows and is_unique, self._format.capacity
        if first + size > capacity and is_unique and not grows:
            raise OutOfKeysError(
                f"The column {name!r} is unique, but its pattern has only {capacity:,} values and "
                f"{first + size:,} are needed{', with the earlier batches' * bool(first)}. Ask for "
                "fewer rows, or give the column a longer pattern in a schema file, or drop it "
                "there or with --column."
            )
        if isinstance(self._format, Phones) and first + size > self._format.fictional:
            notify([_OUT_OF_FICTION.format(name, self._format.fictional)])
        is_spent = first + size > capacity and not self._grows  # so its values come again
        self.context = replace(units, size=min(size, capacity), first=0 if is_spent else first)
        position.reach(person, first + (0 if self._counts else size))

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

    def write(
        self, numbers: Ints, modelled: Rows, *, has_middle: bool = True, skipped: int = 0
    ) -> pd.Series:
        """With `skipped`, they are those of a batch that begins so many numbers later."""
        stated = modelled.get(self._sex_column) if self._sex_column else None
        codes, pairs = pd.factorize(3 * numbers + (EITHER if stated is None else sexes_of(stated)))
        distinct, sexes = np.divmod(pairs, 3)
        filled = distinct >= 0
        texts = np.empty(len(distinct), dtype=object)
        first = self.context.first + skipped
        context = replace(self.context, first=first, sexes=sexes[filled], has_middle=has_middle)
        texts[filled] = self._spelled(first + distinct[filled], context)
        used = max(int(numbers.max(initial=-1)) + 1, 0 if self._counts else context.size)
        self._position.reach(self._person, first + used)
        texts[~filled] = np.array(["", *self.repeats.blanks], dtype=object)[-1 - distinct[~filled]]
        return pd.Series(texts[codes], dtype=str)

    def _spelled(self, numbers: Ints, context: WriteContext) -> Texts:
        """Past the last value of its pattern, a key goes round again with a number after it."""
        capacity, texts = self._format.capacity, np.empty(len(numbers), dtype=object)
        if not self._grows or max(context.end, int(numbers.max(initial=0)) + 1) <= capacity:
            texts[:] = self._format.write(numbers, context)
            return texts
        laps, numbers = np.divmod(numbers, capacity)
        for own, first in ((laps == 0, context.first), (laps > 0, 0)):
            if own.any():
                lap = replace(context, first=first, size=capacity - first)
                texts[own] = self._format.write(numbers[own], lap)
        texts[laps > 0] += laps[laps > 0].astype(str).astype(object)
        return texts
