"""Offsets from UTC: how they are written, and the time zone that explains them."""

import datetime as dt
import re
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from synthtab.core.cells import Floats, Ints
from synthtab.schema.clocks import MICRO
from synthtab.schema.texts import Texts, texts_of

Moments = NDArray[np.datetime64]  # in microseconds

_HOURS = {
    **dict.fromkeys(("Z", "UTC", "GMT", "WET"), 0),
    **{"BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "IST": 5.5},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
OFFSET = rf" ?(?:(?:UTC|GMT)?[-+](?:[01]\d|2[0-3])(?::?[0-5]\d){{0,2}}|{'|'.join(_HOURS)})"

# Many zones keep the same clocks. These are the names that people know them by.
_FAMILIAR = (
    *(f"Europe/{city}" for city in ("London", "Berlin", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    *("Australia/Sydney", "Pacific/Auckland"),
)

# Python's dates end at years 1 and 9999, and pandas before 3 finds offsets only within 1678-2261.
_EARLIEST, _LATEST = np.datetime64("1700-01-01", "us"), np.datetime64("2250-01-01", "us")


def offset_seconds(text: str) -> float:
    signed = re.search(r"([-+])(\d\d):?(\d\d)?:?(\d\d)?", text)
    if not signed:
        return _HOURS.get(text.strip(), np.nan) * 3600
    sign, hours, minutes, seconds = signed.groups("0")
    return int(sign + "1") * (int(hours) * 3600 + int(minutes) * 60 + int(seconds))


def offset_text(seconds: int) -> str:
    minutes, rest = divmod(abs(seconds), 60)
    text = f"{'-' if seconds < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{rest:02}" if rest else text


def spell_offsets(offsets: Ints, spellings: tuple[str, ...] = ()) -> Texts:
    known = {offset_seconds(text): text for text in reversed(spellings)}
    codes, distinct = pd.factorize(offsets)
    return texts_of([known.get(one) or offset_text(one) for one in distinct.tolist()]).take(codes)


def zone_name(zone: dt.tzinfo) -> str:
    try:
        return str(pa.lib.tzinfo_to_string(zone))
    except (pa.ArrowException, TypeError, ValueError):
        return "UTC"


def shift(moments: Moments, seconds: Floats | Ints) -> Moments:
    return moments + (np.nan_to_num(seconds).astype(np.int64) * MICRO).astype("m8[us]")


def offsets_at(instants: Moments, zone: str) -> Ints:
    """The zone's offset in seconds at each instant of UTC."""
    utc = pd.DatetimeIndex(np.clip(instants, _EARLIEST, _LATEST))
    wall = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return (wall.asi8 - utc.asi8) // MICRO


def to_instants(walls: Moments, zone: str) -> Moments:
    """The instants of UTC at which the zone's clocks show `walls`, or next do after a gap."""
    earlier = shift(walls, -offsets_at(walls - np.timedelta64(1, "D"), zone))
    later = shift(walls, -offsets_at(walls + np.timedelta64(1, "D"), zone))

    def shown(instants: Moments) -> NDArray[np.bool_]:
        return shift(instants, offsets_at(instants, zone)) == walls

    # A skipped time waits for the gap to end. Moved an hour on, it would overtake later times.
    skipped = np.where(later < earlier, earlier - (walls - walls.astype("M8[h]")), earlier)
    return np.where(shown(earlier), earlier, np.where(shown(later), later, skipped))


def find_zone(instants: Moments, offsets: Floats) -> str | None:
    """A zone whose clocks have these offsets at these instants, as summer time gives."""
    distinct, firsts = np.unique(offsets, return_index=True)
    if len(distinct) == 1:
        return offset_text(int(distinct[0]))
    if len(distinct) > 3:
        return None
    probes = np.clip(instants[firsts], _EARLIEST, _LATEST).tolist()
    names = available_timezones() - {"localtime"}
    for name in sorted(names, key=lambda name: (name not in _FAMILIAR, name)):
        local = [probe.replace(tzinfo=dt.UTC).astimezone(ZoneInfo(name)) for probe in probes]
        likely = [one.utcoffset() for one in local] == [dt.timedelta(0, one) for one in distinct]
        if likely and np.array_equal(offsets_at(instants, name), offsets):
            return name
    return None
