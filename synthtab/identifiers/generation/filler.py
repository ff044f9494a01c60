"""Latin filler, which takes the place of free text."""

import math
from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import Ints
from synthtab.core.counter_rng import LARGEST
from synthtab.core.records import stored
from synthtab.identifiers.detection.evidence import Case, ColumnEvidence
from synthtab.identifiers.generation.pools import WriteContext, in_case
from synthtab.identifiers.generation.repeats import merged_histogram


@stored("Filler")
class Filler:
    lengths: tuple[tuple[float, float], ...]  # (characters, share)
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        lengths, shares = np.array(self.lengths).T
        wanted = lengths[context.rng.named("length").weighted(numbers, shares)].round().astype(int)
        prose = context.pools.prose
        starts = context.rng.named("start").below(numbers, len(prose))
        prose += f" {prose}" * (1 + int(lengths.max()) // len(prose))
        openings, texts = _openings(numbers, context), []
        for opening, start, length in zip(openings, starts.tolist(), wanted.tolist(), strict=True):
            start = prose.find(" ", start)
            texts.append((opening + prose[start : start + max(0, length - len(opening))]).rstrip())
        return in_case([text.capitalize() for text in texts], self.case)


def learn_filler(column: ColumnEvidence) -> Filler:
    one_each = column.examples.drop_duplicates("subject")
    lengths = np.array([len(value) for value in one_each["value"]], dtype=np.int64)
    return Filler(merged_histogram(lengths, column.min_count) or ((16.0, 1.0),), column.case)


def _openings(numbers: Ints, context: WriteContext) -> list[str]:
    """Just enough words to tell every text from the others."""
    words = context.pools.words
    count = max(1, math.ceil(math.log(context.end + 1, len(words))))
    left, chosen = np.divmod(context.scatter(numbers, len(words) ** count), len(words))
    openings = words[chosen]
    for _ in range(count - 1):
        left, chosen = np.divmod(left, len(words))
        openings = openings + " " + words[chosen]
    return openings.tolist()
