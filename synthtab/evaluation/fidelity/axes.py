"""Chart axes that are safe to publish: round edges, and enough real people in every slot."""

from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import DAY, Bools, Cells, Floats, Ints, Measure, count_subjects, headcount
from synthtab.evaluation.results import Axis, Bin, Chart, Shares
from synthtab.evaluation.study import Study

FEW_VALUES = 12
POINT_MASS_SHARE = 0.05
LOG_STEPS = ((1, 1.5, 2.2, 3.3, 4.7, 6.8), (1, 2, 5), (1,))
CLOCK_STEPS = (1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21600, DAY, 2 * DAY, 7 * DAY)
MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000)
MONTH = 30.44 * DAY


def chart(study: Study, names: Sequence[str], *, steps: int, labels: int) -> Chart:
    """Real and synthetic shares over one column or two, without cells that few people fill."""
    axes = tuple(_axis(study, name, steps, labels) for name in names)
    shape = [len(axis.slots) for axis in axes]
    real, synthetic = (
        np.ravel_multi_index(tuple(map(_assign, axes, (rows[name] for name in names))), shape)
        for rows in (study.real.rows, study.synthetic.rows)
    )
    size = int(np.prod(shape))
    least = max(study.min_count, *map(study.threshold, names))
    safe = count_subjects(real, study.real.people, size) >= least
    real_rows, made_rows = (np.bincount(c, minlength=size) for c in (real, synthetic))
    real_share, made_share = real_rows / len(real), made_rows / max(1, len(synthetic))
    # The synthetic table may be a copy, so it fills a hidden cell only with a clear surplus.
    surplus = (made_share - real_share) * min(len(real), len(synthetic)) >= least
    return Chart(axes, _shown(real_share, safe), _shown(made_share, safe | surplus))


def _shown(shares: Floats, safe: Bools) -> Shares:
    return tuple(round(float(s), 5) if ok else None for s, ok in zip(shares, safe, strict=True))


def _axis(study: Study, name: str, steps: int, labels: int) -> Axis:
    cells, measure = study.real.rows[name], study.measures[name]
    present = ~np.isnan(cells.numbers)
    numbers, subjects = cells.numbers[present], study.real.people[present]
    exact, least = name not in study.quasi, max(study.min_count, study.threshold(name))
    values = _named_values(numbers, subjects, least, labels) if exact else np.empty(0)
    free = ~np.isin(numbers, values)
    ranges: list[Bin] = []
    logarithmic = False
    if headcount(subjects[free]) >= least and len(values) <= 3:
        edges, logarithmic = _edges(numbers[free], measure, steps)
        ranges = _ranges(edges, numbers[free], subjects[free], least)
    common = study.labels_held(name, study.real.people)
    named = cells.labels.categories[common[: labels if exact else 0]]
    points = (Bin("value", low=float(value)) for value in values)
    words = (Bin("label", label=str(label)) for label in named)
    return Axis(measure, (*points, *ranges, *words, Bin("other"), Bin("blank")), logarithmic)


def _named_values(numbers: Floats, subjects: Ints, min_count: int, most: int) -> Floats:
    """All the common values of a column that has few, or else its point masses."""
    values, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    common = count_subjects(codes, subjects, len(values)) >= min_count
    is_few = common.sum() <= min(most, FEW_VALUES) and len(values) <= 2 * FEW_VALUES
    if is_few and counts[common].sum() >= 0.95 * len(numbers):
        return values[common]
    padded = np.pad(counts, 1)
    peaks = counts >= 4 * np.maximum(padded[:-2], padded[2:])
    point_masses = np.flatnonzero(common & peaks & (counts >= POINT_MASS_SHARE * len(numbers)))
    return values[np.sort(point_masses[np.argsort(-counts[point_masses], kind="stable")[:3]])]


