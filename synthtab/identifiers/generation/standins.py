"""Identifiers for a private fit, which learn nothing from the table but their kind."""

from collections.abc import Mapping, Sequence
from itertools import count
from string import digits

import numpy as np
import pandas as pd

from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.links import PERSON_PARTS
from synthtab.identifiers.generation.repeats import Repeats
from synthtab.identifiers.kinds import LEARNERS, Identifier

VARIANTS = 200
_DIALLING = 4  # digits of a telephone number that tell its country
USUAL = {
    "email": "first.last@example.com",
    "url": "https://www.example.com/",
    "ip": "10.0.0.1",
    "iban": "DE00000000000000000000",
    "card": "0000000000000000",
    "national_id": "000000000",
    "phone": "2020000000",
    "address": "10 Main Street",
    "username": "user_name",
    "name": "First Last",
    "first_name": "First",
    "middle_name": "Middle",
    "last_name": "Last",
    "text": "Some words of filler, about as long as these.",
}


def stand_in_texts(kind: str, examples: Sequence[str]) -> pd.Series:
    """Values like the user's examples, with other digits; or, without any, usual for the kind."""
    if kind == "key" and not examples:
        return pd.Series([str(number + 1) for number in range(VARIANTS)], dtype=str)
    rng, examples = np.random.default_rng(0), examples or [USUAL[kind]]
    kept = _DIALLING * (kind == "phone")
    varied = (_varied(example, kept, rng) for example in examples for _ in range(VARIANTS))
    return pd.Series(varied, dtype=str)


def _varied(example: str, kept: int, rng: np.random.Generator) -> str:
    """With other digits after the first few."""
    places = count()
    return "".join(
        rng.choice(list(digits)) if symbol in digits and next(places) >= kept else symbol
        for symbol in example
    )


def stand_in(
    name: str, kinds: Mapping[str, str], texts: pd.Series, reason: str, locale: str
) -> Identifier:
    """Each row gets a value of its own. A row's names agree if no kind of them occurs twice."""
    evidence = ColumnEvidence(name, texts, "category", 1, np.arange(len(texts)), locale)
    personal = [other for kind in PERSON_PARTS for other in kinds if kinds[other] == kind]
    is_one_person = len({kinds[other] for other in personal}) == len(personal)
    leader = personal[0] if is_one_person and name in personal[1:] else None
    repeats = Repeats(leader, leader is not None, (), {}, 0.0)
    return Identifier(kinds[name], reason, LEARNERS[kinds[name]](evidence), repeats)
