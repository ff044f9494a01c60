"""Cutting each place into strips, and each strip into tiles of `min_count` subjects or more."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints, rows_to_meet, ways_of
from synthtab.core.listing import Value
from synthtab.core.precision import Precision
from synthtab.geography.places import Located
from synthtab.geography.tiles import GRAIN, Line, Tiles

FEWEST = 5  # subjects in a tile, even where the columns are public
MOST_ROWS = 20_000  # of a region, that its tiles are cut from
MOST_TILES, WIDER_TILES = 4000, 1000  # about, for one column of places; each has one at least
STRIPS = 4.0  # a region has about this many times as many strips as a strip has tiles
SLACK = 1.5  # halving leaves runs about this many times as large as they must be
WIDE_GAP = 0.25  # of a run's length
BY_CHANCE = 0.01
NEARBY = 1.0  # degrees, within which points too few to part make one tile


class _Region(NamedTuple):
    strips: Line
    lines: list[Line]  # along each strip


def tiles_of(
    located: Located,
    first: str,
    places: Sequence[str],
    invented: Collection[str],
    min_count: int,
    rng: np.random.Generator,
) -> dict[str, Tiles]:
    """For each coordinate, of which `first` is drawn first. Empty if too few subjects have any.

    An `invented` label stands for rare places that may lie far apart, and so gets no region.
    """
    (second,) = set(located.point) - {first}
    least = max(FEWEST, *(located.rows[name].threshold(min_count) for name in located.point))
    across, along = (
        _Axis(_grains(located.rows[name].numbers, rng), located.subjects, least)
        for name in (first, second)
    )
    everyone = np.arange(len(located.subjects))
    listed, regions = list[tuple[str, tuple[Value, ...]]](), list[_Region]()
    for name in places:
        codes, values = located.codes(name, min_count), located.rows[name].factorise()[1]
        groups, found = pd.Series(codes).groupby(codes).indices, dict[Value, _Region | None]()
        for code, rows in groups.items():
            if code >= 0 and values[code] not in invented:
                # Wider places share their tiles evenly, since rare places lie in the empty ones.
                most = WIDER_TILES / len(groups) if listed else MOST_TILES * len(rows) / len(codes)
                found[values[code]] = _region(across, along, rows, most)
        listed.append((name, tuple(value for value in found if found[value])))
        regions += filter(None, found.values())
    if not (everywhere := _region(across, along, everyone, WIDER_TILES if places else MOST_TILES)):
        return {}
    regions.append(everywhere)
    lines = tuple(line for region in regions for line in region.lines)
    cuts = tuple(_cuts(region.strips) for region in regions)
    return {
        first: Tiles(tuple(listed), tuple(region.strips for region in regions)),
        second: Tiles(tuple(listed), lines, first, cuts),
    }


def _grains(degrees: Floats, rng: np.random.Generator) -> Floats:
    """Spread over their last digit, so that rounding leaves no gaps."""
    noise = Precision.of(degrees).step(degrees).clip(max=1) * rng.uniform(-0.5, 0.5, len(degrees))
    return (degrees + noise) / GRAIN


@dataclass(frozen=True)
class _Axis:
    grains: Floats
    subjects: Ints
    least: int

    def runs(self, rows: Ints, size: float) -> list[Ints]:
        """Rising runs of `size` rows or more, without the strays that too few subjects are near."""
        rows = rows[np.argsort(self.grains[rows], kind="stable")]
        clusters = list(self._clusters(rows))
        if not clusters and self._suffice(rows) and np.ptp(self.grains[rows]) * GRAIN < NEARBY:
            return [rows]
        return [run for cluster in clusters for run in self._halved(cluster, size)]

    def line(self, runs: Sequence[Ints]) -> Line:
        """A tile has the mean and the variance of its run, and so rests on no single point."""
        tiles: list[tuple[int, int, int]] = []
        for run in runs:
            owners = np.unique(ways_of(self.subjects[run])[0], return_inverse=True)[1]
            weights, grains = 1 / np.bincount(owners)[owners], self.grains[run]
            count = int(owners.max()) + 1
            mean = float(weights @ grains) / count
            reach = math.sqrt(3 * (weights @ np.square(grains - mean)) / (count - 1))
            start, end = round(mean - reach), round(mean + reach)
            if start == end:
                start, end = math.floor(mean), math.floor(mean) + 1
            if tiles and start - tiles[-1][1] < min(end - start, tiles[-1][1] - tiles[-1][0]):
                before, middle, held = tiles[-1]
                start = max(min((start + middle) // 2, end - 1), before + 1)
                tiles[-1], end = (before, start, held), max(end, start + 1)
            tiles.append((start, end, count))
        return tuple(tiles)

    def _suffice(self, rows: Ints) -> bool:
        return rows_to_meet(self.subjects[rows], self.least) <= len(rows)

    def _clusters(self, rows: Ints) -> Iterator[Ints]:
        """Apart at each gap that is wide, and wider than chance would leave."""
        waiting = [rows]
        while waiting:
            rows = waiting.pop()
            if not self._suffice(rows):
                continue
            gaps = np.diff(self.grains[rows])
            share, cut = gaps.max() / max(gaps.sum(), 1), gaps.argmax() + 1
            by_chance = len(gaps) * (1 - share) ** (len(gaps) - 1)
            if share > WIDE_GAP and by_chance < BY_CHANCE and gaps.max() > 2:
                waiting += rows[cut:], rows[:cut]
            else:
                yield rows

    def _halved(self, rows: Ints, size: float) -> Iterator[Ints]:
        """At a wide gap near the middle, for as long as both halves are large enough."""
        grains, subjects, count = self.grains[rows], self.subjects[rows], len(rows)
        ends = (max(rows_to_meet(each, self.least), size) for each in (subjects, subjects[::-1]))
        cuts = np.arange(math.ceil(next(ends)), count - math.ceil(next(ends)) + 1)
        if not len(cuts) or grains[-1] - grains[0] < 3:
            yield rows
            return
        merits = (grains[cuts] - grains[cuts - 1]) * np.minimum(cuts, count - cuts)
        for half in np.split(rows, [cuts[merits.argmax()]]):
            yield from self._halved(half, size)


def _region(across: _Axis, along: _Axis, rows: Ints, most: float) -> _Region | None:
    rows = rows[:MOST_ROWS]
    tiles = min(most, len(rows) / across.least / SLACK)
    strips = across.runs(rows, len(rows) / math.sqrt(STRIPS * tiles) / SLACK)
    lines = [along.line(along.runs(strip, len(rows) / tiles / SLACK)) for strip in strips]
    kept = [strip for strip, line in zip(strips, lines, strict=True) if line]
    return _Region(across.line(kept), list(filter(None, lines))) if kept else None


def _cuts(strips: Line) -> tuple[int, ...]:
    return tuple((before[1] + after[0]) // 2 for before, after in pairwise(strips))
