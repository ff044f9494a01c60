"""Reading the pieces of a rule: names, values and arithmetic."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NoReturn

from synthtab.core.cells import Measure, Value
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.rules.terms import (
    FUNCTIONS,
    PARTS,
    UNITS,
    Expression,
    Product,
    Sum,
    Term,
    applied,
    unquoted,
)

TOKEN = re.compile(
    r"""`(?:[^`]|``)*` | "(?:[^"\\]|\\.)*" | '[^']*'
    | \d{4}-\d\d-\d\d | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w) | \w+ | -> | [<>=!]= | \S""",
    re.VERBOSE,
)
NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
SPANS = UNITS | {f"{unit}s": seconds for unit, seconds in UNITS.items()}


class TermParser:
    noun = "rule"
    no_history = (
        "previous() takes a modelled column that changes within a subject's history, and place() "
        "and count() take a level below the subject. inspect shows the table's levels, if any."
    )

    def __init__(self, text: str, measures: Mapping[str, Measure]) -> None:
        self.text, self.measures = text, measures
        self.tokens: list[str] = TOKEN.findall(text)

    def expression(self) -> Expression:
        expression = self.sum_or_product()
        if not expression.terms and isinstance(expression, Sum):
            self.refuse("a formula needs a column on its right.")
        return expression

    def sum_or_product(self) -> Expression:
        products = []
        sign = self.accept("-") or "+"
        while sign:
            products.append(self.product(-1.0 if sign == "-" else 1.0))
            sign = self.accept("+", "-") or ""
        weights: dict[str, float] = {}
        for product in products:
            if product.rates or [power for _, power in product.terms] not in ([], [1]):
                if len(products) == 1:
                    return product
                self.refuse("a formula is a sum of columns or a product of columns, not both.")
            for name, _ in product.terms:
                weights[name] = weights.get(name, 0) + product.constant
        constant = sum(product.constant for product in products if not product.terms)
        return Sum(tuple(weights.items()), float(constant))

    def product(self, constant: float) -> Product:
        powers: dict[str, float] = {}
        rates: list[tuple[str, float]] = []
        sign: str | None = "*"
        while sign:
            if sign == "*" and self.accept("("):
                rates.append(self.rate())
            elif self.tokens and NUMBER.fullmatch(self.tokens[0]):
                number = self.number() * self.unit()
                if not number and sign == "/":
                    self.refuse("it divides by zero.")
                constant = constant * number if sign == "*" else constant / number
            else:
                name = self.numeric(self.column())
                powers[name] = powers.get(name, 0) + (1 if sign == "*" else -1)
            sign = self.accept("*", "/")
        return Product(tuple(powers.items()), constant, tuple(rates))

    def unit(self) -> int:
        """The seconds in the unit that follows a number, if one does."""
        if self.accept("month", "months", "year", "years"):
            self.refuse("months and years differ in length. Give it in days.")
        return SPANS.get(self.accept(*SPANS) or "", 1)

    def rate(self) -> tuple[str, float]:
        inner = self.expression()
        self.expect(")")
        if not isinstance(inner, Sum) or inner.constant != 1 or len(inner.terms) != 1:
            self.refuse(
                "brackets may hold only a factor such as (1 - discount) or (1 + tax / 100)."
            )
        return inner.terms[0]

    def term(self) -> Term:
        if self.tokens[1:2] != ["("] or self.tokens[0] in FUNCTIONS:
            return self.whole(self.column())
        part = self.expect(*PARTS)
        self.expect("(")
        name = self.column()
        self.expect(")")
        if self.measures[name] != "time":
            self.refuse(f"{part}() needs a date or timestamp, and {name!r} is none.")
        return Term(name, True, part)

    def whole(self, name: str) -> Term:
        return Term(name, self.measures[name] == "time")

    def column(self) -> str:
        if self.tokens[1:2] == ["("] and (function := self.accept(*FUNCTIONS)):
            self.expect("(")
            name = applied(function, self.name())
            self.expect(")")
            if name not in self.measures:
                self.refuse(f"there is no {name} here. {self.no_history}")
            return name
        name = self.name()
        if name not in self.measures:
            self.refuse(
                f"no modelled column is called {name!r}. {nearest_name(name, self.measures)} "
                "Identifiers and dropped columns have no rules, and a name with spaces or signs "
                "goes in `backticks`."
            )
        return name

    def name(self) -> str:
        """It may have dots, as a column of another table does."""
        parts: list[str] = []
        while not parts or self.accept("."):
            if not self.tokens or not re.match(r"\w|`.", self.tokens[0], re.DOTALL):
                self.fail("a column")
            parts.append(unquoted(self.tokens.pop(0)))
        return ".".join(parts)

    def numeric(self, name: str) -> str:
        if self.measures[name] == "category":
            self.refuse(f"{name!r} holds categories, which cannot be compared or added.")
        return name

    def value(self, term: Term) -> Value:
        minus = self.accept("-") or ""
        if not self.tokens or not re.match(r"""\w|["'.].""", self.tokens[0], re.DOTALL):
            self.fail("a value")
        return self.constant(term, minus + self.tokens.pop(0))

    def constant(self, term: Term, token: str) -> Value:
        if token == "blank":
            return None
        text = token[1:-1] if token[0] in "'\"" else token
        with suppress(ValueError):
            text = json.loads(token) if token[0] == '"' else text
        if term.is_time and term.part in (None, "date"):
            with suppress(ValueError):
                return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
        elif self.measures[term.column] != "category" and NUMBER.fullmatch(text.removeprefix("-")):
            return float(text)
        return text

    def number(self) -> float:
        if not self.tokens or not NUMBER.fullmatch(self.tokens[0]):
            self.fail("a number")
        return float(self.tokens.pop(0))

    def accept(self, *options: str) -> str | None:
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in options else None

    def expect(self, *options: str) -> str:
        return self.accept(*options) or self.fail(" or ".join(map(repr, options)))

    def fail(self, wanted: str) -> NoReturn:
        found = repr(self.tokens[0]) if self.tokens else "nothing"
        self.refuse(f"expected {wanted}, but found {found}.")

    def refuse(self, cause: str) -> NoReturn:
        raise SynthtabError(f"Cannot read the {self.noun} {self.text!r}: {cause}")
