"""Chart axes that are safe to publish: round edges, and enough real people in every slot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from synthtab.core.cells import DAY, Bools, Cells, Floats, Ints, Measure, count_subjects, headcount
from synthtab.evaluation.fidelity.bands import in_order
from synthtab.evaluation.fidelity.results import Axis, Bin, Chart, Shares
from synthtab.evaluation.study import Study, finite

FEW_VALUES = 12
POINT_MASS_SHARE = 0.05
SPARE = 1.2  # so many more slots than were asked for, if they leave no value out
FAR_SHARE = 0.01
LOG_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,))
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
    least = max(map(study.least, names))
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
    exact, least = name not in study.quasi, study.least(name)
    values = _named_values(numbers, subjects, least, labels) if exact else np.empty(0)
    free, made = ~np.isin(numbers, values), finite(study.synthetic.rows[name])
    ranges: list[Bin] = []
    logarithmic = False
    if headcount(subjects[free]) >= least and len(values) <= 3:
        edges, logarithmic = _edges(numbers[free], measure, steps)
        if logarithmic and _has_zeros(numbers, subjects, free, made, least):
            values, free = np.union1d(values, [0.0]), free & (numbers != 0)
        numbers, subjects, made = numbers[free], subjects[free], made[~np.isin(made, values)]
        ranges = _ranges(edges, numbers, subjects, least)
        ranges = _with_far_tails(ranges, edges, (numbers, made), subjects, least)
    points = (Bin("value", low=float(value)) for value in values)
    words = (Bin("label", label=label) for label in _named_labels(study, name, labels * exact))
    whole = measure == "number" and not (np.append(numbers, made) % 1).any()
    return Axis(measure, (*points, *ranges, *words, Bin("other"), Bin("blank")), logarithmic, whole)


def _named_labels(study: Study, name: str, most: int) -> list[str]:
    """The commonest, or all if that takes only a few more. Bands keep their own order."""
    codes = study.labels_held(name, study.real.people)
    common = study.real.rows[name].labels.categories[codes].tolist()
    shown = common if len(common) <= SPARE * most else common[:most]
    return in_order(shown) if len(common) <= 3 * most else shown


def _has_zeros(numbers: Floats, subjects: Ints, free: Bools, made: Floats, least: int) -> bool:
    """Whether either table has enough for a slot, and enough other numbers are left."""
    zeros = numbers == 0
    is_held = headcount(subjects[zeros]) >= least or (
        not zeros.any() and (made == 0).sum() >= least
    )
    return bool(is_held and headcount(subjects[free & ~zeros]) >= least)


def _named_values(numbers: Floats, subjects: Ints, min_count: int, most: int) -> Floats:
    """All the common values of a column that has few, or else its point masses."""
    values, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    common = count_subjects(codes, subjects, len(values)) >= min_count
    is_few = common.sum() <= min(SPARE * most, FEW_VALUES) and len(values) <= 2 * FEW_VALUES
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
    if measure == "number" and max(high - middle, middle - low) > 6 * spread:
        start = np.quantile(np.abs(numbers[numbers != 0]), 0.05 if low < 0 < high else 0.01)
        if max(high, -low) > 30 * start and (low < 0 or high - middle > 6 * spread):
            edges = _log_edges(low, high, start, steps)
            return (edges if (numbers % 1).any() else edges[edges % 1 == 0]), True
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


def _log_edges(low: float, high: float, start: float, steps: int) -> Floats:
    """Sizes from `start` up. Where some numbers are negative, they run both ways from zero."""
    decades = sum(np.log10(max(end, start)) - np.log10(start) for end in (-low, high))
    digits = next((d for d in LOG_STEPS if len(d) * decades <= steps), LOG_STEPS[-1])
    stride = int(np.ceil(decades / steps))
    first, last = np.floor(np.log10([start, max(high, -low)]))
    sizes = _tidy(np.outer(10.0 ** np.arange(first, last + 1, stride), digits).ravel())
    sizes = sizes[sizes >= start]
    return np.concatenate(
        [-sizes[sizes <= -low][::-1], [0.0] * bool(low < 0), sizes[sizes <= high]]
    )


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


def _with_far_tails(
    ranges: list[Bin], edges: Floats, tables: Sequence[Floats], subjects: Ints, least: int
) -> list[Bin]:
    """An outer range gets no steps if many of its rows lie far beyond them, or any across zero."""

    def is_beyond(limit: float, side: int, share: float) -> bool:
        real, made = (side * (numbers - limit) > 0 for numbers in tables)
        counted = (headcount(subjects[real]), real), (made.sum(), made)
        return any(count >= least and hits.mean() > share for count, hits in counted)

    def placed(slot: Bin, edge: float, side: int, width: float) -> Bin:
        is_far = is_beyond(edge + side * (slot.steps + 1) * width, side, FAR_SHARE)
        is_across = side * edge < 0 and is_beyond(0, side, 0)
        return replace(slot, steps=0) if is_far or is_across else slot

    if len(ranges) < 3:
        return ranges
    (first, *inner, last), widths = ranges, np.diff(edges)
    start, end = cast(float, first.high), cast(float, last.low)
    return [placed(first, start, -1, widths[0]), *inner, placed(last, end, 1, widths[-1])]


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
