"""What keys promise: that they are unique, and that each foreign one leads where it should."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints
from synthtab.database.form import BorrowedColumn
from synthtab.database.joined import foreign_columns
from synthtab.database.joining import KeyColumn, combined
from synthtab.database.layout import Link
from synthtab.database.linked import follow
from synthtab.database.tables import key_texts
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.intake import Side, look_up
from synthtab.evaluation.database.results import KeyCheck, Promise
from synthtab.evaluation.fidelity.columns import LIMITS
from synthtab.evaluation.fidelity.rules import grade_breaks
from synthtab.evaluation.grades import Estimate, Status, worst
from synthtab.evaluation.intervals import difference, rate
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC
from synthtab.evaluation.relational.results import Figures
from synthtab.evaluation.study import MIN_ROWS
from synthtab.schema.headers import named_columns

STRICT: tuple[Promise, ...] = ("key", "found", "ends")  # a database would refuse one such row


def check_keys(databases: Databases) -> tuple[KeyCheck, ...]:
    """Worst first. A table that the synthetic database lacks is reported elsewhere.

    What goes without saying is left out, if it holds.
    """
    names = (name for name in databases.schema.source.tables if databases.sizes(name)[SYNTHETIC])
    checks = [
        check
        for name in names
        for check in _checks(databases, name)
        if check.status != "pass" or not (databases.is_copied(name) or _is_never_blank(check))
    ]
    return tuple(sorted(checks, key=lambda check: (check.status != "fail", check.status != "warn")))


def _is_never_blank(check: KeyCheck) -> bool:
    return check.promise == "filled" and not (check.broken.real or check.broken.synthetic)


def _checks(databases: Databases, table: str) -> Iterator[KeyCheck]:
    source, graded = databases.schema.source, partial(_graded, databases, table)
    key, links = source.tables[table].key, source.links_from(table)
    if key:
        yield graded(key, "key", partial(_repeats, table, key, or_blank=True))
    alone = (link.columns for link in links if link.one_to_one)
    for columns in dict.fromkeys((*source.tables[table].unique, *alone)):
        if set(columns) != set(key):
            yield graded(columns, "unique", partial(_repeats, table, columns))
    for link in links:
        tests: dict[Promise, Callable[[Side], Bools]] = {
            "found": partial(_orphans, databases, link),
            "filled": partial(_blanks, link),
        }
        if link.within:
            tests["within"] = partial(_strays, link)
        if link.via:
            tests["implied"] = partial(_contradictions, link)
        if link.parent == table:
            tests["ends"] = partial(_loops, link)
        for promise, test in tests.items():
            yield graded(link.columns, promise, test, link.parent)
    for name, borrowed in databases.schema.form(table).borrowed.items():
        if name not in (*foreign_columns(source, table), *foreign_columns(databases.layout, table)):
            parent = databases.layout.link(borrowed.sources[0].via[-1]).parent
            yield graded((name,), "constant", partial(_differences, table, borrowed), parent)


def _graded(
    databases: Databases,
    table: str,
    columns: tuple[str, ...],
    promise: Promise,
    broken: Callable[[Side], Bools],
    parent: str | None = None,
) -> KeyCheck:
    """`broken` gives a flag for each row of a side's DataFrame."""
    sides, clusters = databases.side[table], databases.samples[table].subjects
    flags = [broken(side)[side.linked[table].source] for side in databases.sides]
    flags[HOLDOUT] = flags[HOLDOUT][databases.unseen[table]]
    real, made, held = (
        rate(hits, clusters[sides == side]) if len(hits) else None
        for side, hits in enumerate(flags)
    )
    status: Status = "untested"
    if databases.sides[SYNTHETIC].absent[table].intersection(columns):
        status, made = "fail", None
    elif made and promise in STRICT and not ((real and real.value) or (held and held.value)):
        status = "fail" if made.value else "pass"
    elif real and made:
        grade = _grade_blanks if promise == "filled" else grade_breaks
        status = grade(real, made, held)
        is_short = min(len(flags[REAL]), len(flags[SYNTHETIC])) < MIN_ROWS
        status = "untested" if is_short and status == "pass" and made.value > real.value else status
    shares = Figures(*(share.value if share else None for share in (real, made, held)))
    return KeyCheck(table, columns, promise, parent, status, shares)


def _grade_blanks(real: Estimate, made: Estimate, held: Estimate | None) -> Status:
    between = difference(real, made)
    status = LIMITS.grade(max(between.low, -between.high))
    return status if real.value else worst([status, grade_breaks(real, made, held)])


def _repeats(table: str, columns: Sequence[str], side: Side, or_blank: bool = False) -> Bools:
    given = named_columns(side.frames[table])
    codes = combined([KeyColumn(given[name]).codes for name in columns])
    return np.where(codes < 0, or_blank, pd.Index(codes).duplicated())


def _orphans(databases: Databases, link: Link, side: Side) -> Bools:
    """A training row may point to a held-out one, and the other way round."""
    real, _, holdout = databases.sides
    orphans = side.tables.orphans(link)
    if side in (real, holdout) and orphans.any():
        parent = (holdout if side is real else real).frames[link.parent]
        return orphans & (look_up(side.frames[link.table], link.columns, parent, link.keys) < 0)
    return orphans


def _blanks(link: Link, side: Side) -> Bools:
    return (side.tables.pointers(link) < 0) & ~side.tables.orphans(link)


def _way(side: Side, rows: Ints, links: Iterator[Link] | Sequence[Link]) -> Ints:
    for link in links:
        rows = np.append(side.tables.pointers(link), -1)[rows]
    return rows


def _strays(link: Link, side: Side) -> Bools:
    def above(table: str, rows: Ints) -> Ints:
        lineage = list(side.schema.source.lineage(table))
        names = [table, *(each.parent for each in lineage)]
        return _way(side, rows, lineage[: names.index(link.within or table)])

    targets = side.tables.pointers(link)
    own, theirs = above(link.table, np.arange(len(targets))), above(link.parent, targets)
    return (theirs >= 0) & (own != theirs)


def _contradictions(link: Link, side: Side) -> Bools:
    targets = side.tables.pointers(link)
    implied = _way(side, np.arange(len(targets)), [side.schema.source.link(n) for n in link.via])
    return (targets >= 0) & (implied >= 0) & (targets != implied)


def _loops(link: Link, side: Side) -> Bools:
    """The rows whose chain of references never ends. One that points to itself is an end."""
    rows = side.tables.pointers(link)
    rows = np.append(np.where(rows == np.arange(len(rows)), -1, rows), -1)
    for _ in range(len(rows).bit_length()):
        rows = rows[rows]
    return rows[:-1] >= 0


def _differences(table: str, borrowed: BorrowedColumn, side: Side) -> Bools:
    source, name = borrowed.sources[0], borrowed.column.name
    way = [side.schema.layout.link(each) for each in source.via]
    rows = follow(side.joined.linked, table, way)
    own, theirs = (
        key_texts(side.joined.frame(of, [column]), [column]).fillna("").to_numpy(object)
        for of, column in ((table, name), (way[-1].parent, source.column))
    )
    return np.asarray((rows >= 0) & (own != np.append(theirs, "")[rows]))
