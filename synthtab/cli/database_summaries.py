"""A database's profile on the terminal: whole for `inspect`, and in brief before a fit."""

from synthtab.api.survey import DatabaseSurvey
from synthtab.cli.summaries import brief_rules, first_few, show_columns
from synthtab.cli.terminal import grid, say, text
from synthtab.cli.tree import show_tree
from synthtab.core.notices import notify
from synthtab.core.wording import counted
from synthtab.database.profile import DatabaseProfile
from synthtab.database.stages import rules_of


def show_database(survey: DatabaseSurvey, name: str) -> None:
    profile, rules = survey.profile, survey.rules
    say(text(name, "bold"), f": {_size(profile)}")
    say()
    _show_tree(profile, brief=False)
    layout = profile.schema.layout
    for table, schema in profile.schema.schemas.items():
        if not layout.tables[table].copied:
            say()
            is_hidden = table not in profile.tables.frames
            say(text(table, "bold"), ", drawn once for the rows that share it" * is_hidden)
            show_columns(schema)
    say()
    lines = [
        (text("" if place else table, "bold"), rule)
        for table in rules
        for place, (rule, _) in enumerate(rules[table])
    ]
    say(text("Rules that every synthetic row will keep", "bold") if lines else "No rules found.")
    grid(lines)
    notify(profile.schema.notices)


def show_database_brief(profile: DatabaseProfile, name: str, held_out: int) -> None:
    aside = f", and {counted(held_out, 'row')} held out" if held_out else ""
    say(text(name, "bold"), f": {_size(profile)}{aside}", aside=True)
    _show_tree(profile, brief=True)
    layout, schemas = profile.tables.layout, profile.schema.schemas
    invented = [
        f"{table}.{column} ({identifier.kind})"
        for table, each in profile.schema.layout.tables.items()
        for column, identifier in schemas[table].identifiers.items()
        if not each.copied and identifier.kind != "key"
    ]
    lines = [
        ("" if place else "keys", f"{link.name} -> {link.parent}")
        for place, link in enumerate(layout.links)
    ]
    lines += [("invented", first_few(invented))] * bool(invented)
    rules = {} if profile.options.is_private else rules_of(profile)
    lines += brief_rules([f"{table}: {rule}" for table in rules for rule in rules[table]])
    grid(((text(label, "dim"), words) for label, words in lines), aside=True)


def _show_tree(profile: DatabaseProfile, *, brief: bool) -> None:
    tables = profile.tables
    rows = {name: len(frame) for name, frame in tables.frames.items()}
    orphans = {link.name: int(tables.orphans(link).sum()) for link in tables.layout.links}
    show_tree(tables.layout, rows, orphans, brief=brief, aside=brief)


def _size(profile: DatabaseProfile) -> str:
    frames = profile.tables.frames.values()
    return f"{counted(len(frames), 'table')}, {counted(sum(map(len, frames)), 'row')}"
