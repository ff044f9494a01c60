"""Attacks on whole subjects, each with its rows in all tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells
from synthtab.database.layout import Link
from synthtab.evaluation.database import views
from synthtab.evaluation.database.databases import Databases, Seen
from synthtab.evaluation.database.results import SubjectAttacks
from synthtab.evaluation.grades import worst
from synthtab.evaluation.privacy.copies import exact_copies
from synthtab.evaluation.privacy.risk import among
from synthtab.evaluation.relational.histories import HOLDOUT, REAL
from synthtab.evaluation.relational.privacy import attack_units, strata, worst_runs
from synthtab.evaluation.study import MIN_ROWS, Study

SUBJECTS = 10_000
MOST_FEATURES = 200
ONCE_EACH = 0.4  # chance gives at most 1/e


def attack_subjects(databases: Databases, root: str) -> SubjectAttacks:
    """It is untested unless a membership attack could run, or a copy was found."""
    sizes, tables, runs = databases.sizes(root), [root, *databases.descendants(root)], []
    if min(sizes[:HOLDOUT]) and any(databases.studies[name].shared for name in tables):
        runs.append(replace(exact_copies(_fingerprints(databases, root)), name="subject_equals"))
    if min(sizes[:HOLDOUT]) >= MIN_ROWS:
        seen = min(1, SUBJECTS / sizes[REAL])
        studies = list(_digests(databases, root))
        for run in attack_units(studies, seen, "subject"):
            runs.append(run if run.name == "subject_copies" else among(run, len(studies)))
    attacks = worst_runs(runs)
    is_whole = any(attack.name == "subject_auc" for attack in attacks)
    status = worst(attack.status for attack in attacks)
    subjects = databases.figures(root)
    rows = sum(databases.sizes(name)[REAL] for name in tables)
    return SubjectAttacks(
        root, status if is_whole or status == "fail" else "untested", subjects, rows, attacks
    )


def _key_links(databases: Databases, root: str) -> list[Link]:
    """Those by which the subjects take most rows of a copied table, about one each.

    Such a link is set aside as a key is. Any row that is picked blindly is some real subject's,
    and real subjects never share one, so they would be no measure of chance.
    """
    is_real, links = databases.side[root] == REAL, []
    for link in databases.copied_links(root):
        pointers = databases.pointers(link)[is_real]
        uses = np.bincount(pointers[pointers >= 0], minlength=databases.sizes(link.parent)[REAL])
        if (uses == 1).sum() > ONCE_EACH * max(len(uses), uses.sum()):
            links.append(link)
    return links


def _fingerprints(databases: Databases, root: str) -> Study:
    """Equal numbers for subjects whose rows are all equal, in any order and under any keys."""
    size = len(databases.side[root])
    sums = np.zeros(size + 1, dtype=np.uint64)
    for place, table in enumerate([root, *databases.descendants(root)]):
        links = (k for k in databases.copied_links(table) if k not in _key_links(databases, root))
        parts = [databases.samples[table].keys, *map(databases.pointers, links)]
        rows = pd.DataFrame(dict(enumerate(parts))).assign(table=place)
        hashes = pd.util.hash_pandas_object(rows, index=False).to_numpy()
        np.add.at(sums, databases.ancestors(table, root), hashes)
    codes = Cells.of_numbers(pd.factorize(sums[:-1])[0])
    return databases.study(root, np.arange(size), {root: Seen(codes, root)})


def _digests(databases: Databases, root: str) -> Iterator[Study]:
    """Of all subjects, then of ever larger ones. They bear with shifted dates and with noise."""
    rows = databases.at_most(root, SUBJECTS)
    view = views.family(databases, root, rows, sturdy=True)
    keys = tuple(f"{link.name} → " for link in _key_links(databases, root))
    view = {name: seen for name, seen in view.items() if not name.startswith(keys)}
    if databases.descendants(root):
        view = {name: seen for name, seen in view.items() if seen.measure != "time"}
    if not view:
        return
    stride = -(-len(view) // MOST_FEATURES)
    view = dict(list(view.items())[::stride])
    counts = (views.counts(databases, root, rows, name) for name in databases.descendants(root))
    sizes = sum(
        (seen.cells.numbers for c in counts for seen in c.values()), np.ones(len(rows), int)
    )
    for chosen in [sizes > 0, *strata(np.asarray(sizes), databases.side[root][rows])]:
        part = {name: seen._replace(cells=seen.cells[chosen]) for name, seen in view.items()}
        yield databases.study(root, rows[chosen], part)
