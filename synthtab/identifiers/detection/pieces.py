"""Finding the pieces of other columns that a key holds."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Measure, count_subjects, headcount
from synthtab.identifiers.detection.evidence import ColumnEvidence, subsample
from synthtab.identifiers.detection.secrets import is_secret
from synthtab.identifiers.generation.embedding import MARKS, WAYS, Embedding, Piece
from synthtab.identifiers.generation.keys import Serial, as_serial, learn_key
from synthtab.identifiers.kinds import Identifier

Reader = Callable[[str, Ints], Cells]
"""A column's cells in some rows."""

_SAMPLE, _GLANCE = 2000, 30
_AGREEING = 0.9  # of the keys
_EVIDENCE = 25  # nats
_MOST_CODES, _MOST_WORDS = 100, 6
_WORD = re.compile(r"[^\W\d_]+|\d+")


def with_pieces(
    identifier: Identifier,
    key: ColumnEvidence,
    measures: Mapping[str, Measure],
    invented: Sequence[str],
    read: Reader,
) -> Identifier:
    """It might hold pieces of the columns in `measures`, and of the `invented` ones."""
    if key.distinct < 20 or is_secret(key) or as_serial(key):
        return identifier
    if not (found := list(_search(key, measures, invented, read))):
        return identifier
    rows, pieces = key.first_rows, []
    marked, spelled = key.texts.iloc[rows].tolist(), []
    for mark, (piece, place) in zip(MARKS, found, strict=False):
        cells = read(piece.column, rows)
        spelled.append(texts := piece.texts(cells))
        marked = _cut(marked, texts, place, mark)
        least = math.inf if piece.column in invented else cells.threshold(key.min_count)
        pieces.append(replace(piece, usual=_usual(texts, key.subjects[rows], least)))
    rest = replace(key, texts=pd.Series(marked, dtype=str), subjects=key.subjects[rows])
    if rest.filled < _AGREEING**2 * len(rows):
        return identifier
    restarting = _restarting(rest)
    fmt = restarting or learn_key(rest)
    shapes = [fmt.prefix + fmt.suffix] if isinstance(fmt, Serial) else [s.slots for s in fmt.shapes]
    if not all(MARKS[0] in each for each in shapes):
        return identifier  # too few subjects share its layout
    shares = np.array(list(Counter(zip(*spelled, strict=True)).values())) / len(rows)
    groups = round(1 / float(shares @ shares))
    embedding = Embedding(tuple(pieces), groups, bool(restarting), rest.distinct == 1)
    return replace(identifier, format=fmt, embedding=embedding)


def _restarting(rest: ColumnEvidence) -> Serial | None:
    """The counter that is left, if it has the same numbers for different pieces, or none at all."""
    if rest.uniqueness >= 0.9:
        return None
    # A few numbers may be all that there are, so it is the rows that count, and not the values.
    serial = learn_key(replace(rest, min_count=1))
    if rest.distinct == 1:
        serial = Serial(rest.sample[0], "", digits=1, padding=1, ordered=True)
    if not isinstance(serial, Serial):
        return None
    alike = rest.texts.str.startswith(serial.prefix) & rest.texts.str.endswith(serial.suffix)
    is_common = headcount(rest.subjects[alike.to_numpy()]) >= rest.min_count
    return replace(serial, gap=1) if is_common else None


