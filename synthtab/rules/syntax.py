"""Reading a rule from its text. docs/rules.md gives the syntax."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise, takewhile

from synthtab.core.cells import DAY, Measure
from synthtab.rules.clock_sum import ClockSum
from synthtab.rules.cutoff import Cutoff
from synthtab.rules.factored import Factored
from synthtab.rules.factored_syntax import factored
from synthtab.rules.formula import Formula
from synthtab.rules.guard import Guard, Threshold
from synthtab.rules.inequality import Inequality
from synthtab.rules.lookup import Among, Conditional, Lookup
from synthtab.rules.one_hot import AT_MOST_ONE, ONE, OneHot
from synthtab.rules.order import Bound, Order
from synthtab.rules.parsing import NUMBER, SPANS, TOKEN, TermParser
from synthtab.rules.terms import Sum, Term, spell_name

MOST_BRACKETS = 20
COMPARISONS = ("<", "<=", ">", ">=")

TRY = "try: "
"""Before a rule that is left out where it cannot be kept, and never refused."""

AnyRule = (
    Order
    | Bound
    | Inequality
    | Formula
    | Lookup
    | Conditional
    | Cutoff
    | Factored
    | OneHot
    | ClockSum
)
Side = Term | Sum | str
"""Of a comparison: a column, a sum, or the text of a constant."""


def parse_rules(text: str, measures: Mapping[str, Measure]) -> list[AnyRule]:
    """One rule, or several for a chain. A lookup comes back without its pairs."""
    parser = Parser(text.removeprefix(TRY), measures)
    if parser.tokens.count("(") > MOST_BRACKETS:
        parser.refuse(f"it has more than {MOST_BRACKETS} brackets.")
    if is_unique(text):
        parser.refuse(
            "unique() is for one table of independent rows, with no epsilon. A level or a "
            "database's table has its own setting, unique = [...]."
        )
    rules = parser.rules()
    if parser.tokens:
        parser.fail("the end of the rule")
    if any(len(set(rule.columns)) < len(rule.columns) for rule in rules):
        parser.refuse("it has the same column on both sides.")
    return rules


def is_unique(text: str) -> bool:
    return TOKEN.findall(text.removeprefix(TRY))[:2] == ["unique", "("]


def parse_unique(text: str, measures: Mapping[str, Measure]) -> tuple[str, ...]:
    """The columns of `unique(a, b)`."""
    parser = Parser(text.removeprefix(TRY), measures)
    names = parser.arguments()
    if parser.tokens:
        parser.fail("the end of the rule")
    return names


class Parser(TermParser):
    bounds_parts = False  # whether a part of a time, such as its year, may have a bound
    compares_sums = True

    def rules(self) -> list[AnyRule]:
        if self.accept("if"):
            return self.conditional()
        if "->" in self.tokens:
            return self.lookups()
        if self.tokens[:2] in ([ONE, "("], [AT_MOST_ONE, "("]):
            return [self.one_hot()]
        return self.arithmetic()

    def arguments(self) -> tuple[str, ...]:
        """The columns in the brackets of the function that comes next."""
        del self.tokens[:2]
        names = [self.column()]
        while self.expect(",", ")") == ",":
            names.append(self.column())
        return tuple(dict.fromkeys(names))

    def one_hot(self) -> OneHot:
        is_exact, names = self.tokens[0] == ONE, self.arguments()
        self.expect("=", "==")
        mark = self.value(self.whole(names[0]))
        if mark is None or len(names) < 2:
            self.refuse("it needs several columns and their mark, as in one(a, b, c) = 1.")
        return OneHot(names, mark, is_exact)

    def arithmetic(self) -> list[AnyRule]:
        if any(token in COMPARISONS for token in self.tokens):
            return self.orders()
        target = self.numeric(self.column())
        self.expect("=", "==")
        expression = self.expression()
        wraps = self.accept("mod")
        if wraps and (self.number() * self.unit() != DAY or self.measures[target] != "seconds"):
            self.refuse("only a time of day can wrap round, and it does so mod 1 day.")
        slack = self.number() if self.accept("within") else 0.0
        if not wraps:
            return [Formula(target, expression, slack)]
        if not (isinstance(expression, Sum) and all(weight for _, weight in expression.terms)):
            self.refuse("mod 1 day follows a sum of columns.")
        return [ClockSum(target, expression, slack)]

    def conditional(self) -> list[AnyRule]:
        guard = self.guard()
        self.expect("then")
        if self.is_arithmetic():
            return [self.guarded(rule, guard) for rule in self.arithmetic()]
        value = self.whole(self.column())
        if isinstance(guard.among, Threshold):
            return [Cutoff(guard, value, self.among(value))]
        return [Conditional(guard.term, value, guard.among, self.among(value))]

    def guard(self) -> Guard:
        if not any(token in COMPARISONS for token in self.before("then")):
            key = self.term()
            return Guard(key, self.among(key))
        bound, *others = self.orders()
        if others or not isinstance(bound, Bound):
            self.refuse("after 'if', a comparison must be of one column with one constant.")
        return Guard(bound.term, bound.threshold)

    def before(self, *ends: str) -> list[str]:
        return list(takewhile(lambda token: token not in ends, self.tokens))

    def is_arithmetic(self) -> bool:
        """Whether a comparison or a formula is left, and not a test such as `a = 0`."""
        ahead = self.tokens.copy()
        if any(token in COMPARISONS for token in ahead):
            return True
        is_number = self.measures[self.column()] != "category" and self.accept("=", "==")
        right, self.tokens = self.tokens, ahead
        columns = {"(", ".", *map(spell_name, self.measures)}
        return bool(is_number) and any(token in columns or token[0] == "`" for token in right)

    def guarded(self, rule: AnyRule, guard: Guard) -> AnyRule:
        if guard.term.part:
            self.refuse(f"the test before a formula or a comparison cannot be on {guard.term}.")
        if not isinstance(rule, Formula | Order | Bound | Inequality):
            self.refuse("a sum mod 1 day cannot follow a test.")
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
        if "/" in self.tokens:
            return [factored(self, terms[0])]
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

    def side(self) -> Side:
        first, *others = self.before(*COMPARISONS, "then") or [""]
        pairs = pairwise([first, *others])
        has_unit = any(NUMBER.fullmatch(one) and other.isalpha() for one, other in pairs)
        if self.compares_sums and (has_unit or {"+", "-", "*", "/"}.intersection(others)):
            if not isinstance(total := self.sum_or_product(), Sum):
                self.refuse("a comparison may add columns, but not multiply them.")
            return total
        minus = self.accept("-") or ""
        if self.tokens and re.match(r"""[\d."']""", self.tokens[0]):
            return minus + self.tokens.pop(0)
        if minus:
            self.fail("a number")
        term = self.term()
        self.numeric(term.column)
        return term

    def order(self, low: Side, high: Side, strict: bool) -> Order | Bound | Inequality:
        if isinstance(low, Sum) or isinstance(high, Sum):
            return self.inequality(self.as_sum(low), self.as_sum(high), strict)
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

    def as_sum(self, side: Side) -> Sum:
        if isinstance(side, Sum):
            return side
        if isinstance(side, Term) and not side.part:
            return Sum(((side.column, 1.0),))
        if isinstance(side, Term) or not NUMBER.fullmatch(side.removeprefix("-")):
            self.refuse(f"a sum can be compared with columns and numbers, and {side} is neither.")
        return Sum((), float(side))

    def inequality(self, low: Sum, high: Sum, strict: bool) -> Order | Bound | Inequality:
        """It comes back as the plainest rule that says the same."""
        terms = (*low.terms, *((name, -weight) for name, weight in high.terms))
        excess = Sum(tuple(sorted(term for term in terms if term[1])), low.constant - high.constant)
        measures = [self.measures[name] for name, _ in excess.terms]
        if not measures:
            self.refuse("it needs a column.")
        if sum(weight for name, weight in terms if self.measures[name] == "time"):
            self.refuse("it compares a time with a number.")
        has_unit = not SPANS.keys().isdisjoint(TOKEN.findall(self.text))
        if "time" in measures and excess.constant and not has_unit:
            self.refuse("a length of time needs its unit, as in 7 days or 30 minutes.")
        if len(measures) == 1:
            ((name, weight),) = excess.terms
            return Bound(self.whole(name), 0 - excess.constant / weight, weight < 0, strict)
        by_weight = {weight: self.whole(name) for name, weight in excess.terms}
        if len(measures) == 2 and by_weight.keys() == {1, -1} and not excess.constant:
            return Order(by_weight[1], by_weight[-1], strict)
        return Inequality(excess, strict, is_timed=set(measures) != {"number"})
