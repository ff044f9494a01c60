"""Which tables are copied: those that are plainly lists of things, and hold nobody."""

from collections.abc import Mapping, Sequence

from synthtab.core.errors import SynthtabError
from synthtab.database.finding.evidence import Column, Table, Tables, pairs_alike
from synthtab.database.finding.people import Sign, holds_people, unlinked_person
from synthtab.database.layout import Link, TableLayout
from synthtab.database.options import DatabaseOptions

_LABELS = r"name|title|label|description|desc|libelle|bezeichnung|nombre|nome|nom|naam|nazev"
_UPKEEP = r"last update\w*|updated|modified|loaded"
_TRADERS = r"(supplier|vendor|merchant|company|employer|organi[sz]ation|location|place)$"
_SHARED = 2  # rows that point to each of a table's, on average


def choose_copied(
    tables: Tables,
    links: Sequence[Link],
    signs: Mapping[str, Mapping[str, Sign]],
    options: DatabaseOptions,
) -> dict[str, TableLayout]:
    """Whether each table is copied, and why. It has no keys yet."""
    links = [link for link in links if link.table != link.parent]
    verdicts = {}
    for title, table in tables.items():
        if title in options.copy or title in options.synthesise:
            verdicts[title] = title in options.copy, "you asked for that"
        elif options.is_private:
            verdicts[title] = False, "a private fit copies only the tables that you name"
        elif objection := _objection(table, tables, links, signs[title]):
            verdicts[title] = False, objection
        else:
            verdicts[title] = _judge(table, tables, links)
    if all(copied for copied, _ in verdicts.values()):
        for title in tables.keys() - {link.parent for link in links} - set(options.copy):
            verdicts[title] = False, "all other tables describe its rows"
    while link := next((k for k in links if verdicts[k.table][0] > verdicts[k.parent][0]), None):
        if link.table in options.copy:
            raise SynthtabError(
                f"The table {link.table!r} cannot be copied: it points to {link.parent!r}, which "
                f"is synthesised, because {verdicts[link.parent][1]}. Copy both, or neither."
            )
        verdicts[link.table] = False, f"it points to {link.parent}, which is synthesised"
    return {
        title: TableLayout(
            copied=copied, people=holds_people(tables[title], signs[title]), reason=why
        )
        for title, (copied, why) in verdicts.items()
    }


def _objection(
    table: Table, tables: Tables, links: Sequence[Link], signs: Mapping[str, Sign]
) -> str | None:
    if holds_people(table, signs):
        persons = [header for header, sign in signs.items() if sign == "person"]
        return f"its rows are people, going by {persons[0] if persons else 'its name'}"
    if table.name.topic in ("person", "record"):
        return "its name says that its rows are someone's own"
    foreign = [header for link in links if link.table == table.title for header in link.columns]
    if header := unlinked_person(table, foreign):
        return f"{header} says whose its rows are"
    # The address of a shop is public. That of a place which few rows point to may be a home.
    use = _use(table, tables, links)
    is_public = table.name.topic == "thing" and use >= (20 if table.name.has(_TRADERS) else _SHARED)
    is_public = is_public and not (table.name.has("supplier|vendor|merchant"))
    for header, sign in signs.items():
        if sign != "place" or not is_public:
            return f"{header} may point to a person"
    return None


def _judge(table: Table, tables: Tables, links: Sequence[Link]) -> tuple[bool, str]:
    outward = [link for link in links if link.table == table.title]
    foreign = [header for link in outward for header in link.columns]
    own = [c for c in table.columns.values() if c.header not in foreign and not c.name.has(_UPKEEP)]
    is_bare = all(column is table.own_id or column.distinct <= 1 for column in own)
    if len(outward) > 1 and is_bare and not pairs_alike(table.codes(foreign)):
        return True, "it only joins tables that are copied"
    is_thing = table.name.topic == "thing"
    is_labelled = any(_is_label(column, table) for column in own)
    is_timeless = not any(column.is_time and column.distinct > 1 for column in own)
    use = _use(table, tables, links)
    if use and is_thing and (is_labelled or (is_timeless and use >= _SHARED)):
        return True, "it lists things that other tables refer to, and holds no person"
    if is_labelled and is_timeless and (is_thing or use >= _SHARED):
        return True, "it is a list of labels, and holds no person"
    return False, "its rows may be someone's own"


def _use(table: Table, tables: Tables, links: Sequence[Link]) -> float:
    """How many rows point to each of its own, on average."""
    pointing = sum(int(tables.children(link).sum()) for link in links if link.parent == table.title)
    return pointing / max(table.size, 1)


def _is_label(column: Column, table: Table) -> bool:
    """Words that say what each row is."""
    if column.is_time or column.share(r"(?s).*\pL\pL.*") < 0.8 or column.name.is_id:
        return False
    if column.name.has(_LABELS) or column.name.abbreviates(table.name):
        is_thing = table.name.topic == "thing"
        return column.distinct >= (0.02 if is_thing else 0.8) * table.size
    is_worded = column.share(r"\D*") > 0.8 and column.distinct == table.size
    return is_worded and len(table.columns) <= 3