def _search(
    key: ColumnEvidence, measures: Mapping[str, Measure], invented: Sequence[str], read: Reader
) -> Iterator[tuple[Piece, int]]:
    """Each piece with its place, the surest first. A place below 0 is its end, from the right."""
    rows = np.random.default_rng(0).permutation(subsample(key.first_rows, _SAMPLE))
    keys, candidates = [text[:200] for text in key.texts.iloc[rows].tolist()], {}
    short_lists = _short_lists(keys)
    for name in (*measures, *invented):
        cells, measure = read(name, rows), measures.get(name, "category")
        words = short_lists if name in measures and measure != "time" else []
        for piece in (
            *(Piece(name, way) for way in WAYS.get(measure, ())),
            *(_coded(name, cells, each, key.subjects[rows], key.min_count) for each in words),
        ):
            glance = zip(piece.texts(cells[:_GLANCE]), keys, strict=False)
            if sum(bool(text) and text in whole for text, whole in glance) >= 0.7 * _GLANCE:
                candidates[piece] = piece.texts(cells)
    for mark in MARKS:
        placed = {p: at for p, texts in candidates.items() if (at := _placed(keys, texts))}
        if not placed:
            return
        # A code that is looked up must do better than one that is spelled out.
        best = max(placed, key=lambda each: (placed[each][0], -len(each.codes)))
        keys = _cut(keys, candidates.pop(best), placed[best][1], mark)
        yield best, placed[best][1]


def _placed(keys: Sequence[str], texts: Sequence[str]) -> tuple[float, int] | None:
    """How well the texts explain a part of the keys, and where, if chance would not do as well."""
    pairs = [(whole, text) for whole, text in zip(keys, texts, strict=True) if whole]
    places = Counter(
        place
        for whole, text in pairs[: 3 * _GLANCE]
        for start in range(len(whole))
        if text and text != whole and whole.startswith(text, start)
        for place in (start, start + len(text) - len(whole) - 1)
    )
    if not places:
        return None
    place, (wholes, own) = places.most_common(1)[0][0], zip(*pairs, strict=True)
    share, chance = (
        np.mean([bool(each) for each in _cut(wholes, these, place, " ")])
        for these in (own, own[1:] + own[:1])
    )
    is_proven = -len(pairs) * math.log(max(float(chance), 1 / len(pairs))) >= _EVIDENCE
    if not (is_proven and 1 - share <= (1 - _AGREEING) * (1 - chance)):
        return None
    return round(float(share + 0.02 * np.mean(list(map(len, own)))), 6), place


def _cut(keys: Sequence[str], texts: Sequence[str], place: int, mark: str) -> list[str]:
    """The keys with a mark for each one's text. One that does not have it there becomes blank."""

    def cut(whole: str, text: str) -> str:
        start = place if place >= 0 else len(whole) + place + 1 - len(text)
        is_there = text and start >= 0 and whole.startswith(text, start)
        return whole[:start] + mark + whole[start + len(text) :] if is_there else ""

    return list(map(cut, keys, texts))


def _short_lists(keys: Sequence[str]) -> list[list[str]]:
    """Each key's first word, second word and so on, where those are few, as regions are."""
    split = [[*_WORD.findall(text), *[""] * _MOST_WORDS][:_MOST_WORDS] for text in keys]
    words = map(list, zip(*split, strict=True))
    return [each for each in words if 1 < len(set(each)) <= min(_MOST_CODES, len(keys) / 5)]


def _coded(name: str, cells: Cells, words: Sequence[str], subjects: Ints, min_count: int) -> Piece:
    """With the word that goes with each value, where enough subjects have both."""
    places, values = cells.factorise()
    of_words, distinct = pd.factorize(pd.Series(words, dtype=object))
    codes, pairs = pd.factorize(places * len(distinct) + of_words)
    holders = count_subjects(codes, subjects, len(pairs))
    common = (p for p in np.argsort(holders) if holders[p] >= cells.threshold(min_count))
    table = dict(divmod(int(pairs[p]), len(distinct)) for p in common)
    listed = ((values[place], distinct[word]) for place, word in sorted(table.items()))
    return Piece(name, None, tuple((value, word) for value, word in listed if value is not None))


def _usual(texts: Sequence[str], subjects: Ints, min_count: float) -> str:
    codes, distinct = pd.factorize(pd.Series(texts, dtype=object).replace("", None))
    holders = count_subjects(codes, subjects, len(distinct))
    usual = str(distinct[holders.argmax()])
    return usual if holders.max() >= min_count else "0" * len(usual)
