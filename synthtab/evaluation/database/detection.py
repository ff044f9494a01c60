"""Can boosted trees tell synthetic rows from real ones, given their parents or their children?"""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from synthtab.core.cells import Cells, Ints
from synthtab.evaluation.database import views
from synthtab.evaluation.database.databases import Databases, Seen, View
from synthtab.evaluation.database.results import TableDetector
from synthtab.evaluation.database.ties import is_testable
from synthtab.evaluation.features import column_features
from synthtab.evaluation.fidelity.detection import Trial, detectable
from synthtab.evaluation.fidelity.results import Detector
from synthtab.evaluation.relational import views as history_views
from synthtab.evaluation.relational.detection import LIMITS
from synthtab.evaluation.relational.histories import Histories

ROWS = 4_000
TIME_GAPS = 8


def detect(databases: Databases, table: str, families: Histories | None) -> Iterator[TableDetector]:
    """`families` has some of the table's rows with all their siblings."""
    if detector := _detector(databases, table, *_steps(databases, table, families)):
        yield TableDetector(table, "rows", detector)
    if databases.descendants(table):
        rows = databases.at_most(table, ROWS)
        if detector := _detector(databases, table, rows, views.family(databases, table, rows)):
            yield TableDetector(table, "families", detector)


def _steps(databases: Databases, table: str, families: Histories | None) -> tuple[Ints, View]:
    """Rows beside their ancestors, the copied rows that they point to, and the row before.

    A synthetic row that many subjects point to is left out. It would lie on both sides of a fold,
    and a detector that learned it by heart would be right without finding any fault.
    """
    rows, steps = databases.at_most(table, ROWS), {}
    if families:
        chosen = families.at_most(np.arange(len(families.side)), ROWS)
        rows, names = families.nesting.source[chosen], detectable(families.reference)
        for aspect, cells in history_views.steps(families, names[: views.MOST_COLUMNS]).items():
            column = f"{table}.{aspect.column}" if aspect.column in names else table
            steps[str(aspect._replace(column=column))] = Seen(cells[chosen], table)
    own = views.own(databases, table, rows)
    view = views.described(databases, table, rows) | views.above(databases, table, rows)
    for link in databases.layout.links_from(table, "reference", "late"):
        view |= views.referred(databases, link, rows) if link.within else {}
    times = [name for name, seen in view.items() if seen.measure == "time"]
    pairs = product((n for n in times if n in own), (n for n in times if n not in own))
    for later, earlier in islice(pairs, TIME_GAPS):
        gaps = view[later].cells.numbers - view[earlier].cells.numbers
        view[f"{later} − {earlier}"] = Seen(Cells.of_numbers(gaps), table)
    return rows, steps | view


def _detector(databases: Databases, table: str, rows: Ints, view: View) -> Detector | None:
    study = databases.study(table, rows, view)
    if not is_testable(study):
        return None
    study = study.evened()
    copied = (name for name, seen in view.items() if databases.is_copied(seen.table))
    rare = set(copied).difference(detectable(study))
    names = [name for name in study.shared if name not in rare]
    if not names:
        return None
    return Trial(study, names).detector(lambda rows: column_features(study, rows, names), LIMITS)
