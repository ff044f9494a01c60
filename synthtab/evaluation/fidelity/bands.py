"""Labels that have an order of their own: bands such as `18-24`, months, weekdays and grades."""

import re
from collections.abc import Sequence

_SCALES = tuple(
    scale.split(", ")
    for scale in (
        "monday, tuesday, wednesday, thursday, friday, saturday, sunday",
        "mon, tue, wed, thu, fri, sat, sun",
        "january, february, march, april, may, june, july, august, september, october, november, "
        "december",
        "jan, feb, mar, apr, may, jun, jul, aug, sep, oct, nov, dec",
        "none, very low, low, medium, moderate, high, very high, critical",
        "very poor, poor, fair, average, good, very good, excellent",
        "strongly disagree, disagree, neutral, agree, strongly agree",
        "never, rarely, sometimes, often, always",
        "xs, s, small, m, medium, l, large, xl, xxl",
    )
)
_UNITS = {"k": 1e3, "m": 1e6, "day": 1, "week": 7, "month": 30, "year": 365}
_NUMBER = re.compile(
    r"((?<![\w%+])(?<!\d )[-−])?(\d[\d,]*(?:\.\d+)?) ?(?:(k|m|day|week|month|year)s?\b)?"
)
_BELOW = re.compile(r"[<≤]|\b(under|below|less|fewer|up to)\b|-inf")
_ABOVE = re.compile(r"[>≥+]|\b(over|above|more)\b")


def in_order(labels: Sequence[str]) -> list[str]:
    """By their own order if most have one, with the others last. Or else as they came."""
    words = {label: label.strip().lower() for label in labels}
    orders = [{label: place for label, word in words.items() if (place := _place(word))}]
    for scale in _SCALES:
        orders.append({k: (scale.index(word),) for k, word in words.items() if word in scale})
    order = max(orders, key=len)
    if 2 * len(order) <= len(labels):
        return list(labels)
    return sorted(labels, key=lambda label: (label not in order, order.get(label, ())))


def _place(text: str) -> tuple[float, ...]:
    """Where a band starts, which side of that it lies on, and its other numbers."""
    found = _NUMBER.findall(text)
    if not found:
        return ()
    numbers = [float(digits.replace(",", "")) * (-1 if minus else 1) for minus, digits, _ in found]
    # In "10-20k" the unit serves both ends, and in "500-1k" it does not.
    unit = found[0][2] or (found[-1][2] if numbers[0] <= numbers[-1] else "")
    side = -1 if _BELOW.search(text) and not numbers[1:] else bool(_ABOVE.search(text))
    return numbers[0] * _UNITS.get(unit, 1), side, *numbers[1:]
