"""The pieces that rules are made of, and how they are written."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import reduce
from operator import mul

import numpy as np

from synthtab.core.arrays import Array, namespace
from synthtab.core.cells import DAY, Value
from synthtab.core.listing import Column, with_numbers
from synthtab.core.months import first_day_of, month_of
from synthtab.core.records import stored
from synthtab.rules.rule import AnyRows

KEYWORDS = {"if", "then", "in", "is", "not", "blank", "within"}
FUNCTIONS = ("previous", "place", "count")
UNITS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}


def _months(seconds: Array) -> Array:
    return month_of(seconds // DAY)


def _days_of_month(seconds: Array) -> Array:
    return seconds // DAY - first_day_of(_months(seconds)) + 1


PARTS: dict[str, Callable[[Array], Array]] = {
    "year": lambda seconds: _months(seconds) // 12 + 1970,
    "month": lambda seconds: _months(seconds) % 12 + 1,
    "day": _days_of_month,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7 + 1,  # Monday is 1
    "hour": lambda seconds: seconds % DAY // 3600,
    "date": lambda seconds: seconds // DAY * DAY,
}


@stored("Term")
class Term:
    """A column, or one of the `PARTS` of a time."""

    column: str
    is_time: bool = False
    part: str | None = None

    def read(self, rows: Mapping[str, Column]) -> Column:
        cells = rows[self.column]
        return with_numbers(cells, PARTS[self.part](cells.numbers)) if self.part else cells

    def spell(self, value: Value) -> str:
        if value is None:
            return "blank"
        if isinstance(value, str):
            return json.dumps(value, ensure_ascii=False)
        if self.is_time and self.part in (None, "date"):
            return f'"{np.datetime_as_string(np.datetime64(round(value), "s"), unit="auto")}"'
        return spell_number(value)

    def __str__(self) -> str:
        return f"{self.part}({spell_name(self.column)})" if self.part else spell_name(self.column)


@stored("Sum")
class Sum:
    """`constant + weight * column + ...`"""

    terms: tuple[tuple[str, float], ...]
    constant: float = 0.0
    neutral = 0.0

    def value(self, rows: AnyRows) -> Array:
        return sum(weight * rows[name].numbers for name, weight in self.terms) + self.constant

    def residual(self, numbers: Array, value: Array) -> Array:
        return numbers - value

    def restore(self, residual: Array, value: Array) -> Array:
        return residual + value

    def __str__(self) -> str:
        ordered = sorted(self.terms, key=lambda term: (term[1] < 0, term[0]))
        pieces = [(weight, _weighted(name, abs(weight))) for name, weight in ordered]
        if self.constant:
            pieces.append((self.constant, spell_number(abs(self.constant))))
        text = " ".join(f"{'-' if sign < 0 else '+'} {piece}" for sign, piece in pieces)
        return text.removeprefix("+ ")


@stored("Product")
class Product:
    """`constant * column ** power * ... * (1 + weight * column) * ...`, for whole powers."""

    terms: tuple[tuple[str, float], ...]
    constant: float = 1.0
    rates: tuple[tuple[str, float], ...] = ()  # such as a discount or a tax, with their weights
    neutral = 1.0

    def value(self, rows: AnyRows) -> Array:
        with np.errstate(all="ignore"):
            factors = [rows[name].numbers ** power for name, power in self.terms]
            factors += [1 + weight * rows[name].numbers for name, weight in self.rates]
            total = self.constant * reduce(mul, factors)
        return namespace(total).where(abs(total) < np.inf, total, np.nan)

    def residual(self, numbers: Array, value: Array) -> Array:
        """NaN unless `value` is positive, so that a larger number always leaves more."""
        with np.errstate(over="ignore"):
            return numbers / namespace(value).where(value > 0, value, np.nan)

    def restore(self, residual: Array, value: Array) -> Array:
        return residual * namespace(value).where(value > 0, value, np.nan)

    def __str__(self) -> str:
        ordered = sorted(self.terms, key=lambda term: (term[1] < 0, term[0]))
        text = spell_number(self.constant) + "".join(
            f" {'/' if power < 0 else '*'} {spell_name(name)}" * round(abs(power))
            for name, power in ordered
        )
        for name, weight in sorted(self.rates):
            text += f" * (1 {'-' if weight < 0 else '+'} {_weighted(name, abs(weight))})"
        return text.removeprefix("1 * ")


Expression = Sum | Product


def names(expression: Expression) -> tuple[str, ...]:
    rates = expression.rates if isinstance(expression, Product) else ()
    return tuple(name for name, _ in (*expression.terms, *rates))


def applied(function: str, name: str) -> str:
    """The name of a column that a history adds, such as `previous(date)`."""
    return f"{function}({_quoted(name)})"


def previous_of(name: str) -> str:
    return applied("previous", name)


def past_among(known: Collection[str], columns: Iterable[str]) -> dict[str, str]:
    """Each `previous(x)` that is known, with its x."""
    return {previous_of(name): name for name in columns if previous_of(name) in known}


def spell_name(name: str) -> str:
    function, _, inside = name.removesuffix(")").partition("(")
    is_applied = function in FUNCTIONS and name == applied(function, unquoted(inside))
    is_dotted = all(_quoted(part) == part for part in name.split("."))  # as in customers.signup
    return name if is_applied or is_dotted else _quoted(name)


def unquoted(token: str) -> str:
    return token[1:-1].replace("``", "`") if token.startswith("`") else token


def _quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name not in KEYWORDS
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def spell_number(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def spell_span(seconds: float) -> str:
    """In the largest unit up to days that gives a whole number."""
    unit = next((u for u, size in UNITS.items() if size <= DAY and not seconds % size), "second")
    return f"{spell_number(seconds / UNITS[unit])} {unit}{'s' * (seconds != UNITS[unit])}"


def _weighted(name: str, weight: float) -> str:
    if weight == 1:
        return spell_name(name)
    if weight < 0.02 and 1 / round(1 / weight) == weight:
        return f"{spell_name(name)} / {round(1 / weight)}"
    return f"{spell_number(weight)} * {spell_name(name)}"