def _edges(numbers: Floats, measure: Measure, most: int) -> tuple[Floats, bool]:
    """Round edges at equal steps over the bulk of `numbers`, and whether the steps are ratios."""
    steps = int(np.clip(np.sqrt(len(numbers)), 4, most))
    low, first, middle, third, high = np.quantile(numbers, [0.005, 0.25, 0.5, 0.75, 0.995])
    spread = (third - first) or (high - low)
    if measure == "number" and first > 0 and high - middle > 6 * spread:
        start = np.quantile(numbers[numbers > 0], 0.01)
        if high > 30 * start:
            return _log_edges(start, high, steps), True
    low, high = max(low, first - 4 * spread), min(high, third + 4 * spread)
    gaps = np.diff(np.unique(numbers))
    if not len(gaps) or high - low < np.finfo(float).tiny:
        return np.empty(0), False
    step = max((high - low) / steps, float(np.median(gaps)) * 0.999)
    if measure == "time" and CLOCK_STEPS[-1] < step <= MONTH_STEPS[-1] * MONTH:
        return _month_edges(low, high, step), False
    if measure != "number" and 1 <= step <= CLOCK_STEPS[-1]:
        step = next(round_step for round_step in CLOCK_STEPS if round_step >= step)
    else:
        power = 10.0 ** np.floor(np.log10(step))
        step = next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= step)
    return _tidy(np.arange(np.floor(low / step), np.floor(high / step) + 1) * step), False


def _log_edges(low: float, high: float, steps: int) -> Floats:
    decades = np.log10(high) - np.log10(low)
    digits = next((d for d in LOG_STEPS if len(d) * decades <= steps), LOG_STEPS[-1])
    stride = int(np.ceil(decades / steps))
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.floor(np.log10(high)) + 1, stride)
    edges = _tidy(np.outer(powers, digits).ravel())
    return edges[(edges >= low) & (edges <= high)]


def _month_edges(low: float, high: float, step: float) -> Floats:
    months = next(count for count in MONTH_STEPS if count * MONTH >= step)
    first, last = np.array([low, high]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    since_year_zero = np.arange(first, last + 1) + 1970 * 12
    starts = since_year_zero[since_year_zero % months == 0] - 1970 * 12
    return starts.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64).astype(float)


def _tidy(edges: Floats) -> Floats:
    return np.unique([float(f"{edge:.14g}") for edge in edges])


def _ranges(edges: Floats, numbers: Floats, subjects: Ints, min_count: int) -> list[Bin]:
    """Join neighbouring steps until each holds enough subjects. The outer two are open."""
    codes = np.searchsorted(edges, numbers, "right")
    stops: list[int] = []
    pending = subjects[:0]  # the people of the steps since the last stop
    for step in range(int(codes.min()), int(codes.max()) + 1):
        pending = np.concatenate([pending, subjects[codes == step]])
        if headcount(pending) >= min_count:
            stops.append(step + 1)
            pending = subjects[:0]
    stops[-1] = int(codes.max()) + 1
    cuts = [None, *(float(edges[stop - 1]) for stop in stops[:-1]), None]
    widths = np.diff([codes.min(), *stops])
    return [
        Bin("range", low=low, high=high, steps=int(width))
        for low, high, width in zip(cuts, cuts[1:], widths, strict=False)
    ]


def _assign(axis: Axis, cells: Cells) -> Ints:
    other, blank = len(axis.slots) - 2, len(axis.slots) - 1
    by_label = {slot.label: i for i, slot in enumerate(axis.slots) if slot.kind == "label"}
    lookup = np.full(len(cells.labels.categories) + 1, other)
    lookup[cells.labels.categories.get_indexer(list(by_label))] = list(by_label.values())
    codes = np.where(cells.blank, blank, lookup[cells.labels.codes])
    for index, slot in enumerate(axis.slots):
        if slot.kind == "range":
            codes[cells.numbers >= (-np.inf if slot.low is None else slot.low)] = index
    for index, slot in enumerate(axis.slots):
        if slot.kind == "value":
            codes[cells.numbers == slot.low] = index
    return codes
