"""Taking the cells that hold personal details out of a column that is otherwise learned."""

import numpy as np

from synthtab.core.cells import Bools, Floats
from synthtab.identifiers.detection.details import LONG_NUMBER, details_among, holds_details
from synthtab.schema.kinds.format import Decision, Format
from synthtab.schema.texts import matches
from synthtab.schema.values import RarityThreshold, Values

REDACTED = "redacted"
_GAP = 100  # a long number is no measurement if it is so many times any other
_FEW = 0.2  # the most long numbers that there may be for each other one


def find_details(
    name: str, values: Values, decision: Decision[Format], rarity: RarityThreshold
) -> tuple[str, ...]:
    """The details that the model would store, because enough people share them."""
    numbers, strays = decision.numbers, decision.format.measure != "category"
    labels = ~values.missing & (np.isnan(numbers) if strays and numbers is not None else True)
    common = labels & rarity.is_common(values) if labels.any() else labels
    details = details_among(name, values.texts.filter(common).to_pylist(), strays=strays)
    if decision.format.measure == "number" and numbers is not None:
        details += ("long numbers",) * _has_long_numbers(values, numbers, rarity.min_count)
    return details


def personal(values: Values, fmt: Format, details: tuple[str, ...]) -> Bools:
    """Which values hold any of these details."""
    asked = np.full(len(values), True)
    if fmt.measure != "category":
        asked = np.isnan(fmt.read_any(values))
        asked |= ("long numbers" in details) & matches(values.texts, LONG_NUMBER)
    asked[asked] = [holds_details(text, details) for text in values.texts.filter(asked).to_pylist()]
    return asked


def _has_long_numbers(values: Values, numbers: Floats, min_count: int) -> bool:
    """Whether a few of its numbers are as long as telephone numbers, and far beyond the rest."""
    long = matches(values.texts, LONG_NUMBER) & np.isfinite(numbers)
    others = ~long & np.isfinite(numbers) & (numbers != 0)
    if not min_count <= values.counts[long].sum() <= _FEW * values.counts[others].sum():
        return False
    texts = values.texts.filter(long).to_pylist()
    apart = numbers[long].min() > _GAP * np.abs(numbers[others]).max()
    return bool(apart) and any(holds_details(text, ["long numbers"]) for text in texts)
