"""Tokens back to sentences, with invented details in place of the placeholders."""

import re
from collections.abc import Callable

import numpy as np

from synthtab.identifiers.generation.pools import FakerPools
from synthtab.prose.details import CODE, DIGIT, EMAIL, NAME, SURNAME, URL
from synthtab.prose.tokens import UNSPACED, Corpus, is_word

_PLACEHOLDER = re.compile(rf"<[a-z]+>|{DIGIT}")
_AMERICAN_PHONE = re.compile(rf"({DIGIT}{{3}}\)?[ .-]){DIGIT}{{3}}([ .-]){DIGIT}{{4}}")
_OPENING = re.compile(r"(^\W*|(?<!\.)[.!?]\W* )(\w)(?![\w.]*@|ttps:)")
_PAIRED = re.compile(r'(\([^()]*\)|(?<!\S)"[^"]*"|[:;]-?[()]|\d")|[()"]')


def written(corpus: Corpus, pools: FakerPools, rng: np.random.Generator) -> list[str]:
    def any_of(texts: Callable[[], np.ndarray]) -> Callable[[], str]:
        return lambda: str(rng.choice(texts()))

    handle = any_of(lambda: pools.first_names.handles)
    inventors: dict[str, Callable[[], str]] = {
        NAME: any_of(lambda: pools.first_names.names),
        SURNAME: any_of(lambda: pools.last_names.names),
        EMAIL: lambda: f"{handle()}@example.org",
        URL: lambda: f"https://www.example.com/{rng.choice(pools.words)}",
        CODE: lambda: f"{chr(rng.integers(65, 91))}{rng.integers(1000, 10_000)}",
        DIGIT: lambda: str(rng.integers(10)),
    }
    is_spaced = corpus.where(lambda token: is_word(token) and not re.match(f"[{UNSPACED}]", token))
    bare = [_AMERICAN_PHONE.sub(rf"\g<1>555\g<2>01{2 * DIGIT}", s) for s in corpus.spellings]
    spellings = np.array([*bare, *(f" {each}" for each in bare)], dtype=object)
    has_space = is_spaced & corpus.before(is_spaced)
    pieces = spellings[corpus.tokens + len(corpus.spellings) * has_space].tolist()
    ends = corpus.lengths.cumsum()
    texts = (
        "".join(pieces[start:end]) for start, end in zip(ends - corpus.lengths, ends, strict=True)
    )
    return [
        _tidied(_PLACEHOLDER.sub(lambda found: inventors.get(found[0], str)(), text))
        for text in texts
    ]


def _tidied(text: str) -> str:
    """With capitals, and without a bracket or a quotation mark that lacks its partner."""
    paired = " ".join(_PAIRED.sub(r"\1", text).split()).lstrip(".,;!? ").rstrip(",")
    paired = paired or text.strip()
    return _OPENING.sub(lambda found: found[1] + found[2].upper(), paired)
