"""Finding the groups of columns of which each row marks one, or at most one."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from synthtab.core.cells import Bools, Ints, Rows, headcount
from synthtab.rules.one_hot import OneHot
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.search.guesses import sample_of

FEWEST = 3  # columns. Of two, a lookup or a conditional says as much
OWN_EVIDENCE = 7  # nats for each column, where the group is not complete


def find_one_hot(rows: Rows, subjects: Ints, known: Collection[str] = ()) -> list[OneHot]:
    alike = defaultdict[str | float, list[str]](list)
    for name, cells in sample_of(rows).items():
        values = [value for value in cells.factorise()[1] if value is not None]
        if name not in known and len(values) <= 2:
            is_numeric = any(isinstance(value, float) for value in values)
            for mark in [1.0] * (set(values) <= {0, 1}) if is_numeric else values:
                alike[mark].append(name)
    found = []
    for mark, names in alike.items():
        marked = {name: rows[name].find([mark]) == 0 for name in names if len(names) >= FEWEST}
        marked = {name: each for name, each in marked.items() if 0 < each.mean() < 0.99}
        for is_exact in (True, False):
            for group in _groups(marked, subjects, is_exact):
                found.append(OneHot(tuple(name for name in names if name in group), mark, is_exact))
    return found


def _groups(marked: dict[str, Bools], subjects: Ints, is_exact: bool) -> Iterator[list[str]]:
    """Each is taken out of `marked`. Neighbours are tried first, and then the commonest first."""
    bits = {name: int.from_bytes(np.packbits(each).tobytes()) for name, each in marked.items()}
    sizes = {name: each.bit_count() for name, each in bits.items()}
    by_count = sorted(marked, key=lambda name: -sizes[name])
    for order, may_skip in ((list(marked), False), (by_count, True))[not is_exact :]:
        for place in (place for place, name in enumerate(order) if name in marked):
            group = _apart(
                (name for name in order[place:] if name in marked), bits, sizes, may_skip
            )
            counts = np.array([sizes[name] for name in group])
            clashes = counts * (counts.sum() - counts) / len(subjects)  # that chance would give
            if not is_exact:
                group = [n for n, each in zip(group, clashes, strict=True) if each >= OWN_EVIDENCE]
            if len(group) >= FEWEST and _is_proven([marked[n] for n in group], subjects, is_exact):
                for name in group:
                    del marked[name]
                yield group


def _apart(
    names: Iterator[str], bits: dict[str, int], sizes: dict[str, int], may_skip: bool
) -> list[str]:
    """The first column, and each later one that is hardly ever marked with those before it."""
    group = [next(names)]
    taken = bits[group[0]]
    for name in names:
        if (taken & bits[name]).bit_count() <= 0.02 * sizes[name]:
            group.append(name)
            taken |= bits[name]
        elif not may_skip:
            break
    return group


def _is_proven(columns: Sequence[Bools], subjects: Ints, is_exact: bool) -> bool:
    marks, shares = np.sum(columns, axis=0), np.mean(columns, axis=1)
    by_chance = np.prod(1 - shares) * ((shares / (1 - shares)).sum() + (not is_exact))
    dirty = int((marks != 1 if is_exact else marks > 1).sum())
    is_surprising = -headcount(subjects) * np.log(by_chance) >= EVIDENCE
    return bool(is_surprising) and stands(dirty, len(marks), (1 - by_chance) * len(marks))
