"""Relations between columns: finding them, keeping them and checking them."""

from synthtab.rules.condition_syntax import parse_balance, parse_condition, parse_fair
from synthtab.rules.conditions import Comparison, Condition, Membership
from synthtab.rules.factored import Factored
from synthtab.rules.formula import Formula
from synthtab.rules.lookup import Lookup
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import AnyRows, Choice, Constraint, Rule
from synthtab.rules.search.residuals import ResidualSearch
from synthtab.rules.search.rulebook import find_rules
from synthtab.rules.solving import Range, solved
from synthtab.rules.syntax import AnyRule, parse_rules
from synthtab.rules.terms import PARTS, Expression, Product, Sum, names
