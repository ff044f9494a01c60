"""A residual for events that must all fall before the table's last date."""

import numpy as np

from synthtab.core.arrays import Array, namespace
from synthtab.core.records import stored
from synthtab.rules import AnyRows


@stored("Pace")
class Pace:
    """The gap since the previous event, measured against the time and the events that are left.

    If those fall at random before `end`, it is exponential, however many they are. A plain gap
    knows nothing of the end, and leaves the last events of long histories piled up against it.
    """

    previous: str
    place: str
    count: str
    end: float = np.nan

    @property
    def sources(self) -> tuple[str, ...]:
        return self.previous, self.place, self.count

    def value(self, rows: AnyRows) -> Array:
        """[rows, 3]: the previous time, the time that is left, and the events that are."""
        previous, place, count = (rows[name].numbers for name in self.sources)
        xp, room = namespace(previous), self.end - previous
        return xp.stack(
            [previous, xp.where(room > 0, room, np.nan), (count - place + 1).clip(min=1)], 1
        )

    def residual(self, numbers: Array, value: Array) -> Array:
        previous, room, events = value.T
        return -events * namespace(numbers).log1p(-((numbers - previous) / room).clip(max=1 - 1e-9))

    def restore(self, residual: Array, value: Array) -> Array:
        previous, room, events = value.T
        return previous - room * namespace(previous).expm1(-residual / events)
