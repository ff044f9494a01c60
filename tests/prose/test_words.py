import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.counter_rng import CounterRNG
from synthtab.identifiers.generation.pools import FakerPools
from synthtab.prose import Corpus, common_tokens, taught, written
from synthtab.prose.details import without_details
from synthtab.prose.tokens import split

POOLS = FakerPools("en_US", CounterRNG(0))


def tokens_of(corpus):
    return [corpus.spellings[token] for token in corpus.tokens]


def rewritten(corpus):
    return written(corpus, POOLS, np.random.default_rng(0))


@given(st.text("aZé1_@.,('’ \n-/:<很्ก🙂"))
def test_splitting_loses_nothing_but_spaces(text):
    assert "".join("".join(split(text)).split()) == "".join(text.replace("’", "'").split())


@pytest.mark.parametrize(
    "text",
    [
        'It\'s "well-made" (and soft) - 5/5!',
        "很好，我喜欢。",
        "बहुत अच्छा है।",
        "Très bien, ça va :)",
        "",
    ],
)
def test_a_text_is_written_as_it_was_read(text):
    assert rewritten(Corpus.of([text])) == [text]


def test_sentences_get_capitals_and_lose_a_lone_bracket():
    assert rewritten(Corpus.of(["so soft! it (runs small. buy it,"])) == [
        "So soft! It runs small. Buy it"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I met Sarah Connor's dog", "I met <name> <surname>'s dog"),
        ("ask Dr. Quorndon about it", "ask Dr .  <surname> about it"),
        ("Mark Brown said it will do", "<name> <surname> said it will do"),
        ("thanks to jennifer for the jean jacket", "thanks to <name> for the jean jacket"),
        ("we saw Zyxwell on Monday in France", "we saw <name> on Monday in France"),
        ("Seen by Zyxwell Quorndon", "Seen by <name> <surname>"),
        ("das Kleid ist von Sarah", "das Kleid ist von <name>"),
        ("ask okonkwo", "ask <name>"),
        ("to jo.b@mail.co.uk or @jo_b at www.x.de/jo", "to <email> or @<name> at <url>"),
        ("call 415 555 0173 or use hunter2", "call ___ ___ ____ or use <code>"),
        ("135 lbs in 34B for 100", "1__ lbs in 3_B for 100"),
        ("Love This Long Dress", "Love This Long Dress"),
    ],
)
def test_details_give_way_to_placeholders(text, expected):
    corpus = without_details(Corpus.of([text]), ["Ada Okonkwo"])
    assert " ".join(tokens_of(corpus)) == expected
    assert not re.search("[<_]", rewritten(corpus)[0])


def test_words_are_counted_by_subjects_and_keep_their_usual_case():
    texts = ["Nice XS top"] * 3 + ["nice XS quillfeather"] * 50
    people = np.minimum(np.arange(len(texts)), 4)[:, None]
    assert common_tokens(Corpus.of(texts), people, 5).spellings == ["nice", "XS"]


def test_a_rare_phrase_is_taught_once_and_never_two_words_running():
    texts = ["a b c d e f"] * 5 + ["f e d c b a"] * 50
    people = np.minimum(np.arange(len(texts)), 5)[:, None]
    is_taught = taught(common_tokens(Corpus.of(texts), people, 5), people, 5).reshape(-1, 6)
    assert is_taught[:5].all()
    assert is_taught[5].tolist() == [False, True] * 3
    assert not is_taught[6:].any()
