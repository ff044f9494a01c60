"""Finding people's names in running text, by word lists and by how the texts use each word."""

import calendar
import re
from collections.abc import Collection
from functools import cache

import numpy as np

from synthtab.core.cells import Bools, Floats
from synthtab.identifiers.detection.headers import fold
from synthtab.identifiers.detection.lexicon import common_words, given_names, places, surnames
from synthtab.prose.tokens import Corpus, is_word

_TITLES = ("mr", "mrs", "ms", "miss", "dr", "prof", "herr", "frau", "mme", "mlle", "sr", "sra")
_ARTICLES = ("a", "an", "the", "this", "these", "every", "my", "your", "our", "their")
_GERMAN = ("der", "das", "und", "ist", "nicht")  # in which any noun has a capital
_DATES = frozenset(map(fold, [*calendar.day_name, *calendar.month_name]))
THING = 0.1  # a word that follows an article so often is no person
SELDOM = 0.01


def find_names(corpus: Corpus, known: Collection[str]) -> tuple[Bools, Bools]:
    """Which tokens are names, and which of those surnames. `known` are the table's own names."""
    words = corpus.respelled(lambda token: fold(token).removesuffix("'s"))
    own = set(re.findall(r"\w{3,}", fold(" ".join(known))))
    english_given, english_family = _english_names()

    def among(*lists: Collection[str]) -> Bools:
        return words.where(lambda word: any(word in each for each in lists))

    def share(hits: Bools, counted: Bools) -> Floats:
        """For each token: the share of hits among the counted uses of its word."""
        found, total = (np.bincount(words.tokens, each) for each in (hits & counted, counted))
        return (found / np.maximum(total, 1))[words.tokens]

    is_capital = corpus.where(lambda token: re.match(r"(?!I')\w", token) and _is_capital(token))
    is_any, is_dot = corpus.where(is_word), corpus.where(lambda token: token in (". ", "."))
    telling = is_any & ~corpus.opens_sentence  # where a capital marks a name
    if not _is_seldom(is_capital, telling & among(common_words() - english_given - english_family)):
        telling &= ~_in_title_case(corpus, is_capital, is_any)
    is_unusual = ~among(common_words(), places(), _DATES, _TITLES)
    is_unusual &= words.where(lambda word: len(word) > 2)
    is_listed = among(given_names(), surnames(), own)
    is_proper = share(is_capital, telling) > 0.5
    is_thing = share(corpus.before(among(_ARTICLES)), is_any) > THING

    is_name = is_listed & (is_proper | (share(is_capital, is_any) > 0.9))
    is_name |= ~is_thing & is_proper & _is_seldom(among(_GERMAN), is_any)
    is_name |= ~is_thing & among(english_given, own if _is_seldom(is_capital, telling) else ())
    is_name &= is_unusual
    # An everyday word, such as Mark or Brown, is a name where its capital says so.
    is_name |= is_capital & telling & among(english_given, english_family, own) & ~among(_DATES)

    is_title = among(_TITLES)
    is_titled = corpus.before(is_title) | (corpus.before(is_title, 2) & corpus.before(is_dot))
    may_be_surname = is_name | is_capital | (is_unusual & among(english_family, own))
    is_surname = (is_titled | corpus.before(is_name)) & may_be_surname
    leads = np.roll(corpus.before(is_capital & among(given_names(), own)) & is_name, -1)
    return is_name | is_surname | leads, is_surname | corpus.before(leads)


def _is_seldom(hits: Bools, counted: Bools) -> bool:
    return bool((hits & counted).sum() <= SELDOM * counted.sum())


def _is_capital(token: str) -> bool:
    return token[0].isupper() and not token.isupper()


def _in_title_case(corpus: Corpus, is_capital: Bools, is_any: Bools) -> Bools:
    """The tokens of texts that are written Like This One."""
    capitals, words = (np.bincount(corpus.texts, each) for each in (is_capital, is_any))
    return (capitals > 0.7 * words)[corpus.texts]


@cache
def _english_names() -> tuple[frozenset[str], frozenset[str]]:
    """The lists of all languages hold too many English words to go by alone."""
    from faker.providers.person.en_US import Provider

    return frozenset(map(fold, Provider.first_names)), frozenset(map(fold, Provider.last_names))
