"""Finding the columns that say where a point lies, such as a neighbourhood or a postcode."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from synthtab.core.cells import Ints, Measure, Rows, count_subjects, take, ways_of
from synthtab.geography.points import Point

MOST_POINTS = 500_000
MOST_PROBES = 5000
FEWEST_SUBJECTS = 20
LEAST_AGREEMENT = 0.5  # Cohen's kappa, between a point and its nearest neighbour
MOST_PLACE_COLUMNS = 3
WIDER = 0.8  # a wider place tells at most this much of what the one before it does
OF_NUMBERS = 0.9  # so that a town is preferred to its population


class Located:
    """The rows that have a point, in a random order. A subject's repeats of one count once."""

    def __init__(self, point: Point, rows: Rows, subjects: Ints, rng: np.random.Generator) -> None:
        which = rng.permutation(np.flatnonzero(point.located(rows)))
        keys = [ways_of(subjects)[0], *(rows[name].numbers for name in point)]
        which = which[~pd.DataFrame(np.stack(keys, axis=1)[which]).duplicated()][:MOST_POINTS]
        self.point, self.rows, self.subjects = point, take(rows, which), subjects[which]
        self.space = point.in_space(self.rows)
        self.owners = pd.factorize(ways_of(self.subjects)[0])[0]

    @property
    def is_mappable(self) -> bool:
        return bool(self.owners.max(initial=0) + 1 >= FEWEST_SUBJECTS)

    def places(self, candidates: Iterable[str], min_count: int) -> list[str]:
        """The columns in which neighbours agree: the one that tells most, and then wider ones."""
        probes, others = (np.flatnonzero(self.owners % 2 == side) for side in (0, 1))
        probes = probes[:MOST_PROBES]
        nearest = others[KDTree(self.space[others]).query(self.space[probes])[1]]
        told = {name: self._told(name, probes, nearest, min_count) for name in candidates}
        places: list[str] = []
        for name in sorted(told, key=lambda name: -told[name]):
            if 0 < told[name] <= (WIDER * told[places[-1]] if places else np.inf):
                places.append(name)
        return places[:MOST_PLACE_COLUMNS]

    def codes(self, name: str, min_count: int) -> Ints:
        """Each row's place among the column's values; -1 for a blank, or a value that few hold."""
        cells = self.rows[name]
        codes, values = cells.factorise()
        is_common = count_subjects(codes, self.subjects, len(values)) >= cells.threshold(min_count)
        return np.where(is_common[codes] & ~cells.blank, codes, -1)

    def _told(self, name: str, probes: Ints, nearest: Ints, min_count: int) -> float:
        """How many nats a point's neighbour tells of its cell. Zero if the column is no place."""
        codes = self.codes(name, min_count)
        is_common = codes[probes] >= 0
        own, other = codes[probes][is_common], codes[nearest][is_common]
        if len(own) < FEWEST_SUBJECTS / 2:
            return 0.0
        shares, agree = np.bincount(codes + 1)[own + 1] / len(codes), own == other
        if agree.mean() - shares.mean() <= LEAST_AGREEMENT * (1 - shares.mean()):
            return 0.0
        weight = 1 if np.isnan(self.rows[name].numbers).all() else OF_NUMBERS
        return float(weight * -np.log(shares[agree]).sum() / len(probes))


def place_candidates(measures: Mapping[str, Measure], quasi: Collection[str]) -> list[str]:
    return [n for n in measures if measures[n] in ("category", "number") and n not in quasi]
