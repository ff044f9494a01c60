"""The arithmetic of a SQL expression, in exact fractions. Times are in seconds, as in `Cells`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal, Self

import pandas as pd

from synthtab.core.cells import DAY
from synthtab.database.declared.facts import InexpressibleError
from synthtab.rules import Product, Sum

Unit = Literal["number", "text", "date", "timestamp", "seconds"]

_SPAN = r"([-+]? ?[\d.]+ ?(days?|hours?|minutes?|seconds?) ?)*(\d+:\d\d(:[\d.]+)?)?"


@dataclass(frozen=True)
class Amount:
    """`constant + weight * column + ...`"""

    constant: Fraction = Fraction(0)
    weights: Mapping[str, Fraction] = field(default_factory=dict)
    unit: Unit = "number"

    @classmethod
    def read(cls, text: str, unit: Unit) -> Self:
        """A literal. Beside a column of text, it can only be ordered as a date."""
        try:
            if unit == "number":
                return cls(Fraction(str(float(text))))
            if unit == "seconds":
                return cls(Fraction(_span(text).value, 10**9), unit=unit)
            if re.match(r"\d{4}-\d\d-\d\d", text):
                moment = pd.Timestamp(text).tz_localize(None)
                return cls(Fraction(str(moment.timestamp())), unit=unit)
        except (ValueError, OverflowError) as error:
            raise InexpressibleError from error
        raise InexpressibleError

    @property
    def column(self) -> str | None:
        """If it is one column, and nothing else."""
        is_plain = [*self.weights.values()] == [1] and not self.constant
        return next(iter(self.weights)) if is_plain else None

    def __add__(self, other: Self) -> Self:
        names = self.weights.keys() | other.weights.keys()
        weights = {n: self.weights.get(n, Fraction(0)) + other.weights.get(n, 0) for n in names}
        weights = {name: weights[name] for name in sorted(names) if weights[name]}
        return replace(self, constant=self.constant + other.constant, weights=weights)

    def __mul__(self, factor: Fraction | int) -> Self:
        weights = {name: weight * factor for name, weight in self.weights.items() if factor}
        return replace(self, constant=self.constant * factor, weights=weights)

    def __sub__(self, other: Self) -> Self:
        return self + other * -1

    def in_days(self) -> "Amount":
        return replace(self * Fraction(1, DAY), unit="number")

    def as_sum(self) -> Sum:
        return Sum(tuple((n, float(w)) for n, w in self.weights.items()), float(self.constant))


def added(left: Amount, right: Amount, sign: int) -> Amount:
    """A number beside a date counts days, and so does the gap between two dates."""
    units = {left.unit, right.unit}
    if units == {"date", "number"}:
        left, right = (each * DAY if each.unit == "number" else each for each in (left, right))
        return replace(left + right * sign, unit="date")
    total = left + right * sign
    if units == {"number"} or units == {"seconds"}:
        return total
    if "number" in units:
        raise InexpressibleError
    if units == {"date"}:
        return total.in_days()
    return replace(total, unit="timestamp" if "seconds" in units else "seconds")


def multiplied(left: Amount | Product, right: Amount | Product, power: int) -> Amount | Product:
    """`left * right ** power`, for a power of 1 or -1."""
    if isinstance(right, Amount) and not right.weights and isinstance(left, Amount):
        if not right.constant and power < 0:
            raise InexpressibleError
        unit = left.unit if right.unit == "number" else right.unit
        return replace(left * right.constant**power, unit=unit)
    if isinstance(left, Amount) and not left.weights and isinstance(right, Amount) and power > 0:
        return multiplied(right, left, power)
    one, other = _as_product(left), _as_product(right)
    if power < 0 and (other.rates or not other.constant):
        raise InexpressibleError
    terms = (*one.terms, *((name, each * power) for name, each in other.terms))
    return Product(terms, one.constant * other.constant**power, one.rates + other.rates)


def _as_product(factor: Amount | Product) -> Product:
    if isinstance(factor, Product):
        return factor
    if len(factor.weights) > 1 or factor.unit != "number":
        raise InexpressibleError
    if factor.constant or not factor.weights:
        rates = tuple((name, float(w / factor.constant)) for name, w in factor.weights.items())
        return Product((), float(factor.constant), rates)
    ((name, weight),) = factor.weights.items()
    return Product(((name, 1),), float(weight))


def _span(text: str) -> pd.Timedelta:
    """Months and years differ in length, so they are none."""
    text = re.sub(r"(\d+) ?weeks?", lambda found: f"{7 * int(found[1])} days", text.lower().strip())
    if not text or not re.fullmatch(_SPAN, text):
        raise InexpressibleError
    return pd.Timedelta(re.sub(r"(^| )(\d+:\d\d)$", r"\1\2:00", text))
