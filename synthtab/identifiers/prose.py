"""Free text, which can say anything about anyone, and the filler that takes its place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.cells import Ints
from synthtab.identifiers.details import details_among, holds_details
from synthtab.identifiers.dice import LARGEST
from synthtab.identifiers.evidence import Case, Evidence, Guess, in_case, pooled
from synthtab.identifiers.names import mentions_someone
from synthtab.identifiers.pools import Supply

_HEADER = (
    r"notes?|comments?|remarks?|feedback|review|message|text|body|narrative|memo|bio|summary"
    r"|bemerkung\w*|notiz\w*|[ck]omm?enta\w+|observa[cç]\w+|комментарии|备注|備考"
)
_MOST = 0.8  # with fewer, the labels that hold details are redacted and the others learned


@dataclass(frozen=True)
class Filler:
    lengths: tuple[tuple[float, float], ...]  # (characters, share)
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, supply: Supply) -> Sequence[str]:
        lengths, shares = np.array(self.lengths).T
        wanted = lengths[supply.dice.named("length").weighted(numbers, shares)].round().astype(int)
        prose = supply.pools.prose
        starts = supply.dice.named("start").below(numbers, len(prose))
        prose += f" {prose}" * (1 + int(lengths.max()) // len(prose))
        texts = []
        for opening, start, length in zip(
            _openings(numbers, supply), starts.tolist(), wanted.tolist(), strict=True
        ):
            start = prose.find(" ", start)
            texts.append((opening + prose[start : start + max(0, length - len(opening))]).rstrip())
        return in_case([text.capitalize() for text in texts], self.case)


def find_text(column: Evidence) -> str | None:
    if column.measure != "category":
        return None
    details = details_among(column.name, column.frequent)
    if details and column.share(lambda value: holds_details(value, details)) > _MOST:
        return "most of its values hold personal details or secrets"
    if column.distinct < 5:
        return None
    varied = column.variety > 0.2 or column.distinct >= 20
    if column.says(_HEADER) and varied and column.share(r".*\s.*|.{12,}") > 0.5:
        return "its header and values are those of free text"
    if column.topic == "thing":
        return None
    wordy = column.share(lambda value: value.count(" ") >= 4)
    if (wordy > 0.5 and column.variety > 0.5) or (varied and column.share(r"(\S+\s+){12}.*") > 0.5):
        return "its values are sentences"
    if varied and column.share(r".*\w \w.*") > 0.5 and column.share(mentions_someone) > 0.5:
        return Guess("its values seem to mention people")
    return None


def learn_filler(column: Evidence) -> Filler:
    one_each = column.examples.drop_duplicates("subject")
    lengths = np.array([len(value) for value in one_each["value"]], dtype=np.int64)
    return Filler(pooled(lengths, column.min_count) or ((16.0, 1.0),), column.case)


def _openings(numbers: Ints, supply: Supply) -> list[str]:
    """Just enough words to tell every text from the others."""
    words = supply.pools.words
    count = max(1, math.ceil(math.log(supply.size + 1, len(words))))
    left, chosen = np.divmod(supply.scatter(numbers, len(words) ** count), len(words))
    openings = words[chosen]
    for _ in range(count - 1):
        left, chosen = np.divmod(left, len(words))
        openings = openings + " " + words[chosen]
    return openings.tolist()
