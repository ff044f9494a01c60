"""Keeping rows apart, chunk after chunk. A row that repeats an earlier one is drawn again."""

from collections.abc import Callable, Sequence

import numpy as np

from synthtab.core.cells import Bools, Cells, Ints, Rows, replaced, take
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.core.wording import joined
from synthtab.rules.distinct import Distinct, marks_of

MOST_ROUNDS = 12
FEWEST_DRAWN = 2000
LEAST_YIELD = 0.002  # of a round's rows. With fewer new ones, the values have run out


class Sieve:
    """`draw` gives so many new rows."""

    def __init__(
        self, rules: Sequence[Distinct], draw: Callable[[int], Rows], position: Position
    ) -> None:
        self._draw, self._is_exhausted, self._is_told = draw, False, False
        self._taken = {rule: position[str(rule)] for rule in rules}
        self._seen = {rule: set(taken.marks.tolist()) for rule, taken in self._taken.items()}
        self._position, self._is_first = position, not any(self._seen.values())
        self._next = {
            rule: {n: n + rule.stride for n in taken["numbers"].marks.view(float).tolist()}
            for rule, taken in self._taken.items()
            if rule.stride
        }

    def sifted(self, rows: Rows, count: int) -> Rows:
        rows = self._apart(rows, count) if self._seen else rows
        for rule, taken in self._taken.items():
            taken.mark(marks_of([rows[name] for name in rule.columns], count)[0])
            if rule.stride:
                taken["numbers"].mark(rows[rule.columns[0]].numbers.copy())
        return rows

    def _apart(self, rows: Rows, count: int) -> Rows:
        waiting = np.flatnonzero(~self._admit(rows, count, count))
        for _ in range(MOST_ROUNDS):
            if self._is_exhausted or not len(waiting):
                break
            others = self._draw(size := max(2 * len(waiting), FEWEST_DRAWN))
            new = np.flatnonzero(self._admit(others, size, len(waiting)))
            rows = replaced(rows, waiting[: len(new)], take(others, new))
            waiting = waiting[len(new) :]
            self._is_exhausted = bool(len(waiting)) and len(new) < LEAST_YIELD * size
        return self._moved_on(rows, waiting) if len(waiting) else rows

    def _admit(self, rows: Rows, size: int, most: int) -> Bools:
        """The first rows that repeat none. Their values are taken from now on."""
        marks = (marks_of([rows[name] for name in rule.columns], size) for rule in self._seen)
        columns = (np.ma.array(each, mask=is_blank).tolist() for each, is_blank in marks)
        admitted, seen = list[int](), list(self._seen.values())
        for row, own in enumerate(zip(*columns, strict=True)):
            pairs = [pair for pair in zip(own, seen, strict=True) if pair[0] is not None]
            if len(admitted) < most and not any(mark in taken for mark, taken in pairs):
                admitted.append(row)
                for mark, taken in pairs:
                    taken.add(mark)
        for rule, following in self._next.items():
            numbers = rows[rule.columns[0]].numbers[admitted].tolist()
            following.update((number, number + rule.stride) for number in numbers)
        return np.isin(np.arange(size), admitted)

    def _moved_on(self, rows: Rows, waiting: Ints) -> Rows:
        """Each takes the next free number, which may lie past all real ones."""
        if not self._is_first:
            self._position.run_short(joined([*map(str, self._seen)]))
        self._is_exhausted, rows = True, dict(rows)
        for rule, following in self._next.items():
            (name,) = rule.columns
            numbers = rows[name].numbers.copy()
            numbers[waiting] = [_free(n, following, rule.stride) for n in numbers[waiting].tolist()]
            rows[name] = Cells(numbers, rows[name].labels)
            self._seen[rule].update(marks_of([rows[name][waiting]], len(waiting))[0].tolist())
        if (fixed := [rule for rule in self._seen if not rule.stride]) and not self._is_told:
            self._is_told = True
            notify([f"There are too few values to keep {fixed[0]} in so many rows. Some repeat."])
        return rows


def _free(number: float, following: dict[float, float], stride: float) -> float:
    """`following` leads from each number that is taken to a later one that may be free."""
    passed = []
    while number in following:
        passed.append(number)
        number = following[number]
    following.update(dict.fromkeys([*passed, number], number + stride))
    return number
