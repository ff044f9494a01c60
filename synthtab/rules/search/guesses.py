"""Proposing expressions that might explain a column, without trying every set of columns."""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise, permutations

import numpy as np

from synthtab.core.cells import DAY, Floats, Measure, Rows, take
from synthtab.core.precision import Precision
from synthtab.rules.formula import Formula
from synthtab.rules.search.partners import MANY_COLUMNS, likeliest
from synthtab.rules.terms import Expression, Product, Sum, past_among, previous_of

SAMPLE = 3000
MOST_TERMS = 5
NEIGHBOURS = 4
FEW_RATES = 30  # values in a column of percentages
MOST_RATES = 24
MANY_TIMES = 24  # among more, a time is compared only with its neighbours in the table
MOST_TRIALS = 10_000  # of a number against a time or a gap
TIME_UNITS = (1, 60, 3600, DAY, 7 * DAY, 365.25 * DAY)

Terms = tuple[tuple[str, float], ...]


def sample_of(rows: Rows) -> Rows:
    count = len(next(iter(rows.values())))
    return take(rows, np.random.default_rng(0).permutation(count)[:SAMPLE])


def guesses(
    sample: Rows, measures: Mapping[str, Measure], known: Collection[str] = ()
) -> list[tuple[str, Expression]]:
    """Pairs of a column and an expression over others, whose constant is still to be found."""
    varied = [name for name, cells in sample.items() if _varies(cells.numbers)]
    times = [name for name in varied if measures[name] == "time"]
    numbers = [name for name in varied if measures[name] != "time"]
    found: list[tuple[str, Expression]] = list(_from_times(sample, times, numbers))
    past = past_among(known, sample)
    if not past.keys().isdisjoint(numbers):  # a previous cell may hide a relation within the row
        found += _from_numbers(sample, [name for name in numbers if name not in past], past)
    found += _from_numbers(sample, numbers, past)
    formulas = (each for guess in found for each in facing_drawn(Formula(*guess), known))
    found = [(formula.target, formula.expression) for formula in formulas]
    carried = [name for name in varied if previous_of(name) in known]
    # A regression's weight, such as 0.999, would hide the steps that recur.
    steps = {(name, previous_of(name)) for name in carried}
    found = [guess for guess in found if Formula(*guess).columns not in steps]
    for name in carried:
        last = ((previous_of(name), 1.0),)
        found += [(name, Sum(last)), *[(name, Product(last))] * (name in numbers)]
    return list(dict.fromkeys(found))


def facing_drawn(formula: Formula, known: Collection[str]) -> list[Formula]:
    """The formula, or if its target is known, the ways to turn it round to one that is not."""
    if formula.target not in known:
        return [formula]
    turned = (formula.turned(part) for part in formula.columns if part not in known)
    return [each for each in turned if each]


def carries_on(target: str, expression: Expression) -> bool:
    """Whether it starts from the column's previous cell, as a balance does."""
    return (previous_of(target), 1) in expression.terms


def _from_numbers(
    sample: Rows, numbers: list[str], past: Collection[str]
) -> Iterator[tuple[str, Expression]]:
    if len(numbers) > 1:
        table = np.stack([sample[name].numbers for name in numbers], axis=1)
        logs = np.log(np.where(table > 0, table, np.nan))
        yield from ((name, Sum(terms)) for name, terms in _regressions(table, numbers, 1, past))
        yield from ((name, Product(terms)) for name, terms in _regressions(logs, numbers, 2, past))
        yield from _with_rates(table, logs, numbers, past)
        yield from _long_sums(table, numbers, past)


