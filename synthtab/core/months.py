"""Between days and months, both counted from 1 January 1970, in arrays or tensors of floats."""

import numpy as np

from synthtab.core.arrays import Array, integers, look_up, namespace

# The Gregorian calendar repeats every 400 years.
CYCLE_MONTHS, CYCLE_DAYS = 4800, 146_097
_FIRST_DAYS = np.arange(CYCLE_MONTHS).astype("M8[M]").astype("M8[D]").astype(float)


def first_day_of(months: Array) -> Array:
    cycles = months // CYCLE_MONTHS
    within = namespace(months).nan_to_num(months - cycles * CYCLE_MONTHS)
    return cycles * CYCLE_DAYS + look_up(_FIRST_DAYS, integers(within.clip(0, CYCLE_MONTHS - 1)))


def month_of(days: Array) -> Array:
    """No month starts five days off the mean length, so the guess is right or one too late."""
    xp = namespace(days)
    guess = xp.floor((days + 5) * (CYCLE_MONTHS / CYCLE_DAYS))
    return xp.where(first_day_of(guess) > days, guess - 1, guess)
