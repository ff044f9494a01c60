"""Finding a balance that adds up only once the rows of each date are put in order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Floats, Ints
from synthtab.core.precision import Precision
from synthtab.relational.booking import Booking
from synthtab.relational.finding.evidence import DIRTY, ENOUGH, Trait, Units

SEARCHED_ROWS = 20_000
MOST_NUMBERS = 30  # columns
_FEWEST_VALUES = 20  # of a balance
_ONE_AMOUNT = 0.05  # of the steps, the share that each amount must make


def find_booking(
    parents: Units, order: Trait, traits: Sequence[Trait], *, backwards: bool
) -> Booking | None:
    places = np.arange(len(parents.of_row)) * (-1 if backwards else 1)
    rows = np.lexsort([places, order.numbers, parents.of_row])[:SEARCHED_ROWS]
    owners, times = parents.of_row[rows], order.numbers[rows]
    goes_on = np.diff(owners) == 0
    is_tied = goes_on & (np.diff(times) == 0)
    is_plain = goes_on & ~np.append(is_tied[1:], False) & ~np.append(False, is_tied[:-1]) & ~is_tied
    if min(is_tied.sum(), is_plain.sum()) < 4 * ENOUGH:
        return None
    columns = [each for each in traits if each.measure == "number" and each is not order]
    numbers = {each.name: each.numbers[rows] for each in columns[:MOST_NUMBERS]}
    for name, balances in numbers.items():
        if booking := _running(name, numbers, np.flatnonzero(is_plain) + 1):
            amounts = np.stack([numbers[each] for each in booking.amounts], axis=1)
            booked = booking.order(owners, times, balances, amounts)
            as_listed, as_booked = (
                booking.fits(np.diff(balances[each]), amounts[each][1:])[goes_on].sum()
                for each in (slice(None), booked)
            )
            if as_booked - as_listed >= ENOUGH and as_booked >= (1 - DIRTY) * goes_on.sum():
                swapped = np.mean(np.diff(booked)[is_tied] < 0)
                return replace(booking, swapped=round(float(swapped), 2))
    return None


def _running(name: str, numbers: dict[str, Floats], rows: Ints) -> Booking | None:
    """If the others move this column in these rows, each of which has a date to itself."""
    balances = numbers[name]
    if len(np.unique(balances[rows])) < _FEWEST_VALUES:
        return None
    decimals = min(Precision.of(balances).decimals, 6)
    booking = Booking(name, (), 1.5 * 10.0**-decimals if decimals else 0.5)
    steps = balances[rows] - balances[rows - 1]
    fits = {
        other: booking.fits(steps, cells[rows, None]) & (steps != 0)
        for other, cells in numbers.items()
        if other != name
    }
    amounts = tuple(other for other in fits if fits[other].mean() >= _ONE_AMOUNT)
    explained = np.any([steps == 0, *(fits[other] for other in amounts)], axis=0)
    return replace(booking, amounts=amounts) if amounts and explained.mean() >= 1 - DIRTY else None
