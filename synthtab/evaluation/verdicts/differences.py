"""How a synthetic column differs from the real one, in a sentence that follows its name."""

from dataclasses import replace

import numpy as np

from synthtab.core.cells import Floats
from synthtab.core.wording import joined, percent
from synthtab.evaluation.fidelity.results import ColumnResult
from synthtab.evaluation.naming import slot_name, span, spelled

TIMES = 3  # from so many times as large, a ratio says more than a gap


def difference(column: ColumnResult) -> str:
    """For a column whose values are spread differently."""
    return (
        _shift(column)
        or _largest_gap(column)
        or f"is spread differently: at least {percent(column.distance or 0)} of its values would "
        "have to change."
    )


def loss(column: ColumnResult) -> str:
    """For a column that lacks common labels."""
    assert column.labels
    measure, labels = column.chart.axes[0].measure, column.labels
    named = [f"“{spelled(value, measure)}”" for value in labels.commonest_lost[:3]]
    if more := labels.lost - len(named):
        named.append(f"{more:,} {'more' if named else 'of its common values'}")
    return f"never has {joined(named)}, which {percent(labels.lost_share)} of the real rows have."


def _shift(column: ColumnResult) -> str | None:
    """Only if the median moved, and the mean, where it is known, went about as far."""
    if not column.summary:
        return None
    real, made = column.summary.real, column.summary.synthetic
    if real.median is None or made.median is None or not (gap := made.median - real.median):
        return None
    measure, figure, ends = column.chart.axes[0].measure, "median", (made.median, real.median)
    if real.mean is not None and made.mean is not None:
        if (made.mean - real.mean) / gap < 0.5:
            return None
        if (made.mean - real.mean) / gap < 2:
            figure, ends = "mean", (made.mean, real.mean)
    if not _moved_as_a_whole(column):
        return None
    words = ("late", "early") if measure == "time" else ("high", "low")
    how = f"about {span(abs(ends[0] - ends[1]), measure)} too {words[gap < 0]}"
    if measure == "number" and min(ends) > 0 and max(ends) > TIMES * min(ends):
        how = f"about {span(max(ends) / min(ends), measure)} times too {words[gap < 0]}"
    return (
        f"is {how}: its {figure} is {spelled(ends[0], measure)}, against a real "
        f"{spelled(ends[1], measure)}."
    )


def _gaps(column: ColumnResult) -> Floats:
    real, made = (np.array(s, dtype=float) for s in (column.chart.real, column.chart.synthetic))
    return np.nan_to_num(made) - np.nan_to_num(real)


def _moved_as_a_whole(column: ColumnResult) -> bool:
    """Whether one distribution lies to one side of the other, and is not just wider."""
    kinds = [slot.kind for slot in column.chart.axes[0].slots]
    ordered = np.array(kinds) == ("range" if "range" in kinds else "value")
    behind = np.append(0, np.cumsum(_gaps(column)[ordered]))
    return bool(min(behind.max(), -behind.min()) <= np.abs(behind).max() / 4)


def _largest_gap(column: ColumnResult) -> str | None:
    """The label, value or run of ranges whose share is furthest off, if that tells much."""
    chart, gaps = column.chart, _gaps(column)
    (axis,) = chart.axes
    named = [[at] for at, slot in enumerate(axis.slots) if slot.kind in ("label", "value")]
    ranges = [at for at, slot in enumerate(axis.slots) if slot.kind == "range"]
    runs = [ranges[start : stop + 1] for stop in range(len(ranges)) for start in range(stop + 1)]
    run = max(named + runs, key=lambda run: abs(gaps[run].sum()), default=[])
    if abs(gaps[run].sum()) <= (column.distance or 0) / 4:
        return None
    first, last = axis.slots[run[0]], axis.slots[run[-1]]
    name = slot_name(replace(first, high=last.high), axis.measure, whole=axis.whole)
    if axis.measure == "time" and first.low is not None and last.high is not None:
        name += f" until {spelled(last.high, 'time')}"
    real, made = (sum(side[at] or 0 for at in run) for side in (chart.real, chart.synthetic))
    return (
        f"is spread differently: {percent(made)} of the synthetic rows are “{name}”, against "
        f"{percent(real)} of the real ones."
    )
