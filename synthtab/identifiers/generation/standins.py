"""Identifiers for a private fit, which learn nothing from the table but their kind."""

from collections.abc import Mapping, Sequence
from string import digits

import numpy as np
import pandas as pd

from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.links import PERSON_PARTS
from synthtab.identifiers.generation.repeats import Repeats
from synthtab.identifiers.kinds import LEARNERS, Identifier

VARIANTS = 200
USUAL = {
    "email": "first.last@example.com",
    "url": "https://www.example.com/",
    "ip": "10.0.0.1",
    "iban": "DE00000000000000000000",
    "card": "0000000000000000",
    "national_id": "000000000",
    "phone": "0000000000",
    "address": "10 Main Street",
    "username": "user_name",
    "name": "First Last",
    "first_name": "First",
    "last_name": "Last",
    "text": "Some words of filler, about as long as these.",
}


def stand_in_texts(kind: str, examples: Sequence[str]) -> pd.Series:
    """Values like the user's examples, with other digits; or, without any, usual for the kind."""
    if kind == "key" and not examples:
        return pd.Series([str(number + 1) for number in range(VARIANTS)], dtype=str)
    rng, examples = np.random.default_rng(0), examples or [USUAL[kind]]
    varied = (
        "".join(rng.choice(list(digits)) if symbol in digits else symbol for symbol in example)
        for example in examples
        for _ in range(VARIANTS)
    )
    return pd.Series(varied, dtype=str)


def stand_in(name: str, kinds: Mapping[str, str], texts: pd.Series, reason: str) -> Identifier:
    """Each row gets a value of its own. A row's names agree if no kind of them occurs twice."""
    evidence = ColumnEvidence(name, texts, "category", 1, np.arange(len(texts)))
    personal = [other for kind in PERSON_PARTS for other in kinds if kinds[other] == kind]
    is_one_person = len({kinds[other] for other in personal}) == len(personal)
    leader = personal[0] if is_one_person and name in personal[1:] else None
    repeats = Repeats(leader, leader is not None, (), {}, 0.0)
    return Identifier(kinds[name], reason, LEARNERS[kinds[name]](evidence), repeats)