def _long_sums(table: Floats, names: list[str], past: Collection[str]) -> Iterator[tuple[str, Sum]]:
    """Of any number of parts, as shares are. Each column is regressed on all the others at once."""
    is_flag = ((table == 0) | (table == 1) | np.isnan(table)).all(0)
    usable = np.flatnonzero(~is_flag & ~np.isin(names, list(past)))
    seen = set[frozenset[int]]()
    for block in _blocks(table[:, usable]) if len(usable) > MOST_TERMS + 1 else ():
        if len(block) < 3 * len(usable):
            continue
        correlations, lengths = _correlations(block)
        inverse = np.linalg.inv(correlations + 1e-9 * np.eye(len(usable)))
        # The widest column comes first, as it is a total or else takes up a remainder best.
        for target in (t for t in np.argsort(-lengths) if inverse[t, t] > 3 and correlations[t, t]):
            # Rounded parts make the weights too small, by the share that is left unexplained.
            weights = np.rint(
                -inverse[target] / (inverse[target, target] - 1) * lengths[target] / lengths
            )
            weights[target] = 0
            parts = np.flatnonzero(weights)
            columns = frozenset([target, *parts])
            if len(parts) > MOST_TERMS and np.abs(weights).max() == 1 and columns not in seen:
                seen.add(columns)
                terms = sorted((names[usable[part]], float(weights[part])) for part in parts)
                yield names[usable[target]], Sum(tuple(terms))


def _with_rates(
    table: Floats, logs: Floats, names: list[str], past: Collection[str]
) -> Iterator[tuple[str, Product]]:
    """Products with a factor such as `(1 - discount)` or `(1 + tax / 100)`."""
    rates: dict[str, tuple[str, float]] = {}  # by a key that is no column's name
    factors = []
    for name, numbers in zip(names, table.T, strict=True):
        values = np.unique(numbers[~np.isnan(numbers)])
        unit = 1.0 if values[-1] < 1 else 0.01
        is_rate = values[0] >= 0 and (unit == 1 or (values[-1] < 100 and len(values) <= FEW_RATES))
        for weight in (unit, -unit) if is_rate and len(rates) < MOST_RATES else ():
            rates[f"\0{len(rates)}"] = name, weight
            factors.append(np.log1p(weight * numbers))
    if not rates:
        return
    logs = np.column_stack([logs, *factors])
    for target, terms in _regressions(logs, [*names, *rates], 2, past):
        powers = tuple(term for term in terms if term[0] not in rates)
        used = tuple(rates[key] for key, power in terms if key in rates and power == 1)
        columns = {target, *dict(powers), *dict(used)}
        if target not in rates and powers and used and len(columns) == len(terms) + 1:
            yield target, Product(powers, rates=used)


def _varies(numbers: Floats) -> bool:
    numbers = numbers[~np.isnan(numbers)]
    return len(numbers) >= 10 and bool(-1e100 < numbers.min() < numbers.max() < 1e100)


def _from_times(sample: Rows, times: list[str], numbers: list[str]) -> Iterator[tuple[str, Sum]]:
    """One time from another; a number from a time, as an age is, or from the gap between two."""
    spans = [Sum(((name, sign),)) for name in times for sign in (1.0, -1.0)]
    for (one, later), (other, earlier) in permutations(enumerate(times), 2):
        if len(times) > MANY_TIMES and abs(one - other) > NEIGHBOURS:
            continue
        gaps = sample[later].numbers - sample[earlier].numbers
        if (gaps > 0).sum() >= (gaps < 0).sum():
            yield later, Sum(((earlier, 1.0),))
        spans.append(Sum(((later, 1.0), (earlier, -1.0))))
    for span, tried in zip(spans, _alike(spans, sample, numbers), strict=True):
        seconds = span.value(sample)
        for name in tried:
            both = ~np.isnan(seconds + sample[name].numbers)
            if both.sum() < 10:
                continue
            known = sample[name].numbers[both][:200]
            units = np.array(TIME_UNITS)[:, None]
            misses = _spread(known - seconds[both][:200] / units)
            if misses.min() < 0.3 * _spread(known):
                unit = TIME_UNITS[misses.argmin()]
                yield name, Sum(tuple((time, sign / unit) for time, sign in span.terms))
                if len(span.terms) == 2:
                    later, earlier = dict(span.terms)
                    yield later, Sum(((earlier, 1.0), (name, float(unit))))


def _alike(spans: list[Sum], sample: Rows, numbers: list[str]) -> list[list[str]]:
    """For each span, all the numbers or, if those are too many, the few that rise with it."""
    if len(spans) * len(numbers) <= MOST_TRIALS:
        return [numbers] * len(spans)
    of_spans = _standardised(np.stack([span.value(sample) for span in spans], 1))[0]
    of_numbers = _standardised(np.stack([sample[name].numbers for name in numbers], 1))[0]
    return [[numbers[n] for n in likeliest(each - 0.3)] for each in of_spans.T @ of_numbers]


