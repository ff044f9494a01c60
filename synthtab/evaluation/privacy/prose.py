"""Prose that holds a phrase or a word which one real person alone uses.

A generator that never saw them would hit the holdout's as often as the training rows'. So each
synthetic text is traced to one real person at most, and the two sides are compared.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints, count_subjects
from synthtab.evaluation.grades import Limits
from synthtab.evaluation.intervals import bounded, rate
from synthtab.evaluation.privacy.results import Attack
from synthtab.evaluation.privacy.risk import among, graded
from synthtab.evaluation.study import Study, pick, whole_subjects
from synthtab.identifiers.detection.headers import fold
from synthtab.identifiers.detection.lexicon import name_parts
from synthtab.prose.tokens import SHORT_NUMBER, Corpus, is_word
from synthtab.schema.parsed import ParsedTable

PHRASE = 8  # words, or a whole text that is shorter
MOST_REAL, MOST_SYNTHETIC = 60_000, 10_000  # rows
PROSE_LIMITS = {
    "copied_phrases": Limits(warn=0.015, fail=0.03),
    "rare_words": Limits(warn=0.005, fail=0.02),
}


def attack_prose(
    real: ParsedTable, synthetic: ParsedTable, holdout: ParsedTable, whole: Study
) -> tuple[tuple[Attack, ...], tuple[str, ...]]:
    """Each attack on the column where it does best, or else the names of the untested ones."""
    names = [name for name in real.schema.prose if name in synthetic.texts]
    names = [name for name in names if (synthetic.texts[name] != "").any()]
    if not names or not whole.has_control or not holdout.texts.keys() >= set(names):
        return (), tuple(PROSE_LIMITS) * bool(names)
    rng = whole.rng("prose")
    chosen = (
        whole_subjects(real.subjects, MOST_REAL, rng),
        whole_subjects(holdout.subjects, MOST_REAL, rng),
        pick(len(synthetic), MOST_SYNTHETIC, rng),
    )
    parts = list(zip((real, holdout, synthetic), chosen, strict=True))
    texts = (
        t for name in names for table, rows in parts for t in table.texts[name].iloc[rows].tolist()
    )
    corpus = Corpus.of(texts).respelled(str.lower)
    corpus = corpus.only(corpus.where(is_word))
    source = np.repeat(np.arange(3), list(map(len, chosen)))
    people = 3 * np.concatenate([table.subjects[rows] for table, rows in parts]) + source
    is_end = corpus.places + 1 == corpus.lengths[corpus.texts]
    phrases = np.where((corpus.places + 1 >= PHRASE) | is_end, corpus.phrases(PHRASE), -1)
    words = np.where(corpus.where(_is_guessable), -1, corpus.tokens)
    seen, attacks = len(chosen[0]) / len(real), []
    for (name, limits), units in zip(PROSE_LIMITS.items(), (phrases, words), strict=True):
        traced, odds = _traced(corpus, units, np.tile(people, len(names)), rng)
        columns = _of_columns(traced, (corpus.lengths > 0), source == 2)
        found = [among(_graded(name, each, odds, seen, limits), len(names)) for each in columns]
        attacks += [max(found, key=lambda one: (one.risk.low, one.risk.value))] if found else []
    return tuple(attacks), ()


def _is_guessable(word: str) -> bool:
    """Invented names and short numbers are so few that one chance match would recur many times."""
    return bool(re.fullmatch(SHORT_NUMBER, word)) or fold(word).removesuffix("'s") in name_parts()


def _traced(
    corpus: Corpus, units: Ints, people: Ints, rng: np.random.Generator
) -> tuple[Ints, float]:
    """Each text's real person, or -1; and the odds of chance that this is one from training.

    A person's number, modulo 3, is 0 in training, 1 in the holdout and 2 in the synthetic table.
    """
    writers = people[corpus.texts]
    is_real = (writers % 3 < 2) & (units >= 0)
    owners = np.full(units.max(initial=0) + 2, -1)
    owners[units[is_real]] = writers[is_real]
    owners[count_subjects(units[is_real], writers[is_real], len(owners)) != 1] = -1
    hits = pd.DataFrame({"text": corpus.texts, "owner": owners[units]})
    hits = hits[(hits.owner >= 0) & (writers % 3 == 2)].sample(frac=1, random_state=rng)
    hits = hits.drop_duplicates("text")
    traced = np.full(len(corpus.lengths), -1)
    traced[hits.text] = hits.owner
    trained, held = np.bincount(owners[owners >= 0] % 3, minlength=2)
    by_people = np.bincount(np.unique(people) % 3)
    return traced, float((trained + by_people[0] / by_people[1]) / (held + 1))


def _of_columns(traced: Ints, is_filled: Bools, is_synthetic: Bools) -> Iterator[Ints]:
    shape = -1, len(is_synthetic)
    for column, filled in zip(traced.reshape(shape), is_filled.reshape(shape), strict=True):
        if (filled & is_synthetic).any():
            yield column[filled & is_synthetic]


def _graded(name: str, traced: Ints, odds: float, seen: float, limits: Limits) -> Attack:
    """Which people were held out is luck too, so the control's hits on one count as a cluster."""
    trained, held = ((traced >= 0) & (traced % 3 == side) for side in range(2))
    control = rate(held, np.where(held, traced, -1 - np.arange(len(traced))))
    return graded(name, rate(trained), bounded(control, 0, 1, times=odds), seen, limits)
