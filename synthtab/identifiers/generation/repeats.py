"""How a column's values recur, go blank, and go with those of other identifiers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints
from synthtab.core.records import stored
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.links import count_codes, determines, joint_codes, same_people


@stored("Repeats")
class Repeats:
    """Each value covers some units: rows, or the values of the column that this one follows.

    An order covers a few rows, a customer a few orders, and a name one customer.
    """

    follows: str | None
    same_person: bool  # it is another part of the person in the column that it follows
    sizes: tuple[tuple[float, float], ...]  # (units, share of values); empty for one unit each
    blanks: dict[str, float]  # each way to write a blank, with its share
    alone: float  # how often it is filled where the column that it follows is blank

    @property
    def recurs(self) -> bool:
        return bool(self.sizes) or self.follows is not None


ON_ITS_OWN = Repeats(None, False, (), {}, 0.0)


def learn_repeats(
    columns: Mapping[str, ColumnEvidence], kinds: Mapping[str, str], subject: str | None
) -> dict[str, Repeats]:
    codes = {name: column.codes for name, column in columns.items()}
    repeats = {}
    for lead, *others in same_people(columns, kinds):
        codes[lead] = joint_codes([columns[name] for name in (lead, *others)])
        for name in others:
            repeats[name] = _repeats(columns[name], codes.pop(name), lead, codes[lead], True)
    # A column can follow only one with more values. Keys get some slack, so that a customer's
    # key still comes before the name where a few names were misspelt.
    slack = {name: 1.1 if kinds[name] == "key" else 1 for name in codes}
    order = sorted(codes, key=lambda n: (-count_codes(codes[n]) * slack[n], n != subject))
    leaders: list[str] = []
    for name in order:
        follows = next((n for n in reversed(leaders) if determines(codes[n], codes[name])), None)
        units = np.arange(len(codes[name])) if follows is None else codes[follows]
        repeats[name] = _repeats(columns[name], codes[name], follows, units, False)
        if kinds[name] not in ("text", "prose") and (follows is None or repeats[name].sizes):
            leaders.append(name)
    return repeats


def _repeats(
    column: ColumnEvidence, codes: Ints, follows: str | None, units: Ints, same_person: bool
) -> Repeats:
    linked, filled = units >= 0, codes >= 0
    sizes = np.zeros(0, dtype=np.int64)
    if not same_person:
        one_per_unit = ~pd.Series(units[linked & filled]).duplicated().to_numpy()
        sizes = np.bincount(codes[linked & filled][one_per_unit])
    sizes = sizes[sizes > 0]
    # A few customers share a name by chance, which need not be reproduced.
    one_each = not len(sizes) or sizes.mean() <= (1.05 if follows else 1)
    return Repeats(
        follows=follows,
        same_person=same_person,
        sizes=() if one_each else merged_histogram(sizes, column.min_count),
        blanks=_blanks(column.texts[linked & ~filled], int(linked.sum()), column.min_count),
        alone=0.0 if linked.all() else float(filled[~linked].mean()),
    )


def _blanks(texts: pd.Series, rows: int, min_count: int) -> dict[str, float]:
    shares: dict[str, float] = {}
    for text, count in sorted(texts.value_counts().items()):
        spelling = text if count >= min_count else ""
        shares[spelling] = shares.get(spelling, 0.0) + count / rows
    return shares


def merged_histogram(amounts: Ints, min_count: int) -> tuple[tuple[float, float], ...]:
    """A histogram as (mean, share) pairs, with rare amounts averaged into their neighbours."""
    least = max(min_count, len(amounts) // 200)
    bins = [[0, 0]]
    for amount, count in zip(*np.unique(amounts, return_counts=True), strict=True):
        if bins[-1][1] >= least:
            bins.append([0, 0])
        bins[-1] = [bins[-1][0] + int(amount * count), bins[-1][1] + int(count)]
    if len(bins) > 1 and bins[-1][1] < least:
        bins[-2:] = [[bins[-2][0] + bins[-1][0], bins[-2][1] + bins[-1][1]]]
    if len(amounts) < least:
        return ((2.0 ** round(np.log2(amounts.mean())), 1.0),) if len(amounts) else ()
    return tuple((round(total / count, 2), count / len(amounts)) for total, count in bins)
