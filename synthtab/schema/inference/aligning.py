"""Putting a table's zoned timestamps on one clock, so that their orders and gaps are true ones."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import DAY, Floats, Ints
from synthtab.schema import zones
from synthtab.schema.clocks import to_micros
from synthtab.schema.column import Column
from synthtab.schema.kinds.time import Time
from synthtab.schema.values import Values

_POINT_MASS_SHARE = 0.02


def aligned(columns: Sequence[Column], values: Mapping[str, Values]) -> tuple[Column, ...]:
    formats = {c.name: c.format for c in columns if isinstance(c.format, Time) and c.format.zone}
    if len(formats) > 1:
        formats = _sharing_offsets(_on_one_clock(formats, values), values)
    return tuple(replace(c, format=formats.get(c.name, c.format)) for c in columns)


def _on_one_clock(formats: dict[str, Time], values: Mapping[str, Values]) -> dict[str, Time]:
    """The first column's usual offset, unless the table keeps to the hours of its one zone."""
    readings = [_instants_and_offsets(fmt, values[name]) for name, fmt in formats.items()]
    has_one_zone = len({fmt.zone for fmt in formats.values()}) == 1
    if has_one_zone and any(_keeps_local_hours(*reading) for reading in readings):
        return formats
    usual = next((statistics.mode(offsets.tolist()) for _, offsets in readings if len(offsets)), 0)
    return {name: replace(fmt, reference=usual) for name, fmt in formats.items()}


def _instants_and_offsets(fmt: Time, values: Values) -> tuple[Floats, Ints]:
    instants = values.per_row(replace(fmt, reference=0).read_any(values), np.nan)
    instants = instants[~np.isnan(instants) & ~fmt.is_sentinel(instants)]
    return instants, zones.offsets_at(to_micros(instants).astype("M8[us]"), fmt.zone or "UTC")


def _keeps_local_hours(instants: Floats, offsets: Ints) -> bool:
    """Whether ignoring summer time would blur opening hours, or split a peak such as midnight."""
    local, steady = (instants + offsets) % DAY, (instants + offsets[:1]) % DAY
    hours = [len(np.unique(clock // 3600)) for clock in (local, steady)]
    peaks = [np.unique(clock, return_counts=True)[1].max(initial=0) for clock in (local, steady)]
    return hours[0] < hours[1] or peaks[0] - peaks[1] > max(2, _POINT_MASS_SHARE * len(instants))


def _sharing_offsets(formats: dict[str, Time], values: Mapping[str, Values]) -> dict[str, Time]:
    """Columns whose offsets vary from row to row, but agree within one, draw them together."""
    written = {name: fmt.row_offsets(values[name]) for name, fmt in formats.items() if fmt.shares}
    groups: dict[str, list[str]] = {}
    for name in written:
        first = next((first for first in groups if _agree(written[first], written[name])), name)
        groups.setdefault(first, []).append(name)
    shared = dict(formats)
    for first, group in groups.items():
        offsets, shares, names = formats[first].offsets, formats[first].shares, tuple(group)
        for name in names if len(names) > 1 else ():
            shared[name] = replace(formats[name], offsets=offsets, shares=shares, companions=names)
    return shared


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether they differ under half as often as they would by chance."""
    both = (first != "") & (second != "")
    first, second = first[both], second[both]
    by_chance = (first != np.random.default_rng(0).permutation(second)).sum()
    return bool(2 * (first != second).sum() < by_chance)
