"""Which tables are copied: those that are plainly lists of things, and hold nobody."""

from collections.abc import Mapping, Sequence

from synthtab.core.errors import SynthtabError
from synthtab.database.finding.evidence import NO_ACCIDENT, Column, Table, Tables, pairs_alike
from synthtab.database.finding.people import Sign, holds_people, unlinked_owner
from synthtab.database.layout import Link, TableLayout
from synthtab.database.options import DatabaseOptions

MAY_BE_SECRET = "may hold secrets or personal details"

_LABELS = r"name|title|label|description|desc|libelle|bezeichnung|nombre|nome|nom|naam|nazev"
_UPKEEP = r"last update\w*|updated|modified|loaded"
_FIRMS = r"(company|employer|organi[sz]ation)$"
_HOMES = r"(supplier|vendor|merchant|company|employer|organi[sz]ation|location|place|site)$"
_CALENDARS = "calendar", "date", "day", "month", "period", "time"
_MOST_LABELS = 1000  # in a table whose name says nothing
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
            private = [header for header, sign in signs[title].items() if sign == "private"]
            if private and title in options.copy:
                verdicts[title] = True, f"you asked for that, though {private[0]} {MAY_BE_SECRET}"
        elif options.is_private:
            verdicts[title] = False, "a private fit copies only the tables that you name"
        elif title in options.keys and options.keys[title].is_binary:
            verdicts[title] = False, "it has a binary key, and bytes are not copied"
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
        persons = [header for header, sign in signs.items() if sign in ("person", "trait")]
        return f"its rows are people, going by {persons[0] if persons else 'its name'}"
    if table.name.topic in ("person", "staff", "record"):
        return "its name says that its rows are someone's own"
    foreign = [header for link in links if link.table == table.title for header in link.columns]
    if header := unlinked_owner(table, foreign):
        return f"{header} says whose its rows are"
    for header, sign in signs.items():
        # The address of an airport is public. That of a supplier may be a home.
        if sign != "place" or table.name.topic != "thing" or table.name.has(_HOMES):
            return f"{header} may point to a person"
    for link in (link for link in links if link.parent == table.title):
        children, topic = tables.children(link), tables[link.table].name.topic
        if topic == "record" and table.name.has(_FIRMS):
            return f"its rows may be the subjects of {link.table}"
        is_personal = len(children) == children.sum() > max(table.size / 2, NO_ACCIDENT)
        if is_personal and topic != "thing" and tables[link.table].own_id:
            return f"each of its rows belongs to one of {link.table}"
    return None


def _judge(table: Table, tables: Tables, links: Sequence[Link]) -> tuple[bool, str]:
    outward = [link for link in links if link.table == table.title]
    foreign = [header for link in outward for header in link.columns]
    own = [c for c in table.columns.values() if c.header not in foreign and not c.name.has(_UPKEEP)]
    counters = [column for column in own if column.name.is_idle and column.tells_rows_apart]
    is_bare = all(column in (table.own_id, *counters) or column.distinct <= 1 for column in own)
    if len(outward) > 1 and is_bare and not pairs_alike(table.codes(foreign)):
        return True, "it only joins tables that are copied"
    is_thing = table.name.topic == "thing"
    labels = max((column.distinct for column in own if _is_label(column, table)), default=-1)
    is_timeless = not any(column.is_time and column.distinct > 1 for column in own)
    use = _use(table, tables, links)
    if use and table.name.text in _CALENDARS:
        return True, "it is a calendar"
    if use and is_thing and (labels >= 0.02 * table.size or (is_timeless and use >= _SHARED)):
        return True, "it lists things that other tables refer to, and holds no person"
    # What has rows of its own under it, which point nowhere else, may be their subject.
    below = {link.table for link in links if link.parent == table.title}
    is_aside = any(link.table in below and link.parent != table.title for link in links)
    is_list = is_thing or (use >= _SHARED and table.size <= (_MOST_LABELS if is_aside else 20))
    if is_list and is_timeless and labels >= 0.8 * table.size:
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
    is_alone = len(table.columns) <= 3 and column.share(r"\D*") > 0.8
    return is_alone or column.name.has(_LABELS) or column.name.abbreviates(table.name)
