"""What the boosted learners see: the columns, and the sharp detector's engineered features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.core.cells import DAY, Floats
from synthtab.evaluation.study import LARGEST, Sample, Study, commonest, finite, levels

NAMED_LABELS = 60
RELATED_PAIRS = 16
GRIDS = (0.0001, 0.001, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 50, 100, 1000)


@dataclass(frozen=True)
class Feature:
    name: str
    columns: tuple[str, ...]
    values: Floats
    categorical: bool = False


def column_features(study: Study, sample: Sample, names: Sequence[str]) -> list[Feature]:
    features = []
    for name in names:
        reference = finite(study.real.rows[name])
        if len(reference):
            # The learner works in single precision, which would blur timestamps and large values.
            centred = sample.rows[name].numbers - np.median(reference)
            features.append(Feature(name, (name,), centred))
        if not len(reference) or len(sample.rows[name].labels.categories):
            # Choose labels on all rows. Those chosen on real rows alone would reveal the class.
            cells = sample.rows[name]
            codes = levels(cells, commonest(cells)[:NAMED_LABELS]).astype(float)
            features.append(Feature(name, (name,), codes, categorical=True))
    return features


def engineered_features(
    study: Study, sample: Sample, names: Sequence[str], association: Floats
) -> list[Feature]:
    """Roundness, parts of times, and gaps and ratios of the most closely related columns."""
    numeric = [name for name in names if len(np.unique(finite(study.real.rows[name]))) > 2]
    features = [feature for name in numeric for feature in _parts(study, sample, name)]
    for first, second in _related(study, numeric, association):
        left, right = sample.rows[first].numbers, sample.rows[second].numbers
        features.append(Feature(f"{first} − {second}", (first, second), left - right))
        if study.measures[first] != "time":
            ratio = left / np.where(np.abs(right) < 1 / LARGEST, np.nan, right)
            features.append(Feature(f"{first} ÷ {second}", (first, second), ratio))
    return features


def _parts(study: Study, sample: Sample, name: str) -> Iterator[Feature]:
    numbers = sample.rows[name].numbers
    if study.measures[name] == "number":
        yield Feature(f"roundness of {name}", (name,), _roundness(numbers))
        return
    yield Feature(f"hour of {name}", (name,), numbers % DAY // 3600)
    yield Feature(f"minute of {name}", (name,), numbers % 3600 // 60)
    yield Feature(f"second of {name}", (name,), numbers % 60)
    if study.measures[name] == "time":
        days = np.nan_to_num(numbers // DAY).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        yield Feature(f"weekday of {name}", (name,), (numbers // DAY + 3) % 7)
        yield Feature(f"day of the month of {name}", (name,), (days - months).astype(float))
        yield Feature(f"month of {name}", (name,), (months.astype(int) % 12).astype(float))


def _roundness(numbers: Floats) -> Floats:
    """The place in `GRIDS` of the coarsest grid that each number lies on."""
    coarsest = np.where(np.isnan(numbers), np.nan, 0)
    for place, grid in enumerate(GRIDS, start=1):
        steps = numbers / grid
        coarsest[np.abs(steps - np.round(steps)) < 1e-6] = place
    return coarsest


def _related(study: Study, names: Sequence[str], association: Floats) -> list[tuple[str, str]]:
    place = {name: index for index, name in enumerate(study.shared)}
    pairs = ((first, second) for index, first in enumerate(names) for second in names[:index])
    alike = [pair for pair in pairs if study.measures[pair[0]] == study.measures[pair[1]]]
    alike.sort(key=lambda pair: -association[place[pair[0]], place[pair[1]]])
    return alike[:RELATED_PAIRS]
