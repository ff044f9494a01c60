"""Telling the user what a private fit guarantees."""

from synthtab.cli.terminal import grid, say, text
from synthtab.ledger import Ledger

OUTSIDE = (
    "The report, its JSON and the verdict are computed from the real rows, so they are outside the "
    "guarantee. Share the synthetic table or the model, and keep the rest."
)


def tell_guarantee(ledger: Ledger) -> None:
    say()
    say(text(ledger.claim, "bold"), " Epsilon went to:")
    grid((f"{epsilon:.3f}", purpose) for purpose, epsilon in ledger.by_purpose.items())
    say("These are taken as public. A schema file can declare them (--schema):")
    grid(("-", fact) for fact in ledger.public)
    say()
