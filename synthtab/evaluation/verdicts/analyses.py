"""How the user's own queries, regressions and fair copy came out, in words. They get no grade."""

from synthtab.core.wording import counted, figure
from synthtab.evaluation.fairness.results import Fairness
from synthtab.evaluation.queries.results import QueryResult
from synthtab.evaluation.regression.results import Change, Regression

CHANGES: dict[Change, str] = {
    "sign": "changed its sign",
    "lost": "significant only in the real rows",
    "gained": "significant only in the copy",
    "apart": "the intervals do not meet",
    "absent": "the copy cannot give it",
}


def query_outcome(query: QueryResult) -> str:
    if query.error:
        return f"it did not run on the copy: {query.error.rstrip('.')}"
    said = [f"{query.differing:,} of {counted(query.compared, 'row')} marked"] * bool(
        query.compared
    )
    said += [f"{counted(query.withheld, 'real row')} withheld"] * bool(query.withheld)
    return ", and ".join(said) or "no rows"


def regression_outcome(regression: Regression) -> str:
    found = regression.coefficients
    overlap = sum(one.overlap or 0 for one in found) / len(found)
    return (
        f"{sum(bool(one.change) for one in found)} of {counted(len(found), 'coefficient')} "
        f"changed, and the intervals overlap by {overlap:.0%} on average"
    )


def fairness_outcome(fairness: Fairness) -> str:
    widest, models = next(iter(fairness.outcomes), None), fairness.models
    said = ["The groups are too small to give a gap"]
    if widest and None not in (widest.gap.fair, widest.gap.real):
        said = [
            f"The gap between groups in {widest.name} is {points(widest.gap.fair)}, against "
            f"{points(widest.gap.real)} in the real rows"
        ]
    if models:
        fair, plain = models.fair, models.plain
        said.append(
            f"A model trained on the copy has an AUC of {fair.auc.value:.3f}, against "
            f"{plain.auc.value:.3f} from a plain sample"
        )
        if fair.gap is not None:
            said.append(f"Its own gap is {points(fair.gap)}, against {points(plain.gap)}")
    return ". ".join(said)


def points(gap: float | None) -> str:
    return "–" if gap is None else f"{100 * gap:.1f} points"


def cell(number: float | None, digits: int) -> str:
    """To so many digits, or to a whole number if it has more."""
    if number is None:
        return "–"
    number = round(number) if abs(number) >= 10 ** (digits - 1) else float(f"{number:.{digits}g}")
    return figure(number, grouped=not 1900 < number < 2100)
