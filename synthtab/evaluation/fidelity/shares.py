"""The most obvious faults: a column that came out far blanker or fuller, or all of one value.

The other checks excuse the hiding of rare labels, and skip identifiers. This one does neither.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints, ways_of
from synthtab.evaluation.fidelity.results import ShareGap
from synthtab.evaluation.grades import Limits, Status
from synthtab.evaluation.intervals import design_effect, gap
from synthtab.evaluation.study import pick, value_codes
from synthtab.schema.parsed import ParsedTable

LIMITS = Limits(warn=0.1, fail=0.25)
# A smaller gap still warns if it takes nearly all the other cells, as when a sparse column empties.
SMALL_GAP = 0.02
NEARLY_ALL = 0.8
FEWEST_CELLS = 10
ROWS = 50_000


def compare_shares(real: ParsedTable, synthetic: ParsedTable) -> tuple[ShareGap, ...]:
    """The columns whose share of blanks or of their commonest value is far off, worst first."""
    rng = np.random.default_rng(0)
    real_rows, made_rows = (pick(len(table), ROWS, rng) for table in (real, synthetic))
    truth, people = _codes(real, real_rows), real.people_by_key[real_rows]
    found = [
        max(gaps, key=_badness)
        for name, made in _codes(synthetic, made_rows).items()
        if name in truth
        and (gaps := list(_gaps(name, truth[name], made, people, name in real.rows)))
    ]
    return tuple(sorted(found, key=_badness, reverse=True))


def _badness(one: ShareGap) -> tuple[bool, float]:
    return one.status == "fail", abs(one.real - one.synthetic)


def _codes(table: ParsedTable, chosen: Ints) -> dict[str, Ints]:
    """Equal codes for equal cells, and 0 for a blank, in every column that is written."""
    texts = {name: column.iloc[chosen] for name, column in table.texts.items()}
    return {name: value_codes(cells[chosen]) for name, cells in table.rows.items()} | {
        name: pd.factorize(column.mask(column == ""))[0] + 1 for name, column in texts.items()
    }


def _gaps(name: str, real: Ints, made: Ints, people: Ints, modelled: bool) -> Iterator[ShareGap]:
    blanks = real == 0, made == 0
    if len(real) and len(made) and (status := _grade(*blanks, people)) != "pass":
        yield ShareGap(name, status, "blank", *(float(hits.mean()) for hits in blanks))
    filled = real[real > 0], made[made > 0]
    if min(map(len, filled)) >= FEWEST_CELLS:
        tops = [codes == np.bincount(codes).argmax() for codes in filled]
        shares = [float(hits.mean()) for hits in tops]
        status = _grade(tops[0], tops[1], people[real > 0])
        # An invented identifier need not recur as its most frequent real value does.
        if status != "pass" and (modelled or shares[1] > shares[0]):
            yield ShareGap(name, status, "commonest", *shares)


def _grade(real: Bools, made: Bools, people: Ints) -> Status:
    excess = gap(real, made, max(design_effect(real.astype(float), w) for w in ways_of(people)))
    collapsed = 1 - made.mean() < (1 - NEARLY_ALL) * (1 - real.mean())
    return "warn" if collapsed and SMALL_GAP < excess <= LIMITS.warn else LIMITS.grade(excess)
