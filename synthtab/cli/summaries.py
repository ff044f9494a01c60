"""A table's profile on the terminal: whole for `inspect`, and in brief before a fit."""

from collections.abc import Iterator, Sequence

from synthtab.api.survey import TableSurvey, telling_rules
from synthtab.cli.levels import arrangement_of, level_lines, outline_of
from synthtab.cli.terminal import grid, say, text
from synthtab.core.notices import notify
from synthtab.core.wording import counted
from synthtab.schema import Column, Schema
from synthtab.schema.documents.columns import JsonColumn
from synthtab.schema.profile import TableProfile

BRIEF_NAMES = 12
BRIEF_RULES = 5
BRIEF_RULE_LENGTH = 90


def show_profile(survey: TableSurvey, name: str) -> None:
    profile, rules = survey.profile, survey.rules
    say(text(name, "bold"), f": {_size(profile)}")
    say()
    show_columns(profile.schema)
    say()
    if hierarchy := profile.schema.hierarchy:
        say(text("Levels", "bold"), f": {arrangement_of(hierarchy)}")
        facts = level_lines(profile, hierarchy)
        grid((text(level, "bold"), text(label, "dim"), words) for level, label, words in facts)
        say()
    say(text("Rules that every synthetic row will keep", "bold") if rules else "No rules found.")
    grid((rule, text(standing, "dim")) for rule, standing in rules)
    if others := len(profile.rules) + len(profile.unique) - len(rules):
        say(f"Left out here: {counted(others, 'rule')} on which fields of JSON are missing.")
    notify(profile.schema.notices)


def show_columns(schema: Schema) -> None:
    heading = [text(word, "dim") for word in ("Column", "Kind", "Written as", "Why")]
    columns = schema.json.among(schema.columns)
    lines = ((text(c.name, "bold"), _kind(c), c.describe(), c.reason) for c in columns)
    grid([heading, *lines])


def _kind(column: Column | JsonColumn) -> str:
    if isinstance(column, JsonColumn):
        return column.kind
    threshold = ", public" if column.public else f", minimum count {column.min_count}"
    return column.kind + ", quasi-identifier" * column.quasi + threshold * bool(column.min_count)


def show_brief(profile: TableProfile, name: str, held_out: int, *, is_private: bool) -> None:
    """A private fit keeps the declared rules and looks for no others."""
    aside = f", and {counted(held_out, 'row')} held out" if held_out else ""
    say(text(name, "bold"), f": {_size(profile)}{aside}", aside=True)
    groups: dict[str, list[str]] = {}
    for column in sorted(profile.schema.columns, key=lambda column: column.measure is None):
        if column.identifier and column.kind not in ("dropped", "prose"):
            groups.setdefault("invented", []).append(f"{column.name} ({column.kind})")
        else:
            groups.setdefault(column.kind, []).append(column.name)
    lines = []
    for kind, names in groups.items():
        lines.append((kind, first_few(names)))
    if hierarchy := profile.schema.hierarchy:
        lines.append(("levels", outline_of(hierarchy)))
        for level in (level for level in hierarchy.levels if level.constants):
            lines.append(("", f"constant in {level.name}: {first_few(level.constants)}"))
    rules = profile.schema.rules if is_private else telling_rules(profile)
    lines += brief_rules(list(map(str, rules)))
    grid(((text(label, "dim"), words) for label, words in lines), aside=True)


def brief_rules(rules: Sequence[str]) -> Iterator[tuple[str, str]]:
    for place, rule in enumerate(rules[:BRIEF_RULES]):
        short = rule if len(rule) <= BRIEF_RULE_LENGTH else f"{rule[:BRIEF_RULE_LENGTH]}..."
        yield "" if place else "rules", short
    if len(rules) > BRIEF_RULES:
        yield "", f"and {len(rules) - BRIEF_RULES} more, which inspect lists"


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - BRIEF_NAMES} more" if len(names) > BRIEF_NAMES else ""
    return ", ".join(names[:BRIEF_NAMES]) + more


def _size(profile: TableProfile) -> str:
    rows, columns = len(profile), len(profile.schema.json.headers or profile.schema.columns)
    of = f" of {counted(profile.subjects.max() + 1, 'subject')}" if profile.schema.subject else ""
    of = f" in {profile.subjects.max() + 1:,} series" if profile.schema.series_key else of
    return f"{counted(columns, 'column')}, {counted(rows, 'row')}{of}"
