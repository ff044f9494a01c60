"""Values far outside the real range."""

import numpy as np

from synthtab.core.cells import headcount
from synthtab.evaluation.aggregates.disclosure import fences, rounded
from synthtab.evaluation.aggregates.questions import Questions
from synthtab.evaluation.aggregates.results import Aggregate
from synthtab.evaluation.grades import Limits
from synthtab.evaluation.intervals import Z

LIMITS = Limits(warn=0.002, fail=0.02)  # as shares of the filled cells
WILD = 1000  # times the whole real range; a single such value ruins a total


def check_range(whole: Questions, name: str) -> Aggregate | None:
    """Only a fault is a result."""
    facts = whole.facts
    values, real, people = facts.numbers[name], ~facts.is_synthetic, facts.sample.people
    low, high = np.nanmin(values[real]), np.nanmax(values[real])
    if not ((values < low) | (values > high)).any():
        return None
    if not (bounds := fences(values[real], people[real], facts.least(name))):
        return None
    outside = (values < bounds[0]) | (values > bounds[1])
    gap = whole.means(outside[:, None].astype(float), np.isfinite(values)[:, None].astype(float))
    is_clear = gap.size.item() > 0 and gap.beyond(whole.errors).item() > 0
    status = LIMITS.grade(gap.beyond(Z).item() * is_clear)
    if status == "pass" and not (np.abs(values - low) > WILD * (high - low)).any():
        return None
    known, made = (rounded(share.item(), share.item()) for share in (gap.real, gap.synthetic))
    return Aggregate(
        "outside",
        "warn" if status == "pass" else status,
        "high",
        known if headcount(people[outside & real]) >= facts.least(name) else None,
        made,
        table=facts.table,
        column=name,
        bounds=bounds,
    )
