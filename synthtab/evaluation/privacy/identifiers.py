"""Real values among the synthetic identifiers, beside what chance explains."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, count_subjects
from synthtab.evaluation.intervals import wilson
from synthtab.evaluation.privacy.results import IdentifierResult
from synthtab.identifiers import Identifier, Overlap, overlap
from synthtab.identifiers.detection.links import NAME_KINDS

Texts = Mapping[str, pd.Series]

MARGIN = 0.05  # the estimate of chance is rough


def graded_overlap(
    real: Texts,
    synthetic: Texts,
    identifiers: Mapping[str, Identifier],
    locale: str,
    subjects: Ints,
) -> tuple[IdentifierResult, ...]:
    """A column that is no clear copy still warns if it matches clearly more often than chance."""

    def graded(found: Overlap) -> IdentifierResult:
        name, chance = found.column, found.chance_share
        if found.copied:
            return IdentifierResult(name, "fail", found.share, chance)
        if identifiers[name].kind in NAME_KINDS:
            chance = max(chance, _namesakes(real[name], subjects))
        repeats = synthetic[name][synthetic[name] != ""].value_counts().to_numpy(float)
        draws = repeats.sum() ** 2 / np.square(repeats).sum() if len(repeats) else 1.0
        is_high = wilson(found.share, draws).low > chance + MARGIN
        return IdentifierResult(name, "warn" if is_high else "pass", found.share, chance)

    return tuple(map(graded, overlap(real, synthetic, identifiers, locale)))


def _namesakes(names: pd.Series, subjects: Ints) -> float:
    """How often a real name is another subject's too, and so how often a stranger's would be."""
    codes, distinct = pd.factorize(names.mask(names == "").str.lower())
    shared = count_subjects(codes, subjects, len(distinct))[codes[codes >= 0]] > 1
    return float(shared.mean()) if len(shared) else 0.0
