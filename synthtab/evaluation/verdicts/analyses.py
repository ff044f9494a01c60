"""How the user's own queries and regressions came out, in words. They get no grade."""

from synthtab.core.wording import counted, figure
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


def cell(number: float | None, digits: int) -> str:
    """To so many digits, or to a whole number if it has more."""
    if number is None:
        return "–"
    number = round(number) if abs(number) >= 10 ** (digits - 1) else float(f"{number:.{digits}g}")
    return figure(number, grouped=not 1900 < number < 2100)
