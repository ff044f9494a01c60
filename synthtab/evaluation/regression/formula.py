"""Formulas such as `y ~ a + log(b) + c*d`. They are parsed here, and never evaluated as Python."""

import re
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from synthtab.core.errors import SynthtabError

FUNCTIONS = ("log", "C")
MOST_TERMS = 100
MOST_TOKENS = 400
_TOKEN = re.compile(
    r"""\s*(?:(?P<sign>[~+:*()])|(?P<quote>["'`])(?P<quoted>.+?)(?P=quote)"""
    r"""|(?P<bare>[^~+:*()"'`\s][^~+:*()"`]*))"""
)


class Variable(NamedTuple):
    column: str
    function: str = ""  # `C` takes numbers as categories

    def __str__(self) -> str:
        return f"log({self.column})" if self.function == "log" else self.column


Term = tuple[Variable, ...]


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: Variable
    terms: tuple[Term, ...]  # main effects first

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys([self.outcome, *(one for term in self.terms for one in term)]))

    def refuse(self, cause: str) -> NoReturn:
        raise SynthtabError(f"Cannot fit the regression {self.text!r}: {cause}")


def parse_formula(text: str) -> Formula:
    parser = _Parser(text)
    outcome = parser.variable()
    parser.expect("~")
    terms = parser.sum()
    parser.expect("end")
    if any(one.column == outcome.column for term in terms for one in term):
        parser.refuse(f"{outcome.column!r} is on both sides")
    return Formula(text, outcome, tuple(sorted(terms, key=len)))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.tokens, place = text, list[tuple[str, str]](), 0
        while text[place:].strip():
            if not (found := _TOKEN.match(text, place)):
                self.refuse("a quote is not closed")
            word = found["sign"] or found["quoted"] or found["bare"].strip()
            self.tokens.append((found["sign"] or "name", word))
            place = found.end()
        if len(self.tokens) > MOST_TOKENS or text.count("(") > MOST_TERMS:
            self.refuse("it is too long")
        self.tokens.append(("end", ""))

    def refuse(self, cause: str) -> NoReturn:
        raise SynthtabError(
            f"Cannot read the formula {self.text!r}: {cause}. Write it as y ~ a + b, with a:b, "
            "a*b, log(a) or C(a) where needed, and put a name that has such signs in quotes."
        )

    def takes(self, kind: str) -> bool:
        return self.tokens[0][0] == kind and bool(self.tokens.pop(0))

    def expect(self, kind: str) -> str:
        found, word = self.tokens.pop(0)
        if found != kind:
            wanted = {"name": "a column", "end": "the end"}.get(kind, repr(kind))
            self.refuse(f"it has {repr(word) if word else 'nothing'} where {wanted} should be")
        return word

    def sum(self) -> list[Term]:
        terms = self.product()
        while self.takes("+"):
            terms = self.distinct(terms + self.product())
        return terms

    def product(self) -> list[Term]:
        terms = self.interaction()
        while self.takes("*"):
            others = self.interaction()
            terms = self.distinct(terms + others + [a + b for a in terms for b in others])
        return terms

    def interaction(self) -> list[Term]:
        terms = self.factor()
        while self.takes(":"):
            others = self.factor()
            terms = self.distinct([a + b for a in terms for b in others])
        return terms

    def factor(self) -> list[Term]:
        if not self.takes("("):
            return [(self.variable(),)]
        terms = self.sum()
        self.expect(")")
        return terms

    def variable(self) -> Variable:
        name = self.expect("name")
        if not self.takes("("):
            return Variable(name)
        if name not in FUNCTIONS:
            self.refuse(f"there is no function {name!r}")
        column = self.expect("name")
        self.expect(")")
        return Variable(column, name)

    def distinct(self, terms: list[Term]) -> list[Term]:
        found: dict[frozenset[Variable], Term] = {}
        for term in terms:
            found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(found) > MOST_TERMS:
            self.refuse(f"it has over {MOST_TERMS} terms")
        return list(found.values())
