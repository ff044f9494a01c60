"""What may be learned of some texts: the words that enough people use, and no rare phrase whole."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints, count_subjects
from synthtab.prose.tokens import Corpus

MOST_TOKENS = 8000  # in a vocabulary
PHRASE = 3  # tokens
REPEATS = (2, PHRASE, 6)  # the sizes of the rare phrases that count only once


def common_tokens(corpus: Corpus, people: Ints, min_count: int) -> Corpus:
    """The same texts in the common spellings, commonest first. Any other token is one past those.

    `people` is [texts, ways].
    """
    words, people = corpus.respelled(str.lower), people[corpus.texts]
    holders = count_subjects(words.tokens, people, len(words.spellings))
    order = np.argsort(-np.bincount(words.tokens, minlength=len(holders)), kind="stable")
    kept = order[holders[order] >= min_count][:MOST_TOKENS]
    places = np.full(len(holders), len(kept))
    places[kept] = np.arange(len(kept))
    usual = _usual_cases(corpus, people, min_count)
    spellings = [usual.get(word, word) for word in (words.spellings[code] for code in kept)]
    if "the" in spellings:
        spellings = [re.sub("^i(?='|$)", "I", word) for word in spellings]
    return replace(corpus, tokens=places[words.tokens], spellings=spellings)


def _usual_cases(corpus: Corpus, people: Ints, min_count: int) -> dict[str, str]:
    """How most people write each word within a sentence."""
    within = np.where(corpus.opens_sentence, -1, corpus.tokens)
    holders = count_subjects(within, people, len(corpus.spellings))
    common = (code for code in np.argsort(holders, kind="stable") if holders[code] >= min_count)
    return {corpus.spellings[code].lower(): corpus.spellings[code] for code in common}


def taught(corpus: Corpus, people: Ints, min_count: int) -> Bools:
    """The tokens that a network may learn to predict. It reads the others, but learns nothing.

    A rare phrase counts once, however often it is repeated. And in a run of rare phrases every
    other token is left out, so that no chain of them can be learned (after the goldfish loss of
    Hans and others, 2024).
    """
    people, is_taught = people[corpus.texts], corpus.tokens < len(corpus.spellings)
    for size in REPEATS:
        phrases = corpus.phrases(size)
        is_rare = (count_subjects(phrases, people, len(phrases)) < min_count)[phrases]
        is_taught &= ~(is_rare & pd.Series(phrases).duplicated().to_numpy())
        if size == PHRASE:
            numbers = np.arange(len(phrases))
            run_starts = np.maximum.accumulate(numbers * (is_rare & ~corpus.before(is_rare)))
            is_taught &= ~is_rare | ((numbers - run_starts) % 2 == 1)
    return is_taught
