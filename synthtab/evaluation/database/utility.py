"""Does a model learn as much from a table, joined to those around it, as from the real ones?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.database.schema import DatabaseSchema
from synthtab.evaluation.database import views
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.ties import is_testable
from synthtab.evaluation.fidelity.pairs import moments
from synthtab.evaluation.study import Study
from synthtab.evaluation.utility.results import Target
from synthtab.evaluation.utility.targets import CHOSEN, choose_targets
from synthtab.evaluation.utility.tstr import train_on_synthetic

ROWS = 8_000
MOST_TABLES = 6


def check_targets(schema: DatabaseSchema, targets: Sequence[str]) -> None:
    known = learned_columns(schema)
    if unknown := [target for target in targets if target not in known]:
        raise SynthtabError(
            f"The target {unknown[0]!r} is no learned column of the database. Name one as "
            f"table.column. {nearest_name(unknown[0], list(known))}"
        )


def predict(databases: Databases, targets: Sequence[str]) -> Iterator[Target]:
    """Without `targets`, a column of each of the largest tables, until a few could be graded."""
    known = learned_columns(databases.schema)
    for target in dict.fromkeys(targets):
        table, column = known[target]
        study = _joined(databases, table)
        if is_testable(study) and (name := f"{table}.{column}") in study.shared:
            result = train_on_synthetic(study, name)
            yield from [replace(result, column=target)] if result else []
    tables = () if targets else dict.fromkeys(table for table, _ in known.values())
    graded, names_of = 0, {place: name for name, place in known.items()}
    for table in sorted(tables, key=lambda name: -databases.sizes(name)[0])[:MOST_TABLES]:
        if graded < CHOSEN and is_testable(study := _joined(databases, table)):
            study = study.narrowed()
            key = databases.layout.tables[table].key
            own = [f"{table}.{n}" for n in databases.schema.schemas[table].measures if n not in key]
            own = [name for name in own if name in study.shared]
            names = choose_targets(study, moments(study, study.real).association, own, 1)
            for result in filter(None, (train_on_synthetic(study, name) for name in names)):
                graded += bool(result.kept)
                yield replace(result, column=names_of[known[result.column]])


def learned_columns(schema: DatabaseSchema) -> dict[str, tuple[str, str]]:
    """By the name of each, the table that draws it. That may be a hidden one."""
    drawn = [name for name, table in schema.layout.tables.items() if not table.copied]
    known = {f"{t}.{name}": (t, name) for t in drawn for name in schema.schemas[t].measures}
    for table in drawn:
        for link in schema.layout.lineage(table):
            if link.parent not in schema.source.tables:
                moved = schema.schemas[link.parent].measures.keys() & schema.form(table).headers
                known |= {f"{table}.{name}": (link.parent, name) for name in sorted(moved)}
    return known


def _joined(databases: Databases, table: str) -> Study:
    rows, study = databases.at_most(table, ROWS), databases.studies[table]
    view = views.described(databases, table, rows) | views.above(databases, table, rows)
    view |= views.columns(databases, table, rows, study.shared)
    for link in databases.layout.links_to(table, "owner"):
        view |= views.lightly(views.digests(databases, table, rows, link.table))
    joined = databases.study(table, rows, view)
    return joined.evened() if is_testable(joined) else joined
