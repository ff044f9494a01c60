"""Invented card numbers and IBANs, with valid check digits."""

from string import digits

import pandas as pd

from synthtab.core.cells import Ints
from synthtab.core.records import stored
from synthtab.identifiers.detection import accounts
from synthtab.identifiers.detection.accounts import CARD, IBAN, MASKED_CARD
from synthtab.identifiers.detection.evidence import ColumnEvidence, mask
from synthtab.identifiers.generation.shapes import Shape, Shapes, learn_shapes, slots_of


@stored("Cards")
class Cards(Shapes):
    def finish(self, points: Ints) -> Ints:
        numerals = points[:, (points >= ord("0")).all(axis=0)] - ord("0")
        if len(points):
            points[:, -1] += -accounts.luhn_sum(numerals) % 10
        return points


@stored("Ibans")
class Ibans(Shapes):
    def finish(self, points: Ints) -> Ints:
        check = 98 - accounts.iban_remainder(points)
        points[:, 2] += check // 10
        points[:, 3] += check % 10
        return points


def learn_cards(column: ColumnEvidence) -> Shapes:
    """Only the grouping of the digits is kept: the leading ones would name the bank."""
    if column.share(MASKED_CARD) > 0.6:
        return learn_shapes(column)
    examples = _matching(column.examples, CARD)
    groups = column.common(examples, examples["value"].map(mask))
    shares = {layout: len(group) / len(examples) for layout, group in groups.items()}
    shapes = []
    for layout, share in (shares or {"9" * 16: 1.0}).items():
        network = "3" if layout.count("9") in (14, 15) else "45"
        middle = (digits if symbol == "9" else symbol for symbol in layout[1:-1])
        shapes.append(Shape((network, *middle, "0"), share))
    return Cards(tuple(shapes))


def learn_ibans(column: ColumnEvidence) -> Ibans:
    examples = _matching(column.examples, IBAN)
    examples = examples.assign(mask=examples["value"].map(mask))
    groups = column.common(examples, examples["value"].map(lambda iban: iban[:2] + mask(iban)))
    shapes = [
        Shape((*country[:2], "0", "0", *slots_of(group)[4:]), len(group) / len(examples))
        for country, group in groups.items()
    ]
    return Ibans(tuple(shapes) or (Shape((*"DE00", *[digits] * 18), 1.0),))


def _matching(examples: pd.DataFrame, pattern: str) -> pd.DataFrame:
    return examples[examples["value"].str.fullmatch(pattern).astype(bool)]
