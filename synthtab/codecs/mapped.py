"""Giving each pair of coordinates its places and its tiles, as a table's codec is fitted."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from synthtab.codecs.context import FitContext
from synthtab.core.cells import Ints, Measure, Rows
from synthtab.geography import Located, Tiles, find_points, place_candidates, tiles_of
from synthtab.rules import Precedence
from synthtab.rules.terms import past_among


class Mapper:
    def __init__(
        self,
        rows: Rows,
        measures: Mapping[str, Measure],
        subjects: Ints,
        min_count: int,
        quasi: Collection[str],
        known: Collection[str],
        invented: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        self._rows, self._min_count, self._rng = rows, min_count, rng
        self._invented = invented
        self._points: dict[str, tuple[Located, list[str]]] = {}
        self._tiles: dict[str, Tiles] = {}
        past = past_among(known, rows)
        candidates = [n for n in place_candidates(measures, quasi) if n in rows and n not in past]
        for point in find_points({n: rows[n] for n in rows if n not in known}, quasi):
            if (located := Located(point, rows, subjects, rng)).is_mappable:
                places = located.places(candidates, min_count)
                self._points |= dict.fromkeys(point, (located, places))

    def put_places_first(self, precedence: Precedence) -> None:
        for name, (_, places) in self._points.items():
            for place in places:
                precedence.add(name, [place])

    def added_to(self, context: FitContext, name: str, before: Collection[str]) -> FitContext:
        """Whichever coordinate of a point is drawn first cuts the strips."""
        if name not in self._points:
            return context
        located, places = self._points[name]
        if set(located.point).isdisjoint(before):
            places = [place for place in places if place in before]
            self._tiles |= tiles_of(
                located, name, places, self._invented, self._min_count, self._rng
            )
        if not (tiles := self._tiles.get(name)):
            return context
        read = {source: self._rows[source] for source in tiles.sources}
        return replace(context, tiles=tiles, earlier={**context.earlier, **read})
