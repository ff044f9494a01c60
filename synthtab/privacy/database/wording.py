"""What a private fit of a database says of itself. It rests only on what is public or released."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from synthtab.core.notices import by_table
from synthtab.core.wording import joined
from synthtab.database.layout import Link
from synthtab.privacy.database.tables import PrivateDatabase
from synthtab.privacy.wording import NO_SEED, columns_taken_as_public, on_delta, on_lost_cells

if TYPE_CHECKING:
    from synthtab.privacy.database.disclosure import DatabaseDisclosure

HOPELESS = (
    "Too few subjects to release anything at this epsilon, so the cells are blank or made up. If "
    "the rows hold nothing private, use --copy."
)
UNTRAINED = (
    "Too few subjects for this epsilon, so each column is drawn on its own. Raise epsilon, or "
    "drop columns or tables."
)


def taken_as_public(real: PrivateDatabase) -> Iterator[str]:
    layout = real.layout
    yield "The names, order and data types of the tables and columns, and the layout of the files."
    if copied := [name for name, table in layout.tables.items() if table.copied]:
        yield f"Every cell of the copied tables: {', '.join(copied)}."
    if empty := [name for name in layout.tables if name in real.empty]:
        yield f"That these tables are empty: {', '.join(empty)}."
    for name, public in real.public.items():
        facts = [
            *_structure(real, name),
            *columns_taken_as_public(replace(public.schema, subject=None), public.domains),
        ]
        yield f"In {name}: {' '.join(facts)}"


def _structure(real: PrivateDatabase, table: str) -> Iterator[str]:
    layout, schema = real.layout, real.schema.schemas[table]
    for hidden in (each for each in real.schema.hidden if each.name == table):
        yield f"It holds what rows of {', '.join(hidden.members)} share."
    own = layout.tables[table]
    if keys := [" + ".join(key) for key in (own.key, *own.unique) if key]:
        yield f"Unique: {'; '.join(keys)}."
    if links := [_link(link) for link in layout.links_from(table)]:
        yield f"Links: {'; '.join(links)}."
    foreign = {name for link in layout.links_from(table) for name in link.columns}
    if repeated := [name for name in real.schema.form(table).borrowed if name not in foreign]:
        yield f"Repeated from other tables: {', '.join(repeated)}."
    if schema.hierarchy and (order := schema.hierarchy.levels[-1].order):
        yield f"Ordered by {order}{', which counts 1, 2, 3' * bool(real.numberings[table])}."


def _link(link: Link) -> str:
    facts = [link.role, *["one to one"] * link.one_to_one]
    facts += [f"within {link.within}"] * bool(link.within)
    return f"{link.column or 'each row'} -> {link.parent} ({', '.join(facts)})"


def notices(known: "DatabaseDisclosure") -> Iterator[str]:
    yield from by_table(_on_tables(known))
    yield from on_delta(known.ledger, "subjects")
    layout = known.schema.layout
    links = (k for k in layout.links if k.role in ("reference", "late"))
    if blind := [link.name for link in links if not layout.tables[link.parent].copied]:
        yield (
            f"Rows are picked evenly for {joined(blind)}, since their cells are "
            "another subject's. If a table holds nothing private, name it with --copy."
        )
    yield (
        "Each subject counts as much as any other, however many rows it has, so the longest "
        "histories come out shorter. A row whose owner is blank is a subject of its own, and "
        "orphans were not used."
    )
    yield NO_SEED


def _on_tables(known: "DatabaseDisclosure") -> Iterator[tuple[str, str]]:
    for each in known.stages:
        table = each.rows.stage.table
        if table in known.hopeless:
            yield table, HOPELESS
        elif not each.training and len(each.codec.columns) > 1:
            yield table, UNTRAINED
        released = known.subjects[table], each.codec, each.counts, known.schema.schemas[table]
        if table not in known.hopeless:
            yield from ((table, notice) for notice in on_lost_cells(*released))
