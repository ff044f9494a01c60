"""Texts as tokens: words, and the marks between them, which bring their own spaces."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from synthtab.core.cells import Bools, Ints

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts that are read a character at a time
_LETTERS = "\\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # with accents
_WORD = rf"(?:(?![{UNSPACED}])[{_LETTERS}])+"

EMAIL = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+"
URL = r"(?i:(?:https?://|www\.)\S*\w|[a-z\d][\w.-]{0,63}\.(?:com|org|net|gov|edu|io)\b(?:/\S*\w)?)"
LONG_NUMBER = r"\d(?:[ ()./,:-]{0,2}\d){3,40}\b"
SHORT_NUMBER = r"\d{1,3}[^\W\d_]{0,3}"  # perhaps with a unit
_TOKEN = re.compile(
    rf"[{UNSPACED}]|{EMAIL}|{URL}|{LONG_NUMBER}|@?{_WORD}(?:'(?!\d){_WORD})?|@"
    rf"|(?! [@{_LETTERS}])[^@{_LETTERS}{UNSPACED}]+"
)
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def split(text: str) -> list[str]:
    """A plain space between two words is no token."""
    tokens = _TOKEN.findall(" ".join(text.replace("’", "'").split()) + " ")
    return tokens[:-1] if tokens[-1] == " " else tokens


def is_word(token: str) -> bool:
    return re.search(rf"[@{_LETTERS}]", token) is not None


@dataclass(frozen=True, eq=False)
class Corpus:
    """Texts end to end. Each token is a place among the `spellings`."""

    tokens: Ints
    spellings: list[str]
    lengths: Ints  # of each text

    @classmethod
    def of(cls, texts: Iterable[str], most: int | None = None) -> Self:
        """With no more than the first `most` tokens of each text."""
        parts = [split(text)[:most] for text in texts]
        tokens, spellings = pd.factorize(np.array(list(chain(*parts)), dtype=object))
        return cls(tokens, list(spellings), np.array(list(map(len, parts)), dtype=np.int64))

    @cached_property
    def texts(self) -> Ints:
        """Each token's text."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def places(self) -> Ints:
        """Each token's place in its text."""
        return np.arange(len(self.tokens)) - (self.lengths.cumsum() - self.lengths)[self.texts]

    def where(self, test: Callable[[str], object]) -> Bools:
        """Which tokens pass a test. It sees each spelling once."""
        return np.array([bool(test(each)) for each in self.spellings], dtype=bool)[self.tokens]

    def before(self, of_tokens: NDArray[Any], gap: int = 1) -> NDArray[Any]:
        """What holds for an earlier token of the same text, and zero where there is none."""
        return np.roll(of_tokens, gap) * (self.places >= gap)

    def respelled(self, spell: Callable[[str], str]) -> Self:
        codes, spellings = pd.factorize(np.array(list(map(spell, self.spellings)), dtype=object))
        return replace(self, tokens=codes[self.tokens], spellings=list(spellings))

    def only(self, kept: Bools) -> Self:
        lengths = np.bincount(self.texts[kept], minlength=len(self.lengths))
        return replace(self, tokens=self.tokens[kept], lengths=lengths)

    def phrases(self, size: int) -> Ints:
        """Numbers the run of `size` tokens that ends at each. Near a text's start it is shorter."""
        own, hashes = self.tokens.astype(np.uint64) + 1, np.zeros(len(self.tokens), np.uint64)
        for gap in range(size):
            hashes = hashes * _SPREAD + self.before(own, gap)
        return pd.factorize(hashes)[0]

    @cached_property
    def opens_sentence(self) -> Bools:
        """Of a word: its capital says nothing."""
        is_stop = self.where(lambda token: not is_word(token) and re.search('[.!?:"“]', token))
        return (self.places == 0) | self.before(is_stop)
