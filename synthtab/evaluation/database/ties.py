"""Whether a table's columns go with those of other tables as they should."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.database.layout import Link
from synthtab.evaluation.database import views
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.results import Ties
from synthtab.evaluation.fidelity.pairs import GAP_LIMIT, compare_pairs, moments
from synthtab.evaluation.grades import Limits, worst
from synthtab.evaluation.relational.histories import REAL
from synthtab.evaluation.study import MIN_COUNT, Study

ROWS = 10_000
GAP_LIMITS = Limits(warn=GAP_LIMIT, fail=0.5)
SHOWN = 3


def compare_ties(databases: Databases) -> tuple[Ties, ...]:
    layout, found = databases.layout, []
    for table in (name for name in layout.tables if not databases.is_copied(name)):
        links = layout.links_from(table, "owner", "reference", "late")
        found += [*(_of_link(databases, link) for link in links), _of_family(databases, table)]
    return tuple(filter(None, found))


def is_testable(study: Study) -> bool:
    subjects = (len(pd.unique(sample.subjects)) for sample in (study.real, study.synthetic))
    return study.testable and min(subjects) >= MIN_COUNT


def _of_link(databases: Databases, link: Link) -> Ties | None:
    """Each row's columns against those of the row that it points to."""
    table, pointers = link.table, databases.pointers(link)
    rows = databases.at_most(table, ROWS, pointers >= 0)
    theirs = views.referred(databases, link, rows)
    own = views.described(databases, table, rows)
    if link.role != "owner":
        own |= views.above(databases, table, rows)
        own = {n: seen for n, seen in own.items() if n not in theirs and n != link.name}
    if not (own and theirs):
        return None
    if link.role == "owner" or databases.is_copied(link.parent):
        study = databases.study(table, rows, own | theirs)
    else:
        # The rows tell of the people whom they point to, who may be far fewer than their subjects.
        others = databases.samples[link.parent].people[pointers[rows]]
        study = databases.study(table, rows, own | theirs, others)
        if len(pd.unique(others[databases.side[table][rows] == REAL, 0])) < len(
            pd.unique(study.real.subjects)
        ):
            study = study.renumbered(clusters=others[:, 0], subjects=others[:, 0])
    untested = Ties(table, link.parent, link.columns, "untested")
    return _compare(untested, study, lambda first, second: (first in own) != (second in own))


def _of_family(databases: Databases, table: str) -> Ties | None:
    """A row's columns against how many children it has, and one kind of child against another."""
    children = [link.table for link in databases.layout.links_to(table, "owner")]
    if not children:
        return None
    rows = databases.at_most(table, ROWS // 2)
    view = views.described(databases, table, rows)
    kinds, counts = dict.fromkeys(view, table), set[str]()
    for child in children:
        digests = views.counts(databases, table, rows, child)
        counts.update(digests)
        if children[1:]:
            digests = views.lightly(views.digests(databases, table, rows, child))
        view, kinds = view | digests, kinds | dict.fromkeys(digests, child)

    def is_across(first: str, second: str) -> bool:
        is_own = table in (kinds[first], kinds[second])
        return kinds[first] != kinds[second] and not (is_own and counts.isdisjoint((first, second)))

    if len(set(kinds.values())) < 2:
        return None
    study = databases.study(table, rows, view)
    return _compare(Ties(table, None, (), "untested"), study, is_across)


def _compare(untested: Ties, study: Study, is_across: Callable[[str, str], bool]) -> Ties:
    if not is_testable(study):
        return untested
    study = study.evened().narrowed()
    among = np.array([[is_across(a, b) for b in study.shared] for a in study.shared])
    if not among.any():
        return untested
    pairs = compare_pairs(study, moments(study, study.real), among)
    graded = tuple(
        replace(pair, status=GAP_LIMITS.grade(pair.gap - pair.allowance))
        for pair in pairs.worst[:SHOWN]
    )
    status = worst([pairs.status, graded[0].status])
    return replace(
        untested, status=status, kept=pairs.kept, holdout_kept=pairs.holdout_kept, pairs=graded
    )
