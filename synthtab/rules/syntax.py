"""Reading a rule from its text. docs/rules.md gives the syntax."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import NoReturn

from synthtab.core.cells import Measure, Value
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.rules.formula import Formula
from synthtab.rules.guard import Guard
from synthtab.rules.lookup import Among, Conditional, Lookup
from synthtab.rules.order import Bound, Order
from synthtab.rules.terms import (
    FUNCTIONS,
    PARTS,
    Expression,
    Product,
    Sum,
    Term,
    applied,
    spell_name,
    unquoted,
)

TOKEN = re.compile(
    r"""`(?:[^`]|``)*` | "(?:[^"\\]|\\.)*" | '[^']*'
    | \d{4}-\d\d-\d\d | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w) | \w+ | -> | [<>=!]= | \S""",
    re.VERBOSE,
)
NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
MOST_BRACKETS = 20
COMPARISONS = ("<", "<=", ">", ">=")

AnyRule = Order | Bound | Formula | Lookup | Conditional


def parse_rules(text: str, measures: Mapping[str, Measure]) -> list[AnyRule]:
    """One rule, or several for a chain. A lookup comes back without its pairs."""
    parser = Parser(text, measures)
    if parser.tokens.count("(") > MOST_BRACKETS:
        parser.refuse(f"it has more than {MOST_BRACKETS} brackets.")
    rules = parser.rules()
    if parser.tokens:
        parser.fail("the end of the rule")
    if any(len(set(rule.columns)) < len(rule.columns) for rule in rules):
        parser.refuse("it has the same column on both sides.")
    return rules


class Parser:
    noun = "rule"
    no_history = (
        "previous() takes a modelled column that changes within a subject's history, and place() "
        "and count() take a level below the subject. inspect shows the table's levels, if any."
    )
    bounds_parts = False  # whether a part of a time, such as its year, may have a bound

    def __init__(self, text: str, measures: Mapping[str, Measure]) -> None:
        self.text, self.measures = text, measures
        self.tokens: list[str] = TOKEN.findall(text)

    def rules(self) -> list[AnyRule]:
        if self.accept("if"):
            return self.conditional()
        if "->" in self.tokens:
            return self.lookups()
        return self.arithmetic()

    def arithmetic(self) -> list[AnyRule]:
        if any(token in COMPARISONS for token in self.tokens):
            return self.orders()
        target = self.numeric(self.column())
        self.expect("=", "==")
        expression = self.expression()
        return [Formula(target, expression, self.number() if self.accept("within") else 0.0)]

    def conditional(self) -> list[AnyRule]:
        key = self.term()
        when = self.among(key)
        self.expect("then")
        if self.is_arithmetic():
            return [self.guarded(rule, Guard(key, when)) for rule in self.arithmetic()]
        value = self.whole(self.column())
        return [Conditional(key, value, when, self.among(value))]

    def is_arithmetic(self) -> bool:
        """Whether a comparison or a formula is left, and not a test such as `a = 0`."""
        ahead = self.tokens.copy()
        if any(token in COMPARISONS for token in ahead):
            return True
        is_number = self.measures[self.column()] != "category" and self.accept("=", "==")
        right, self.tokens = self.tokens, ahead
        columns = {"(", ".", *map(spell_name, self.measures)}
        return bool(is_number) and any(token in columns or token[0] == "`" for token in right)

    def guarded(self, rule: AnyRule, guard: Guard) -> Formula | Order:
        if guard.term.part:
            self.refuse(f"the test before a formula or a comparison cannot be on {guard.term}.")
        if not isinstance(rule, Formula | Order):
            self.refuse("after 'then', a comparison must be of two columns.")
        return replace(rule, guard=guard)

    def among(self, term: Term) -> Among:
        if self.accept("is"):
            negated = bool(self.accept("not"))
            self.expect("blank")
            return Among((None,), negated)
        sign = self.expect("=", "==", "!=", "in", "not")
        if sign not in ("in", "not"):
            return Among((self.value(term),), sign == "!=")
        if sign == "not":
            self.expect("in")
        self.expect("[")
        values = [self.value(term)]
        while self.expect(",", "]") == ",":
            values.append(self.value(term))
        return Among(tuple(dict.fromkeys(values)), sign == "not")

    def lookups(self) -> list[AnyRule]:
        terms = [self.term()]
        while self.accept("->"):
            terms.append(self.whole(self.column()))
        return [Lookup(key, value, ()) for key, value in pairwise(terms)]

    def orders(self) -> list[AnyRule]:
        rules: list[AnyRule] = []
        left = self.side()
        while sign := self.accept(*COMPARISONS):
            right = self.side()
            low, high = (left, right) if "<" in sign else (right, left)
            rules.append(self.order(low, high, strict="=" not in sign))
            left = right
        return rules

    def side(self) -> Term | str:
        """A column, or the text of a constant."""
        minus = self.accept("-") or ""
        if self.tokens and re.match(r"""[\d."']""", self.tokens[0]):
            return minus + self.tokens.pop(0)
        if minus:
            self.fail("a number")
        term = self.term()
        self.numeric(term.column)
        return term

    def order(self, low: Term | str, high: Term | str, strict: bool) -> Order | Bound:
        terms = [side for side in (low, high) if isinstance(side, Term)]
        parts = {term.part for term in terms}
        if isinstance(low, Term) and isinstance(high, Term) and parts <= {None, "date"}:
            if low.is_time != high.is_time:
                self.refuse("it compares a time with a number.")
            part = low.part or high.part
            return Order(replace(low, part=part), replace(high, part=part), strict)
        if len(terms) != 1 or (terms[0].part and not self.bounds_parts):
            self.refuse("compare two columns, their dates, or a column and a constant.")
        constant = self.constant(terms[0], str(high if isinstance(low, Term) else low))
        if not isinstance(constant, float):
            self.refuse(f'{constant!r} is no number, nor a date such as "2024-12-31".')
        return Bound(terms[0], constant, is_floor=isinstance(high, Term), strict=strict)

    def expression(self) -> Expression:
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
        if not weights:
            self.refuse("a formula needs a column on its right.")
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
                number = self.number()
                if not number and sign == "/":
                    self.refuse("it divides by zero.")
                constant = constant * number if sign == "*" else constant / number
            else:
                name = self.numeric(self.column())
                powers[name] = powers.get(name, 0) + (1 if sign == "*" else -1)
            sign = self.accept("*", "/")
        return Product(tuple(powers.items()), constant, tuple(rates))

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
