"""Dates and timestamps, as seconds since 1970 on a wall clock."""

import re
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.records import stored
from synthtab.schema import clocks, zones
from synthtab.schema import texts as tx
from synthtab.schema.clocks import MICRO, MICRO_DAY, Clock, Parts, to_micros
from synthtab.schema.kinds.calendars import Calendar, Days, candidates, is_buddhist
from synthtab.schema.kinds.eras import are_ends, are_far, are_recent, lie_far, new_year
from synthtab.schema.kinds.format import Decision, Format, Hints, fits, reason_for
from synthtab.schema.kinds.orders import YEAR, Reading, choose
from synthtab.schema.texts import Texts
from synthtab.schema.values import RarityThreshold, Values

_JOINER = r"T|,? {1,2}| at |[_:]"
_CLOCK_ONWARDS = re.compile(rf"({_JOINER})\d\d?:\d\d.*|(?<=^\d{{8}})T?\d{{6}}Z?$")
_SAMPLE = 200
_MOSTLY = 0.9
_BUDDHIST_DOUBT = (
    "its years were read as Thai Buddhist years, so 2567 is 2024. They are written as they came, "
    "but rules, year(), messages and the report use Gregorian years"
)
_NAT = np.datetime64("NaT", "us")


@stored("Time")
class Time(Format):
    calendar: Calendar = field(default_factory=Calendar)
    others: tuple[Calendar, ...] = ()  # which are read, but never written
    clock: Clock | None = None
    joiner: str = " "
    bare_midnight: bool = False
    zone: str | None = None  # whose wall clock the numbers are on, if there is no `reference`
    offsets: tuple[str, ...] = ()  # as they are written
    shares: tuple[float, ...] = ()  # of the offsets, where no one zone explains them
    reference: int | None = None  # the seconds from UTC of a clock that other columns are on too
    companions: tuple[str, ...] = ()  # the columns, with this one, that have one offset in a row
    far: bool = False  # whether dates before 1000 and from 2200 on are ordinary in this column

    kinds = ("date", "timestamp")
    measure = "time"

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        formats = cls._candidates(values, hints)
        if (chosen := hints.chosen.get("day_first")) is not None:
            formats = [fmt for fmt in formats if fmt.day_first == chosen] or formats
        if not formats:
            return None
        readings = [fmt.read_any(values) for fmt in formats]
        scores = [values.filled[~np.isnan(numbers)].sum() for numbers in readings]
        best = [index for index, score in enumerate(scores) if score == max(scores)]
        equals = [Reading(formats[i].calendar, formats[i].day_first, readings[i]) for i in best]
        place, proven, assumed = choose(equals, hints.usual)
        index = best[place]
        fmt, numbers, era = formats[index]._in_era(values, readings[index], hints)
        read = ~np.isnan(numbers)
        if not fits(values, read, hints) or not (
            hints.kind or fmt._is_likely(values, numbers, hints)
        ):
            return None
        fmt = replace(fmt, far=lie_far(numbers[read], values.filled[read]))
        fmt = fmt._learn(values, values.filled * read, hints.kind)
        doubts = [assumed] if assumed else []
        if fmt.others:
            doubts.insert(0, f"its dates are written in several ways, and become {fmt.describe()}")
        doubt = "; ".join([_BUDDHIST_DOUBT] * fmt.calendar.buddhist + doubts)
        reason = reason_for(f"{fmt.kind}s", values, read)
        return Decision(fmt, reason, numbers, era | proven, doubt)

    @classmethod
    def _candidates(cls, values: Values, hints: Hints) -> list[Self]:
        return [cls(first, tuple(rest)) for first, *rest in candidates(_sample_dates(values))]

    def _in_era(
        self, values: Values, numbers: Floats, hints: Hints
    ) -> tuple[Self, Floats, dict[str, Any]]:
        """The format, its numbers, and the settings that leap days prove.

        Years such as 2567 are Thai, unless a 29 February here or in another column rules it out.
        """
        dated = ~np.isnan(numbers) & ~are_ends(numbers)
        years = 1970 + numbers[dated] // YEAR
        counts = values.filled[dated]
        if values.typed.any() or counts[is_buddhist(years)].sum() <= _MOSTLY * counts.sum():
            return self, numbers, {}
        first, *others = (replace(c, buddhist=True) for c in (self.calendar, *self.others))
        thai = replace(self, calendar=first, others=tuple(others))
        unread = [values.filled[np.isnan(fmt.read(values.texts))].sum() for fmt in (self, thai)]
        gain = unread[0] - unread[1]
        proven = {"buddhist": bool(gain > 0)} if gain else {}
        is_thai = (hints.usual | proven).get("buddhist", True)
        return (thai, thai.read_any(values), proven) if is_thai else (self, numbers, proven)

    def _is_likely(self, values: Values, numbers: Floats, hints: Hints) -> bool:
        is_plain = not self.calendar.compact and "d" in self.calendar.layout
        return is_plain or are_recent(numbers, values.filled)

    def _learn(self, values: Values, counts: Ints, kind: str | None) -> Self:
        parts = self._split(values.texts)
        walls, offsets = self._moments(parts)
        counts = counts * ~np.isnat(walls)
        ordinary = counts * ~self.is_sentinel(walls.astype(np.int64) / MICRO)
        counts = ordinary if ordinary.any() else counts
        fmt = replace(self, calendar=self.calendar.learn(parts, counts))
        timed = tx.lengths(parts["hour"]) > 0
        if kind == "date" or not counts[timed].any():
            wants_clock = kind == "timestamp" and not values.typed.any()  # a dtype may lack one
            return replace(fmt, clock=Clock(fractions=(0,))) if wants_clock else fmt
        midnight = walls == walls.astype("M8[D]")
        fmt = replace(
            fmt,
            clock=Clock.learn(parts, counts),
            joiner=tx.commonest(parts["joiner"], counts * timed),
            bare_midnight=bool(counts[~timed].sum() > counts[timed & midnight].sum()),
        )
        zoned = (counts > 0) & ~np.isnan(offsets)
        if counts[zoned].sum() * 2 < counts.sum():
            return fmt
        written = tx.tally(parts["offset"], counts * zoned)
        instants = zones.shift(walls, -offsets)[zoned]
        zone = values.zone or zones.find_zone(instants, offsets[zoned])
        fmt = replace(fmt, bare_midnight=False, zone=zone, offsets=tuple(written))
        if zone is None:
            zone = zones.offset_text(int(zones.offset_seconds(fmt.offsets[0])))
            fmt = replace(fmt, zone=zone, shares=tuple(map(float, written.values())))
        return fmt

    @property
    def kind(self) -> str:
        return "timestamp" if self.clock else "date"

    @property
    def day_first(self) -> bool | None:
        orders = (calendar.day_first for calendar in (self.calendar, *self.others))
        return next((order for order in orders if order is not None), None)

    @property
    def settings(self) -> dict[str, Any]:
        return {} if self.day_first is None else {"day_first": self.day_first}

    @property
    def natural_dtype(self) -> str:
        return f"datetime64[us, {self.zone}]" if self.zone else "datetime64[us]"

    def describe(self) -> str:
        clock = self.joiner + self.clock.describe() if self.clock else ""
        offsets = " with offsets" if len(self.offsets) > 1 else "".join(self.offsets)
        return self.calendar.describe() + clock + offsets

    def canonical(self) -> "Time":
        clock = self.clock and Clock(seconds=self.clock.seconds, fractions=self.clock.fractions)
        return Time(clock=clock, zone=self.zone, reference=self.reference, far=self.far)

    def with_common(self, values: Values, rarity: RarityThreshold) -> Self:
        if not self.shares:
            return self
        written = self._split(values.texts)["offset"]
        groups = written.dictionary_encode().indices.fill_null(-1).to_numpy()
        is_kept = rarity.is_common(values, groups) & (tx.lengths(written) > 0)
        common = tx.tally(written, values.counts * is_kept)
        if not common:
            return replace(self, zone="UTC", offsets=(), shares=())
        total = sum(common.values())
        shares = tuple(round(count / total, 3) or 0.001 for count in common.values())
        zone = zones.offset_text(int(zones.offset_seconds(next(iter(common)))))
        return replace(self, zone=zone, offsets=tuple(common), shares=shares)

    def row_offsets(self, values: Values) -> np.ndarray[Any, Any]:
        """Each row's offset as it is written, or ""."""
        written = self._split(values.texts)["offset"].fill_null("")
        return values.per_row(written.to_numpy(zero_copy_only=False), "")

    def is_sentinel(self, numbers: Floats) -> Bools:
        return are_ends(numbers) if self.far else are_far(numbers)

    def read_any(self, values: Values) -> Floats:
        numbers = super().read_any(values)
        if not self.calendar.buddhist:
            return numbers
        iso = replace(self.canonical(), calendar=Calendar(buddhist=True)).read(values.texts)
        return np.where(np.isnan(iso), numbers, iso)

    def read(self, texts: Texts) -> Floats:
        walls = self.walls(texts)
        return np.where(np.isnat(walls), np.nan, walls.astype(np.int64) / MICRO)

    def walls(self, texts: Texts) -> zones.Moments:
        """What the clock that the numbers are on showed."""
        walls, offsets = self._moments(self._split(texts))
        zoned = ~np.isnan(offsets) & ~np.isnat(walls)
        if self.zone and self.reference is not None:
            instants = zones.shift(walls, -offsets)
            instants[~zoned] = zones.to_instants(walls[~zoned], self.zone)
            walls = instants + np.timedelta64(self.reference, "s")
        elif self.zone and zoned.any():
            instants = zones.shift(walls, -offsets)[zoned]
            walls[zoned] = zones.shift(instants, zones.offsets_at(instants, self.zone))
        for calendar in self.others:
            unread = np.isnat(walls)
            other = replace(self, calendar=calendar, others=())
            walls[unread] = other.walls(pc.filter(texts, unread))
        return walls

    def _split(self, texts: Texts) -> Parts:
        joiner, clock = _JOINER, clocks.clock_pattern()
        if self.calendar.compact:
            joiner, clock = "[T ]?", clocks.clock_pattern(r"\d\d", ":?")
        offset = f"(?P<offset>{zones.OFFSET})?"
        return tx.extract(texts, f"{self.calendar.pattern}(?:(?P<joiner>{joiner}){clock}{offset})?")

    def _moments(self, parts: Parts) -> tuple[zones.Moments, Floats]:
        """The time as written, and its offset in seconds or NaN."""
        micros = clocks.read_clock(parts)
        valid = micros <= MICRO_DAY
        walls = self.calendar.read(parts) + np.where(valid, micros, 0).astype(int).astype("m8[us]")
        return np.where(valid, walls, _NAT), tx.look_up(parts["offset"], zones.offset_seconds)

    def spell(self, numbers: Floats, keys: Floats | None = None) -> Texts:
        """Where offsets are drawn, times with equal `keys` get the same one."""
        offsets: Texts | str = ""
        if self.zone:
            numbers, offsets = self._in_zone(numbers, self.zone, numbers if keys is None else keys)
        walls = self._rounded(numbers)
        days = walls.astype("M8[D]")
        return self._written(days, (walls - days).astype(np.int64), offsets)

    def _written(self, days: Days, micros: Ints, offsets: Texts | str) -> Texts:
        dates = self.calendar.spell(days)
        if self.clock is None:
            return dates
        stamps = tx.join(dates, self.joiner, self.clock.spell(micros), offsets)
        return tx.choose(micros == 0, dates, stamps) if self.bare_midnight else stamps

    def _rounded(self, numbers: Floats) -> zones.Moments:
        """The nearest times that the spelling can show."""
        first = self.calendar.first_year
        years = (first, first + 100) if "%y" in self.calendar.layout else (1, 10_000)
        start, end = map(new_year, years)
        micros, step = to_micros(np.clip(numbers, start, end)), MICRO_DAY
        if self.clock:
            micros, step = self.clock.round(micros), self.clock.step
        elif "d" not in self.calendar.layout:
            micros = micros + 14 * MICRO_DAY  # to the nearest first of a month
        return np.minimum(micros, int(end) * MICRO - step).astype("M8[us]")

    def _in_zone(self, numbers: Floats, zone: str, keys: Floats) -> tuple[Floats, Texts]:
        """The times to write, and their offsets."""
        if self.reference is None:
            walls = self._rounded(numbers)
            numbers = zones.to_instants(walls, zone).astype(np.int64) / MICRO
        else:
            numbers = numbers - self.reference
        if not self.shares:
            instants = to_micros(np.clip(numbers, new_year(1), new_year(10_000)))
            offsets = zones.offsets_at(instants.astype("M8[us]"), zone)
            return numbers + offsets, zones.spell_offsets(offsets, self.offsets)
        # A hash draws the offsets in their shares, with no random state to carry between chunks.
        draws = pd.util.hash_array(keys) / 2.0**64 * sum(self.shares)
        chosen = np.searchsorted(np.cumsum(self.shares)[:-1], draws)
        written = tx.texts_of(self.offsets).take(chosen)
        return numbers + tx.look_up(written, zones.offset_seconds), written


def _sample_dates(values: Values) -> list[str]:
    """Some of the column's values, without their clocks."""
    filled = np.flatnonzero(values.filled)
    sample = values.texts.take(filled[:: len(filled) // _SAMPLE + 1]).to_pylist()
    return [_CLOCK_ONWARDS.sub("", text, count=1) for text in sample if len(text) < 64]
