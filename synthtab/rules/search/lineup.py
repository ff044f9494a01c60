"""Lining columns up so that as much as possible is gained by predicting each from earlier ones."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

WORK = 400_000  # the width of the beam, times the square of the number of columns
WIDEST = 300
WORTH_WHILE = 0.3  # nats a row: two orders that differ by less may differ by chance

Options = Mapping[str, Sequence[tuple[float, Collection[str]]]]
"""For each column: what each of its predictors gains and which columns it reads, best first."""


class _Line(NamedTuple):
    regret: float  # what its columns lost by not waiting for their best predictors
    order: tuple[str, ...]
    waiting: dict[str, float]  # the other columns, with what each would lose by coming next


def lined_up(options: Options, needs: Mapping[str, Collection[str]]) -> tuple[str, ...]:
    """Each column comes after its `needs`.

    Taking next the one that loses least by not waiting grows a chain, such as twelve monthly
    balances, from one end. It may be the wrong end, which a beam search finds out.
    """
    greedy = _search(options, needs, 1)
    width = min(WORK // max(len(options), 1) ** 2, WIDEST)
    best = _search(options, needs, width) if width > 1 and greedy.regret > WORTH_WHILE else greedy
    return (best if best.regret < greedy.regret - WORTH_WHILE else greedy).order


def _search(options: Options, needs: Mapping[str, Collection[str]], width: int) -> _Line:
    followers = defaultdict[str, set[str]](set)  # those whose regret may change once it is placed
    for name, found in options.items():
        for source in chain(needs.get(name, ()), *(read for _, read in found)):
            followers[source].add(name)

    def regret(name: str, waiting: Collection[str]) -> float:
        if any(need in waiting for need in needs.get(name, ())):
            return math.inf
        gains = (gain for gain, read in options[name] if not any(n in waiting for n in read))
        return options[name][0][0] - next(gains, 0) if options[name] else 0

    def next_names(line: _Line) -> list[str]:
        """A column that loses nothing may as well come next, which leaves no choice to try."""
        least = min(line.waiting, key=line.waiting.__getitem__)
        if width == 1 or not line.waiting[least]:
            return [least]
        return [name for name, lost in line.waiting.items() if lost < math.inf]

    def extended(line: _Line, name: str) -> _Line:
        waiting = dict(line.waiting)
        lost = waiting.pop(name)
        waiting |= {other: regret(other, waiting) for other in followers[name] if other in waiting}
        return _Line(line.regret + lost, (*line.order, name), waiting)

    beam = [_Line(0, (), {name: regret(name, options) for name in options})]
    for _ in options:
        moves = [(line, name) for line in beam for name in next_names(line)]
        by_columns: dict[frozenset[str], _Line] = {}
        for line, name in sorted(moves, key=lambda move: move[0].regret + move[0].waiting[move[1]]):
            if (
                len(by_columns) < width
                and (done := frozenset([*line.order, name])) not in by_columns
            ):
                by_columns[done] = extended(line, name)
        beam = list(by_columns.values())
    return beam[0]
