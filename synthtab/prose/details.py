"""Names, numbers and contact details give way to placeholders before anything is learned."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from synthtab.prose import tokens
from synthtab.prose.names import find_names
from synthtab.prose.tokens import Corpus

NAME, SURNAME, EMAIL, URL, CODE = "<name>", "<surname>", "<email>", "<url>", "<code>"
DIGIT = "_"


def without_details(corpus: Corpus, names: Collection[str]) -> Corpus:
    """`names` are those in the table's other columns."""
    is_name, is_surname = find_names(corpus, names)
    owns = corpus.where(lambda token: token.endswith("'s"))
    corpus = corpus.respelled(placeholder)
    stand_ins = [NAME, f"{NAME}'s", SURNAME, f"{SURNAME}'s"]
    named = np.where(is_name, len(corpus.spellings) + 2 * is_surname + owns, corpus.tokens)
    return replace(corpus, tokens=named, spellings=corpus.spellings + stand_ins).respelled(str)


def placeholder(token: str) -> str:
    """Of a short number, such as 135 or 34B, the first digit stays, and so does a round one."""
    if re.fullmatch(tokens.EMAIL, token):
        return EMAIL
    if re.fullmatch(tokens.URL, token):
        return URL
    if re.match(r"@\w", token):
        return f"@{NAME}"
    if re.fullmatch(tokens.LONG_NUMBER, token):
        return re.sub(r"\d", DIGIT, token)
    if re.fullmatch(tokens.SHORT_NUMBER, token):
        return token if re.match(r"\d0*(?!\d)", token) else re.sub(r"(?<=\d)\d", DIGIT, token)
    return CODE if re.search(r"[\d_]", token) else token
