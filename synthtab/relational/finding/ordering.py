"""Finding what orders the units of a parent, and how the table arranges its rows."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats
from synthtab.identifiers.detection.headers import header_words
from synthtab.relational.finding.evidence import DIRTY, ENOUGH, Trait, Units

Direction = Literal["forwards", "backwards", "mixed"]

_FILLED = 0.8  # of the units, the share that must have a place in the order
_REGULAR = 0.8  # of a counter's steps, the share that are of one size
_PERIOD = re.compile(
    r"((fiscal|calendar|school|study|survey|model|time|unix) )?"
    r"(year|yr|season|quarter|month|week|wk|day|date|period|wave|round|cycle|visit|line|step"
    r"|hour|hr|seq|sequence|time|timestamp|ts|t)( (id|no|nr|num|number|index))?"
)
_BIRTH = re.compile(r"birth|\b(dob|born)\b")
_SEQUEL = re.compile(
    r"\b(ship|deliver|due\b|end|expir|updat|modif|clos|discharg|resol|return|last|next|prev)"
)


def find_order(parents: Units, traits: Sequence[Trait]) -> Trait | None:
    """The column that sorts each parent's units. There is one row for each unit here."""
    numeric = [t for t in traits if t.is_numeric and np.mean(~np.isnan(t.numbers)) >= _FILLED]
    ways = {each: direction_of(parents.steps(each.numbers)) for each in numeric}
    clocks = [each for each in numeric if is_clock(each, parents)]
    if not clocks:
        return next((each for each in numeric if _rises(parents.steps(each.numbers))), None)

    def rank(clock: Trait) -> tuple[bool, ...]:
        is_counter = clock.measure != "time" and _is_counter(clock, parents)
        return (
            ways[clock] != "mixed",
            not _SEQUEL.search(header_words(clock.name)),
            # In a shuffled table, only a counter can sort the events of one day.
            ways[clock] == "mixed" and is_counter,
            clock.measure == "time",
            not any(_follows(clock, other) for other in clocks),
            is_year(clock),
        )

    return max(clocks, key=rank)


def is_clock(trait: Trait, parents: Units) -> bool:
    """Whether it says when: a time, a numbered period, or a counter such as a line number."""
    return tells_time(trait) or _is_counter(trait, parents)


def tells_time(trait: Trait) -> bool:
    """Whether it is the time of an event, or its header says that it numbers periods."""
    words = header_words(trait.name)
    if trait.measure == "time":
        return not _BIRTH.search(words)
    return trait.measure == "number" and (bool(_PERIOD.fullmatch(words)) or is_year(trait))


def direction_of(steps: Floats) -> Direction:
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if min(ups, downs) > DIRTY * (ups + downs):
        return "mixed"
    return "forwards" if ups >= downs else "backwards"


def regularity(steps: Floats) -> float:
    """The share of the steps that are of the commonest size, other than none."""
    sizes = pd.Series(steps[steps != 0]).value_counts()
    return float(sizes.max() / len(steps)) if len(sizes) else 0.0


def sorts_table(trait: Trait, direction: Direction) -> bool:
    """A table whose subjects' rows are mixed can only be sorted upwards."""
    numbers = trait.numbers[~np.isnan(trait.numbers)] * (-1 if direction == "backwards" else 1)
    steps = np.diff(numbers)
    if len(numbers) < _FILLED * len(trait.numbers) or not steps.any():
        return False
    if direction_of(steps) != "forwards":
        return False
    # Long histories, one after another, seldom step back either.
    ranks = pd.Series(numbers).rank().to_numpy()
    return bool(np.corrcoef(ranks, np.sort(ranks))[0, 1] > 1 - DIRTY)


def _rises(steps: Floats) -> bool:
    enough = int((steps > 0).sum()) >= max(ENOUGH, len(steps) / 2)
    return enough and direction_of(steps) == "forwards"


def _is_counter(trait: Trait, parents: Units) -> bool:
    if trait.measure != "number" or parents.repeats(trait.codes) > parents.recurrences / 5:
        return False
    steps = parents.steps(trait.numbers, ascending=True)
    return len(steps) >= ENOUGH and regularity(steps) >= _REGULAR


def is_year(trait: Trait) -> bool:
    words = header_words(trait.name)
    if _BIRTH.search(words) or not re.search(r"\b(year|yr|jahr|annee|ano|anno)( id)?$", words):
        return False
    return bool(np.mean((trait.numbers >= 1500) & (trait.numbers <= 2200)) >= _FILLED)


def _follows(later: Trait, earlier: Trait) -> bool:
    """As a ship date does its order date: never before it, and soon after."""
    if later is earlier or (later.measure, earlier.measure) != ("time", "time"):
        return False
    gaps = later.numbers - earlier.numbers
    gaps = gaps[~np.isnan(gaps)]
    is_after = direction_of(gaps) == "forwards" and gaps.any()
    return bool(is_after and np.median(gaps) < np.nanstd(later.numbers))
