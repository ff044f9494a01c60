"""Reading what a user asks of a sample, in the syntax of rules: conditions, and shares."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from synthtab.core.cells import Measure, Value
from synthtab.core.errors import SynthtabError
from synthtab.rules.conditions import Comparison, Condition, Membership
from synthtab.rules.order import Bound, Order
from synthtab.rules.parsing import TOKEN
from synthtab.rules.syntax import COMPARISONS, Parser
from synthtab.rules.terms import Term

Reader = Callable[[str, str], Value]
"""The value that a text stands for in a column, whose own spelling it may follow."""

TESTS = ("=", "==", "!=", "in", "not", "is")
FAR_FUTURE = datetime(2400, 1, 1, tzinfo=UTC).timestamp()


def parse_condition(text: str, measures: Mapping[str, Measure], read: Reader) -> list[Condition]:
    """Several, for a chain such as `18 <= age < 65` or for conditions joined by `and`."""
    parser = _ConditionParser(text, measures, read, "condition")
    conditions = parser.conditions()
    while parser.accept("and"):
        conditions += parser.conditions()
    if parser.tokens:
        parser.fail("'and' or the end of the condition")
    return conditions


def parse_balance(
    text: str, measures: Mapping[str, Measure], read: Reader
) -> tuple[Term, dict[Value, float]]:
    """`churn` alone, which states no shares, or `churn: yes=0.3, no=70%`."""
    parser = _ConditionParser(text, measures, read, "balance")
    term = parser.whole(parser.column())
    shares: dict[Value, float] = {}
    while parser.tokens:
        parser.expect("," if shares else ":")
        value = parser.bare_value(term, "=")
        parser.expect("=")
        if value in shares:
            parser.refuse(f"it gives {term.spell(value)} two shares.")
        shares[value] = parser.number() / (100 if parser.accept("%") else 1)
    return term, shares


def parse_fair(text: str, measures: Mapping[str, Measure], read: Reader) -> tuple[Term, ...]:
    """`income: sex, race`, which gives the target and then the sensitive columns."""
    parser = _ConditionParser(text, measures, read, "fairness")
    names = [parser.column()]
    if not parser.tokens:
        parser.refuse(f'name the sensitive columns too, as in "{text.strip()}: sex, race".')
    while parser.tokens:
        parser.expect("," if names[1:] else ":")
        if (name := parser.column()) in names:
            parser.refuse(f"it names {name!r} twice.")
        names.append(name)
    return tuple(map(parser.whole, names))


class _ConditionParser(Parser):
    """Conditions are typed in a shell, where quotes within quotes are a burden. So names and values
    such as `hours-per-week` and `New York` may go without.
    """

    no_history = "Only rules take previous(), place() and count(). Name a column of the table."
    compares_sums = False

    def __init__(self, text: str, measures: Mapping[str, Measure], read: Reader, noun: str) -> None:
        super().__init__(text, measures)
        self.read, self.noun, self.bounds_parts = read, noun, True
        self.spans = [token.span() for token in TOKEN.finditer(text)]
        self.value_ends: tuple[str, ...] = ("and",)

    def conditions(self) -> list[Condition]:
        sign = next((token for token in self.tokens if token in (*TESTS, *COMPARISONS)), None)
        if sign in COMPARISONS:
            rules = [rule for rule in self.orders() if isinstance(rule, Bound | Order)]
            if not rules:
                self.fail("a comparison")
            if any(len(set(rule.columns)) < len(rule.columns) for rule in rules):
                self.refuse("it has the same column on both sides.")
            return list(map(Comparison, rules))
        term = self.term()
        self.value_ends = (",", "]") if self.tokens[:1] in (["in"], ["not"]) else ("and",)
        return [Membership(term, self.among(term))]

    def column(self) -> str:
        for length in range(len(self.tokens), 1, -1):
            if (name := self._ahead(length)) in self.measures:
                del self.tokens[:length]
                return name
        return super().column()

    def value(self, term: Term) -> Value:
        return self.bare_value(term, *self.value_ends)

    def bare_value(self, term: Term, *ends: str) -> Value:
        later = (place for place, token in enumerate(self.tokens) if place and token in ends)
        length = next(later, len(self.tokens))
        if not length:
            self.fail("a value")
        text = self._ahead(length)
        del self.tokens[:length]
        return self.constant(term, text)

    def constant(self, term: Term, token: str) -> Value:
        value = super().constant(term, token)
        if term.is_time and isinstance(value, float) and value >= FAR_FUTURE:
            with suppress(SynthtabError):  # the column knows whether 2567 is a Thai year
                if isinstance(own := self.read(term.column, token.strip("'\"")), float):
                    return own
        if not isinstance(value, str):
            return value
        if term.part not in (None, "date"):
            self.refuse(f"{term} is a number, and {value!r} is none.")
        return self.read(term.column, value)

    def _ahead(self, length: int) -> str:
        """The next tokens, as they were typed."""
        first = len(self.spans) - len(self.tokens)
        return self.text[self.spans[first][0] : self.spans[first + length - 1][1]]
