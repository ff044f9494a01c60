"""Putting a table's zoned timestamps on one clock, so that their orders and gaps are true ones."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthtab.cells import DAY, Floats, Ints
from synthtab.schema import zones
from synthtab.schema.clocks import to_micros
from synthtab.schema.column import Column
from synthtab.schema.kinds.time import Time
from synthtab.schema.values import Values

_SPIKE_SHARE = 0.02


def aligned(columns: Sequence[Column], values: Mapping[str, Values]) -> tuple[Column, ...]:
    forms = {c.name: c.form for c in columns if isinstance(c.form, Time) and c.form.zone}
    if len(forms) > 1:
        forms = _sharing_offsets(_on_one_clock(forms, values), values)
    return tuple(replace(c, form=forms.get(c.name, c.form)) for c in columns)


def _on_one_clock(forms: dict[str, Time], values: Mapping[str, Values]) -> dict[str, Time]:
    """The first column's usual offset, unless the table keeps to the hours of its one zone."""
    readings = [_instants_and_offsets(form, values[name]) for name, form in forms.items()]
    if len({form.zone for form in forms.values()}) == 1 and any(
        _keeps_local_hours(*reading) for reading in readings
    ):
        return forms
    usual = next((statistics.mode(offsets.tolist()) for _, offsets in readings if len(offsets)), 0)
    return {name: replace(form, reference=usual) for name, form in forms.items()}


def _instants_and_offsets(form: Time, values: Values) -> tuple[Floats, Ints]:
    instants = values.per_row(replace(form, reference=0).read_any(values), np.nan)
    instants = instants[~np.isnan(instants) & ~form.is_sentinel(instants)]
    return instants, zones.offsets_at(to_micros(instants).astype("M8[us]"), form.zone or "UTC")


def _keeps_local_hours(instants: Floats, offsets: Ints) -> bool:
    """Whether ignoring summer time would blur opening hours, or split a spike such as midnight."""
    local, steady = (instants + offsets) % DAY, (instants + offsets[:1]) % DAY
    hours = [len(np.unique(clock // 3600)) for clock in (local, steady)]
    spikes = [np.unique(clock, return_counts=True)[1].max(initial=0) for clock in (local, steady)]
    return hours[0] < hours[1] or spikes[0] - spikes[1] > max(2, _SPIKE_SHARE * len(instants))


def _sharing_offsets(forms: dict[str, Time], values: Mapping[str, Values]) -> dict[str, Time]:
    """Columns whose offsets vary from row to row, but agree within one, draw them together."""
    written = {name: form.row_offsets(values[name]) for name, form in forms.items() if form.shares}
    groups: dict[str, list[str]] = {}
    for name in written:
        first = next((first for first in groups if _agree(written[first], written[name])), name)
        groups.setdefault(first, []).append(name)
    return forms | {
        name: replace(
            forms[name],
            offsets=forms[first].offsets,
            shares=forms[first].shares,
            companions=tuple(group),
        )
        for first, group in groups.items()
        for name in group
        if len(group) > 1
    }


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether they differ under half as often as they would by chance."""
    both = (first != "") & (second != "")
    first, second = first[both], second[both]
    by_chance = (first != np.random.default_rng(0).permutation(second)).sum()
    return bool(2 * (first != second).sum() < by_chance)
