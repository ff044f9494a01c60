"""Hours, minutes and seconds, as timestamps, times of day and durations all write them."""

from typing import Self

import numpy as np
import pyarrow.compute as pc

from synthtab.core.cells import DAY, Bools, Floats, Ints
from synthtab.core.records import stored
from synthtab.schema import texts as tx
from synthtab.schema.texts import Texts

MICRO = 1_000_000  # microseconds are the finest step that a float holds on today's dates
MICRO_DAY = DAY * MICRO

HALF = r"\pZ?[AaPp]\.?[Mm]\.?"

Parts = dict[str, Texts]


def clock_pattern(hour: str = r"\d{1,2}", colon: str = ":") -> str:
    return (
        rf"(?P<hour>{hour})(?P<colon>{colon})(?P<minute>[0-5]\d)"
        rf"(?:{colon}(?P<second>[0-5]\d)(?:(?P<point>[.,])(?P<fraction>\d{{1,9}}))?)?"
        f"(?P<half>{HALF})?"
    )


def read_clock(parts: Parts) -> Floats:
    """Microseconds from the groups of `clock_pattern`. An absent clock is 0, a wrong one NaN."""
    hour, minute, second = (
        np.nan_to_num(tx.to_floats(parts[name])) for name in ("hour", "minute", "second")
    )
    fraction = tx.to_floats(pc.utf8_slice_codeunits(pc.utf8_rpad(parts["fraction"], 6, "0"), 0, 6))
    half = tx.look_up(parts["half"], lambda word: 12 * ("p" in word.lower()) if word else np.nan)
    hour = np.where(np.isnan(half), hour, np.where(hour <= 12, hour % 12 + half, np.nan))
    return (hour * 3600 + minute * 60 + second) * MICRO + fraction


def to_micros(seconds: Floats) -> Ints:
    whole = np.floor(seconds)
    return whole.astype(np.int64) * MICRO + np.rint((seconds - whole) * MICRO).astype(np.int64)


@stored("Clock")
class Clock:
    hour_width: int = 2
    colon: str = ":"
    seconds: bool = True
    point: str = "."
    fractions: tuple[int, ...] = (0, 6)  # a time takes the first of these widths that holds it
    halves: tuple[str, ...] = ()  # the words for morning and afternoon on a 12-hour clock

    @classmethod
    def learn(cls, parts: Parts, counts: Ints) -> Self:
        counts = counts * (tx.lengths(parts["hour"]) > 0)

        def usual(name: str, default: str) -> str:
            return tx.commonest(parts[name], counts * (tx.lengths(parts[name]) > 0), default)

        half = usual("half", "")
        if counts[tx.lengths(parts["half"]) > 0].sum() * 2 < counts.sum():
            half = ""
        morning = half.replace("P", "A").replace("p", "a")
        return cls(
            hour_width=2 if is_padded(parts["hour"], counts, default=not half) else 1,
            colon=usual("colon", ":") if counts[tx.lengths(parts["colon"]) > 0].any() else "",
            seconds=bool(counts[tx.lengths(parts["second"]) > 0].any()),
            point=usual("point", "."),
            fractions=tuple(np.unique(tx.lengths(parts["fraction"])[counts > 0]).tolist()) or (0,),
            halves=(morning, morning.replace("A", "P").replace("a", "p")) if half else (),
        )

    @property
    def step(self) -> int:
        """The finest difference that this clock shows, in microseconds."""
        return 10 ** max(6 - self.fractions[-1], 0) if self.seconds else 60 * MICRO

    def round(self, micros: Ints) -> Ints:
        return (micros + self.step // 2) // self.step * self.step

    def spell(self, micros: Ints) -> Texts:
        seconds, fraction = np.divmod(micros, MICRO)
        hour = seconds // 3600
        shown = (hour + 11) % 12 + 1 if self.halves else hour
        parts = [tx.digits(shown, self.hour_width), self.colon, tx.digits(seconds // 60 % 60, 2)]
        if self.seconds:
            parts += [self.colon, tx.digits(seconds % 60, 2), self._spell_fraction(fraction)]
        if self.halves:
            parts.append(tx.choose(hour < 12, *self.halves))
        return tx.join(*parts)

    def describe(self) -> str:
        parts = ["h" * self.hour_width, "mm", "ss"][: 2 + self.seconds]
        fraction = self.point + "f" * self.fractions[-1] if self.fractions[-1] else ""
        return self.colon.join(parts) + fraction + "".join(self.halves[1:])

    def _spell_fraction(self, micros: Ints) -> Texts | str:
        spelled: Texts | str = ""
        for width in reversed(self.fractions):
            kept, lost = np.divmod(micros * 1000, 10 ** (9 - width))
            shown = tx.join(self.point, tx.digits(kept, width)) if width else ""
            spelled = tx.choose(lost == 0, shown, spelled)
        return spelled


def is_padded(field: Texts, counts: Ints, *, default: bool) -> bool:
    """Whether a field's values under ten have a leading zero; `default` if there are none."""
    small: Bools = tx.to_floats(field) < 10
    padded, bare = (counts[small & (tx.lengths(field) == width)].sum() for width in (2, 1))
    return bool(padded > bare) if padded or bare else default
