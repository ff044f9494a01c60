"""From a database's frames to its layout."""

from collections.abc import Iterator
from dataclasses import replace

from synthtab.core.wording import counted, percent
from synthtab.database.finding.copying import MAY_BE_SECRET, choose_copied
from synthtab.database.finding.declared import check_declared, check_owners
from synthtab.database.finding.evidence import Tables
from synthtab.database.finding.keys import Keys
from synthtab.database.finding.people import holds_people, signs_of
from synthtab.database.finding.roles import assign_roles
from synthtab.database.layout import Layout
from synthtab.database.options import DatabaseOptions
from synthtab.database.tables import Frames, RelatedTables
from synthtab.schema import Overrides


def find_layout(frames: Frames, options: DatabaseOptions) -> Layout:
    """Whatever the options do not declare is found from names and values."""
    tables = Tables(frames)
    check_declared(tables, options)
    signs = {t: signs_of(tables[t], options.tables.get(t, Overrides()).columns) for t in tables}
    keys = Keys(tables, options, [t for t in tables if holds_people(tables[t], signs[t])])
    judged = choose_copied(tables, keys.links, signs, options)
    keyed = {title: replace(table, key=keys.primary[title]) for title, table in judged.items()}
    layout, owners = Layout(keyed, tuple(keys.links)), dict(keys.owners)
    if options.is_private:  # a list of districts is no subject, though it is not copied
        usual = choose_copied(tables, keys.links, signs, replace(options, is_private=False))
        owners |= {
            k.name: False for k in keys.links if usual[k.parent].copied and not owners.get(k.name)
        }
    layout = assign_roles(tables, layout, owners, by_size=not options.is_private)
    check_owners(layout, keys.owners)
    whole = {t: replace(each, unique=keys.others(t, layout)) for t, each in layout.tables.items()}
    return replace(layout, tables=whole)


def layout_notices(tables: RelatedTables) -> Iterator[str]:
    """Which tables are copied and why, and how many rows point to nothing."""
    copied = {title: table for title, table in tables.layout.tables.items() if table.copied}
    lists = [title for title, table in copied.items() if not table.people]
    if len(lists) > 1:
        yield (
            f"The tables {', '.join(map(repr, lists[:-1]))} and {lists[-1]!r} are copied as they "
            "are, and inspect says why. If one is private, name it with --synthesise."
        )
    for title, table in copied.items():
        is_doubtful = table.reason.endswith(MAY_BE_SECRET)
        if table.people or is_doubtful or len(lists) == 1:
            advice = "If it is private, name it with --synthesise"
            advice = "--column or a schema file can drop that column" if is_doubtful else advice
            advice = "Its rows seem to be people" if table.people else advice
            yield f"The table {title!r} is copied as it is: {table.reason}. {advice}."
    for link in tables.layout.links:
        if (orphans := tables.orphans(link)).any():
            yield (
                f"{link.name} has {counted(int(orphans.sum()), 'orphan')} "
                f"({percent(orphans.mean())} of its rows), with a key that {link.parent!r} lacks."
            )
