"""Reading the rule that a label fixes a factor, as in `product -> (profit - sales) / quantity`."""

from synthtab.rules.factored import Factored
from synthtab.rules.parsing import TermParser
from synthtab.rules.terms import Product, Term


def factored(parser: TermParser, key: Term) -> Factored:
    """The rule comes back without its factors."""
    if parser.measures[key.column] != "category":
        parser.refuse(f"only a column of labels can fix a factor, and {key.column!r} is none.")
    parser.expect("->")
    has_base, base = parser.accept("("), None
    target = parser.numeric(parser.column())
    if has_base:
        parser.expect("-")
        base = parser.numeric(parser.column())
        parser.expect(")")
    terms, rates = [], []
    while parser.accept("/"):
        if parser.accept("("):
            rates.append(parser.rate())
        else:
            terms.append((parser.numeric(parser.column()), 1.0))
    if not (terms or rates):
        parser.fail("'/'")
    return Factored(key, target, Product(tuple(sorted(terms)), rates=tuple(sorted(rates))), base)
