"""How many groups each subject has, and how many rows each group."""

import numpy as np

from synthtab.core.cells import Cells
from synthtab.evaluation.fidelity.columns import compare_column
from synthtab.evaluation.grades import worst
from synthtab.evaluation.relational.histories import Histories, figures
from synthtab.evaluation.relational.results import Lengths
from synthtab.evaluation.study import Study

TAIL = 0.9


def compare_lengths(histories: Histories) -> tuple[Lengths, ...]:
    depths = range(1, len(histories.hierarchy.levels))
    return tuple(_compare(histories, depth) for depth in depths)


def _compare(histories: Histories, depth: int) -> Lengths:
    nesting, (parent, level) = histories.nesting, histories.hierarchy.levels[depth - 1 : depth + 1]
    name, counts = f"{level.name if level.key else 'Rows'} per {parent.name}", nesting.counts(depth)

    def counted_at(depth: int) -> Study:
        rows = nesting.firsts(depth)
        return histories.study({name: Cells.of_numbers(counts[rows])}, rows)

    return compare_counts(counted_at(depth - 1), counted_at(depth), parent.name, level.name)


def compare_counts(parents: Study, units: Study, key: str, of: str) -> Lengths:
    """The counts are compared once for each parent, and once for each of its units.

    The second weighs a parent by its length, and so sees a long tail that is lost or overgrown.
    """
    (name,), units = parents.measures, units.evened()
    distribution = compare_column(parents, name, "count")
    real = np.sort(parents.real.rows[name].numbers)
    longest, long = real[-parents.min_count :][0], np.quantile(real, TAIL)
    weighed = compare_column(units, name, "count").status
    return Lengths(
        key=key,
        of=of,
        status=worst([distribution.status, weighed]),
        mean=figures(parents, lambda sample: sample.rows[name].numbers.clip(max=longest).mean()),
        tail=figures(units, lambda sample: (sample.rows[name].numbers > long).mean()),
        distribution=distribution,
    )