def _spread(numbers: Floats) -> Floats:
    return np.abs(numbers - np.median(numbers, axis=-1, keepdims=True)).mean(-1)


def _regressions(
    table: Floats, names: list[str], most: int, past: Collection[str]
) -> Iterator[tuple[str, Terms]]:
    """Stepwise regressions of each column but the `past` on the others, with weights rounded."""
    neighbours = NEIGHBOURS if len(names) <= MANY_COLUMNS else 1
    for number, block in enumerate(_blocks(table)):
        correlations, lengths = _correlations(block)
        for target, name in enumerate(names):
            if name in past:
                continue
            if number == 0:
                close = np.flatnonzero(correlations[target] > 0.3)
                closest = close[np.argsort(-correlations[target, close], kind="stable")]
                for other in (each for each in closest[: neighbours + 1] if each != target):
                    yield name, ((names[other], 1.0),)
                    yield names[other], ((name, 1.0),)
            allowed = 0.5 if number == 0 else 0.02
            for chosen, weights, unexplained in _stepwise(correlations, target, allowed):
                weights = weights * lengths[target] / lengths[chosen]
                sources = [names[place] for place in chosen]
                if np.abs(np.rint(weights)).max() <= most:
                    yield from _proposal(name, sources, np.rint(weights))
                if most == 1 and unexplained < 1e-3:  # a change of units, or a weighted sum
                    digits = 3 if len(chosen) == 1 else 2
                    yield from _proposal(name, sources, Precision(9, digits).round(weights))


def _correlations(block: Floats) -> tuple[Floats, Floats]:
    unit, lengths = _standardised(block)
    return unit.T @ unit, lengths


def _standardised(block: Floats) -> tuple[Floats, Floats]:
    """With the length of each column, once centred. A blank counts as the mean."""
    gaps = np.isnan(block)
    centred = np.where(gaps, 0, block - np.nansum(block, 0) / np.maximum((~gaps).sum(0), 1))
    lengths = np.linalg.norm(centred, axis=0)
    lengths[lengths == 0] = 1
    return centred / lengths, lengths


def _proposal(name: str, sources: list[str], weights: Floats) -> Iterator[tuple[str, Terms]]:
    terms = sorted(term for term in zip(sources, weights.tolist(), strict=True) if term[1])
    if 0 < len(terms) <= MOST_TERMS:
        yield name, tuple(terms)


def _blocks(table: Floats) -> list[Floats]:
    """All rows, then small sets of the fullest: a dirty row or a blank spoils only some sets."""
    fullest = table[np.argsort(np.isnan(table).sum(1), kind="stable")]
    # Among many columns, a few rows can be explained in too many ways.
    edges = (0, 60, 120, 180, 300, 420, 900) if table.shape[1] <= MANY_COLUMNS else (0, 120)
    parts = [fullest[start:end] for start, end in pairwise(edges)]
    return [table, *(part for part in parts if len(part) >= 20)]


def _stepwise(
    correlations: Floats, target: int, allowed: float
) -> Iterator[tuple[list[int], Floats, float]]:
    """Add the most helpful column, again and again.

    Once the error is no more than is `allowed`, it yields the columns, weights and error.
    """
    with_target, variances = correlations[target].copy(), correlations.diagonal().copy()
    chosen: list[int] = []
    directions = np.empty((MOST_TERMS + 2, len(correlations)))
    while len(chosen) < len(directions) and variances[target] > 1e-13:
        gains = with_target**2 / np.where(variances > 1e-10, variances, np.inf)
        gains[target] = 0
        best, so_far = int(gains.argmax()), directions[: len(chosen)]
        if gains[best] <= 0.01 * variances[target]:
            return
        direction = (correlations[best] - so_far[:, best] @ so_far) / variances[best] ** 0.5
        with_target -= direction[target] * direction
        variances -= direction**2
        directions[len(chosen)] = direction
        chosen.append(best)
        if variances[target] <= allowed:
            so_far = directions[: len(chosen)]
            weights = np.linalg.solve(so_far[:, chosen], so_far[:, target]).astype(float)
            yield list(chosen), weights, float(variances[target])
