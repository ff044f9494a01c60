"""Attacks on whole histories. They ignore keys and dates, and bear with noise on the numbers.

Each is an attack on rows, run on a table with a row for each history. A history is read by its
opening rows, by its digest, which survives their shuffling, and by stretches from anywhere in it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Bools, Ints, take
from synthtab.evaluation.encoding import RowSpace
from synthtab.evaluation.grades import SEVERITY
from synthtab.evaluation.privacy.copies import near_copies
from synthtab.evaluation.privacy.inference import membership
from synthtab.evaluation.privacy.results import Attack
from synthtab.evaluation.relational import views
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC, Histories
from synthtab.evaluation.study import MIN_COUNT, Study

# Short histories resemble each other by chance, and would hide copies of long ones. So the attacks
# are run again on the histories past each of these quantiles of length.
STRATA = (0.5, 0.9, 0.98)
FEWEST_SUBJECTS = 7  # a near copy is told by the five nearest other subjects
MOST_COLUMNS = 24
CELLS = 72  # in an opening or a stretch
MOST_PLACES = 24
STRETCHES = 10_000
FEWEST_STRETCHES = 100
MOST_ACCUSED = 0.15  # with fewer held-out subjects than can rule this out, no guess is a sure one


def attack_histories(histories: Histories, seen: float) -> tuple[Attack, ...]:
    """The worst result of each attack. `seen` is the share of the training subjects at hand."""
    varying = histories.varying[:MOST_COLUMNS]
    if not varying:
        return ()
    places = min(MOST_PLACES, CELLS // len(varying))
    runs = list(attack_units(_subjects(histories, varying, places), seen, "history"))
    for study, share in _stretches(histories, varying, places):
        copies = near_copies(study, RowSpace(study), seen * share, once=True)
        runs.append(replace(copies, name="history_copies"))
    return worst_runs(runs)


def attack_units(studies: Iterable[Study], seen: float, unit: str) -> Iterator[Attack]:
    """Near copies and membership, on studies that have a row for each such unit."""
    for study in studies:
        space = RowSpace(study)
        yield replace(near_copies(study, space, seen, once=True), name=f"{unit}_copies")
        for attack in membership(study, space) if study.has_control else ():
            measure = attack.name.rpartition("_")[2]
            if measure == "auc" or attack.control.high <= MOST_ACCUSED:
                yield replace(attack, name=f"{unit}_{measure}")


def worst_runs(runs: Sequence[Attack]) -> tuple[Attack, ...]:
    names = dict.fromkeys(run.name for run in runs)
    return tuple(max((run for run in runs if run.name == name), key=_badness) for name in names)


def _badness(attack: Attack) -> tuple[int, float]:
    """Of runs that all pass the first stands, since the highest would be a fluke."""
    return SEVERITY.index(attack.status), 0 if attack.status == "pass" else attack.risk.low


def strata(sizes: Ints, sides: Ints) -> Iterator[Bools]:
    """Units past each of some lengths. Those of one row are left to the attacks on rows."""
    real = sizes[(sides == REAL) & (sizes > 1)]
    for length in np.unique([1, *np.quantile(real, STRATA, method="lower")]) if len(real) else ():
        if np.bincount(sides[sizes > length], minlength=3)[:HOLDOUT].min() >= FEWEST_SUBJECTS:
            yield sizes > length


def _subjects(histories: Histories, varying: Sequence[str], places: int) -> Iterator[Study]:
    firsts = histories.nesting.firsts(0)
    sizes, sides = histories.remaining[firsts], histories.side[firsts]
    names = [*histories.constant[:MOST_COLUMNS], *varying]
    digest = views.digests(histories, names, sturdy=True)
    for chosen in strata(sizes, sides):
        usual = int(np.quantile(sizes[chosen & (sides == REAL)], 0.95))
        for view in (views.openings(histories, names, min(places, usual)), digest):
            yield histories.study(take(views.named(view), chosen), firsts[chosen])


def _stretches(
    histories: Histories, varying: Sequence[str], places: int
) -> Iterator[tuple[Study, float]]:
    """If histories are long enough to have them: a sample, and its share of the real ones.

    Synthetic stretches do not overlap, or one chance likeness would be counted many times.
    """
    is_apart = (histories.side != SYNTHETIC) | (histories.remaining % places == 0)
    starts = np.flatnonzero((histories.remaining >= places) & is_apart)
    rows = histories.at_most(starts, STRETCHES)
    counts = histories.tally(rows)
    holders = np.unique(histories.subjects[rows[: counts[REAL]]])
    if counts[REAL] >= FEWEST_STRETCHES and counts[SYNTHETIC] and len(holders) > MIN_COUNT:
        study = histories.study(
            views.named(views.stretches(histories, varying, rows, places)), rows
        )
        yield study, float(counts[REAL] / histories.tally(starts)[REAL])
