"""Relations between columns: finding them, keeping them and checking them."""

from synthtab.rules.conditions import Comparison, Condition, Membership
from synthtab.rules.formula import Formula
from synthtab.rules.leftovers import LeftOvers
from synthtab.rules.listing import Listing
from synthtab.rules.lookup import Lookup
from synthtab.rules.precedence import Precedence
from synthtab.rules.questions import parse_balance, parse_condition
from synthtab.rules.rule import Choice, Limit, Rule
from synthtab.rules.rulebook import find_rules
from synthtab.rules.solving import Range, solved
from synthtab.rules.syntax import AnyRule, parse_rules
from synthtab.rules.terms import PARTS, Expression, Product, Sum, names

__all__ = [
    "PARTS",
    "AnyRule",
    "Choice",
    "Comparison",
    "Condition",
    "Expression",
    "Formula",
    "LeftOvers",
    "Limit",
    "Listing",
    "Lookup",
    "Membership",
    "Precedence",
    "Product",
    "Range",
    "Rule",
    "Sum",
    "find_rules",
    "names",
    "parse_balance",
    "parse_condition",
    "parse_rules",
    "solved",
]
