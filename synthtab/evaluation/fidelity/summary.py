"""A column's mean, median and total, rounded or withheld so that no subject shows through."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.core.cells import DAY, Floats, Ints, Measure, headcount, ways_of
from synthtab.evaluation.study import Study, finite

DOMINANT = 0.9  # of the squared deviations


@dataclass(frozen=True)
class Averages:
    """Of one table. A figure is None where it is withheld, and times have no total."""

    mean: float | None = None
    median: float | None = None
    total: float | None = None


@dataclass(frozen=True)
class Summary:
    real: Averages
    synthetic: Averages


def summarise(study: Study, name: str) -> Summary | None:
    """The synthetic table may be a copy, so it is rounded and withheld as the real one is."""
    cells, measure, least = study.real.rows[name], study.measures[name], study.least(name)
    numbers, people = finite(cells), study.real.people[~np.isnan(cells.numbers)]
    if headcount(people) < least:
        return None
    centred = numbers - numbers.mean()
    places = _places(float(centred.std() / np.sqrt(headcount(people)) / 3), numbers.mean())
    mean_places = None if _is_dominated(centred, people, least) else places
    median_places = _median_places(numbers, people, least)

    def averages(values: Floats) -> Averages:
        if not len(values):
            return Averages()
        mean = _rounded(values.mean(), mean_places, measure, numbers)
        median = _rounded(np.median(values), median_places, measure, numbers)
        if mean_places is None or measure != "number":
            return Averages(mean, median)
        total, total_places = float(values.sum()), mean_places - int(math.log10(len(values)))
        return Averages(mean, median, round(total, total_places) + 0.0)

    return Summary(averages(numbers), averages(finite(study.synthetic.rows[name])))


def _places(precision: float, size: float) -> int:
    """The decimals that tell numbers so far apart. They are negative for tens and hundreds."""
    return -math.floor(math.log10(max(precision, 1e-9 * abs(size), 1e-100)))


def _rounded(value: float, places: int | None, measure: Measure, real: Floats) -> float | None:
    if places is None:
        return None
    value = round(float(value), places) + 0.0
    for unit in {"time": (DAY, 60), "seconds": (60,)}.get(measure, ()):
        if 10.0**-places >= unit / 10 or (unit == DAY and not (real % DAY).any()):
            return float(round(value / unit) * unit)
    return value


def _is_dominated(centred: Floats, people: Ints, least: int) -> bool:
    """Whether a few subjects move the mean so much more than the rest that it tells their size."""
    pulls = (np.sort(np.bincount(pd.factorize(way)[0], centred) ** 2) for way in ways_of(people))
    return any(pull[-(least - 1) :].sum() > DOMINANT * pull.sum() > 0 for pull in pulls)


def _median_places(numbers: Floats, people: Ints, least: int) -> int | None:
    """A median is somebody's value, so it is rounded until that of enough subjects rounds alike."""
    median = float(np.median(numbers))
    gaps = np.abs(numbers - median)
    finest = _places(float(np.median(gaps) or abs(median) / 10 or gaps.mean()) / 100, median)
    for places in range(finest, finest - 4, -1):
        if headcount(people[gaps <= 10.0**-places]) >= least:
            return places
    return None
