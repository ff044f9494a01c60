"""Rules whose column is computed from other tables: finding, keeping and checking them."""

from synthtab.database.ties.balance import Balance
from synthtab.database.ties.copy import Copy
from synthtab.database.ties.rulebook import find_ties, stated_ties
from synthtab.database.ties.syntax import AnyTie, is_tie, parse_tie
from synthtab.database.ties.tie import Input, Tie
from synthtab.database.ties.total import Total

__all__ = [
    "AnyTie",
    "Balance",
    "Copy",
    "Input",
    "Tie",
    "Total",
    "find_ties",
    "is_tie",
    "parse_tie",
    "stated_ties",
]
