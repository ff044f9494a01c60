"""One real column, and the questions that detection and learning ask of it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, Measure, count_subjects, ways_of
from synthtab.identifiers.detection.headers import Topic, header_words, topic_of

Case = Literal["upper", "lower", "mixed"]

LONGEST = 1000  # characters learned of a value, since thousands are invented to check for copies

_NOBODY = ("anonymous", "guest", "unassigned", "redacted", "not provided")
PLACEHOLDERS = ("", *(spell(word) for word in _NOBODY for spell in (str, str.upper, str.title)))
"""Blanks, and words that stand in for one. They say nothing of anyone, so they may be stored."""


class Guess(str):
    """A reason that falls short of proof. The column is replaced, and the user is told."""


@dataclass(eq=False)
class ColumnEvidence:
    name: str
    texts: pd.Series
    measure: Measure
    min_count: int
    subjects: Ints
    locale: str = "en_US"

    @cached_property
    def header(self) -> str:
        return header_words(self.name)

    @cached_property
    def topic(self) -> Topic | None:
        return topic_of(self.header)

    @property
    def unnamed(self) -> bool:
        """Whether the header is a mere stand-in, such as `column_3` or `V7`."""
        return re.fullmatch(r"|\w|col|column|field|var|unnamed", self.header) is not None

    @cached_property
    def codes(self) -> Ints:
        """Which of the distinct values each row holds; -1 for a blank."""
        return codes_of(self.texts)

    @cached_property
    def filled(self) -> int:
        return int((self.codes >= 0).sum())

    @cached_property
    def distinct(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    @property
    def uniqueness(self) -> float:
        """1 where no value repeats, near 0 where a few values fill the column."""
        return self.distinct / max(self.filled, 1)

    @cached_property
    def first_rows(self) -> Ints:
        """The row where each distinct value first appears."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.codes), prepend=-1))

    @cached_property
    def sample(self) -> list[str]:
        """Distinct values from all over the column. Each counts once, however often it recurs."""
        return [text[:500] for text in self.texts.iloc[subsample(self.first_rows, 1000)].tolist()]

    @cached_property
    def counts(self) -> Ints:
        """How many rows hold each distinct value."""
        return np.bincount(self.codes[self.codes >= 0])

    @cached_property
    def frequent(self) -> list[str]:
        """The values that fill enough rows to be kept, if the column were modelled."""
        rows = subsample(self.first_rows[self.counts >= self.min_count], 5000)
        return [text[:500] for text in self.texts.iloc[rows].tolist()]

    @property
    def examples(self) -> pd.DataFrame:
        """Distinct values to learn from, each with the first row and subject to hold it."""
        rows = subsample(self.first_rows, 20_000)
        values = pd.Series(self.texts.iloc[rows].str[:LONGEST].tolist(), dtype=object)
        subjects = ways_of(self.subjects)[0, rows]
        return pd.DataFrame({"value": values, "row": rows, "subject": subjects})

    @property
    def case(self) -> Case:
        if self.share(str.isupper) > 0.5:
            return "upper"
        return "lower" if self.share(str.islower) > 0.5 else "mixed"

    def header_has(self, pattern: str) -> bool:
        """Whether the header has these whole words."""
        return re.search(rf"(?<!\S)(?:{pattern})(?!\S)", self.header) is not None

    def share(self, test: str | Callable[[str], object]) -> float:
        """The share of distinct values that pass a test or match a pattern in full."""
        passes = re.compile(test, re.DOTALL).fullmatch if isinstance(test, str) else test
        return len([*filter(passes, self.sample)]) / max(len(self.sample), 1)

    def agreement(self, trait: Callable[[str], object]) -> float:
        """The share of distinct values that have the commonest trait."""
        return max(Counter(map(trait, self.sample)).values()) / len(self.sample)

    def rare_share(self) -> float:
        """The share of filled rows whose value too few subjects hold."""
        rare = count_subjects(self.codes, self.subjects, self.distinct) < self.min_count
        return float(rare[self.codes[self.codes >= 0]].sum()) / max(self.filled, 1)

    def common(self, examples: pd.DataFrame, traits: pd.Series) -> dict[str, pd.DataFrame]:
        """The examples by trait, without the traits that too few subjects share."""
        codes, distinct = pd.factorize(traits)
        holders = count_subjects(codes, self.subjects[examples["row"].to_numpy(int)], len(distinct))
        shared = np.append(holders >= self.min_count, False)[codes]
        return dict(iter(examples[shared].groupby(traits[shared])))


def codes_of(texts: pd.Series) -> Ints:
    codes, distinct = pd.factorize(texts)
    is_filled = ~distinct.isin(PLACEHOLDERS)
    return np.append(np.where(is_filled, np.cumsum(is_filled) - 1, -1), -1)[codes]


def subsample(rows: Ints, limit: int) -> Ints:
    """At most `limit` of the rows, in order. A fixed stride could fall in step with the table."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), limit, replace=False))]


def mask(value: str) -> str:
    """`CG-12520` becomes `AA-99999`."""
    return "".join(
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalnum() else c for c in value
    )
