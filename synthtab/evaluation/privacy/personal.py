"""Personal values: labels, and recurring numbers, that one real person alone holds.

A fresh sample of people holds some of those too, so each test asks whether chance explains them.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints, concatenate, count_subjects, headcount, ways_of
from synthtab.evaluation.grades import Status
from synthtab.evaluation.intervals import design_effect, rate, wilson
from synthtab.evaluation.privacy.results import PersonalValues
from synthtab.evaluation.study import MIN_COUNT, Study, value_codes

FEWEST_HITS = 3
MARGIN = 1.25  # a generator may favour crowded regions, and so hit real values more often
FEW_PEOPLE = 20  # too few to tell how often they share a value by chance
PROMINENT = 0.02  # of the real rows
DOMINANT = 0.05  # of the real or the synthetic rows
NEW_PER_HIT = 0.25  # the fewest unseen values that fresh people bring per real value hit
NEIGHBOURS = 10
SIGNIFICANCE = 1e-3


def find_personal_values(study: Study, keys: Sequence[Sequence[str]]) -> tuple[PersonalValues, ...]:
    """The faulty columns, worst first. `keys` has the columns of the first ways to count people."""
    found = [
        max(faults, key=_badness)
        for name in study.shared
        if study.threshold(name) > 1 and (faults := list(_faults(study, name, keys)))
    ]
    return tuple(sorted(found, key=_badness, reverse=True))


def _badness(one: PersonalValues) -> tuple[bool, float]:
    return one.status == "fail", one.share


def _faults(study: Study, name: str, keys: Sequence[Sequence[str]]) -> Iterator[PersonalValues]:
    samples = study.real, study.holdout, study.synthetic
    cells = concatenate([{name: sample.rows[name]} for sample in samples])[name]
    source = np.repeat(np.arange(3), [len(sample) for sample in samples])
    ways = ways_of(np.concatenate([sample.people for sample in samples]))
    codes, is_number = value_codes(cells), ~np.isnan(cells.numbers)
    for key, people in zip(keys, ways[: len(keys)], strict=True):
        # Where each row is a person, no number recurs within one.
        for kind in (cells.labels.codes >= 0, is_number)[: 2 if key else 1]:
            if kind[source == 0].any():
                numbers = cells.numbers if kind is is_number else None
                status, share = _test(np.where(kind, codes, -1), numbers, people, source)
                if status != "pass":
                    yield PersonalValues(name, status, share, tuple(key))


def _test(codes: Ints, numbers: Floats | None, people: Ints, source: Ints) -> tuple[Status, float]:
    """A grade, and the share of synthetic rows behind it, for a column's labels or its numbers."""
    real, made, size = source == 0, source == 2, int(codes.max()) + 1
    known = ~made & (people >= 0)

    def per_row(counts: Ints) -> Ints:
        return np.append(counts, 0)[codes]

    holders = per_row(count_subjects(codes[known], people[known], size))
    rows = per_row(np.bincount(codes[real & (codes >= 0)], minlength=size))
    fewest = 1 if numbers is None else 2
    hits = made & (holders == 1) & (rows >= fewest)
    if not hits.any():
        return "pass", 0.0

    # The control is how often a real row meets a value of just one other person (Good-Turing).
    own = pd.Series(real).groupby([codes, people]).transform("sum").to_numpy()
    met = ((holders == 2) & (rows - own >= fewest))[known]
    real_people = headcount(people[real])
    effect = max(design_effect(met.astype(float), people[known]), real.sum() / real_people)
    control, success = wilson(float(met.mean()), len(met) / effect), rate(hits[made], people[made])
    if hits.sum() >= FEWEST_HITS and success.low > MARGIN * control.high:
        return "fail", success.value

    # That test has little power if one person leaks. So two more look at the values of a prominent
    # person or one of few, and at values of a sort that no two real people have in common.
    weight = rows / real.sum()
    is_unmet = not ((holders == 2) & (rows - own >= MIN_COUNT))[known].any()
    stands_out = (weight >= PROMINENT) | (real_people < FEW_PEOPLE)
    suspects = hits & (rows >= MIN_COUNT) & (stands_out | is_unmet)
    if numbers is not None and suspects.any():
        point_masses = _point_masses(numbers, people, made, np.unique(numbers[suspects]))
        if point_masses.any():
            return "fail", float(point_masses[made].mean())
    # Fresh people who meet real people's own values also bring values that no real person has.
    if (made & (codes >= 0) & (rows == 0)).sum() < NEW_PER_HIT * suspects.sum():
        share = float(suspects[made].mean())
        is_clear = real_people < FEW_PEOPLE or max(share, weight[suspects].max()) >= DOMINANT
        return "fail" if is_clear else "warn", share
    return "pass", 0.0


def _point_masses(numbers: Floats, people: Ints, made: Bools, suspects: Floats) -> Bools:
    """The rows whose number is a suspect, and far more often synthetic than nearby numbers."""
    from scipy.special import pdtrc

    table = pd.DataFrame({"number": numbers[made], "person": people[made]})
    repeats = table.groupby(["number", "person"]).size()
    # A number that goes with a synthetic person, as an age does, was drawn once for all their rows.
    fixed = repeats.groupby("person").transform("size") == 1
    draws = repeats.mask(fixed, 1).groupby("number").sum()
    values, counts = draws.index.to_numpy(), draws.to_numpy()
    step = np.diff(np.unique(numbers[~np.isnan(numbers)])).min(initial=np.inf)
    found = []
    for place in np.searchsorted(values, suspects):
        near = np.arange(max(0, place - NEIGHBOURS), min(len(values), place + NEIGHBOURS + 1))
        near = near[near != place]
        if len(near):
            density = len(near) * step / np.abs(values[near] - values[place]).max()
            expected = density + counts[near].max() - 1
            if pdtrc(counts[place] - 1, expected) < SIGNIFICANCE / len(suspects):
                found.append(values[place])
    return np.isin(numbers, found)
