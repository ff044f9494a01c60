"""Reading a table and showing what was decided about it."""

import sys
from dataclasses import replace
from pathlib import Path

from synthtab.cli.paths import check_outputs
from synthtab.cli.requests import Opening, Reading
from synthtab.cli.terminal import count, grid, note, say, text
from synthtab.rules import AnyRule, Lookup
from synthtab.schema import Column, write_schema
from synthtab.survey import Choices, Survey, overrides_from
from synthtab.tables import Table, read_table

BRIEF_NAMES = 12
BRIEF_RULES = 5
BRIEF_RULE_LENGTH = 90


def inspect(reading: Reading, out: Path | None) -> None:
    check_outputs({"--out": out}, [reading.table])
    decided = choices(reading)
    survey = Survey(read(reading.opening).frame, decided)
    say(text(reading.table.name, "bold"), f": {_size(survey)}")
    say()
    heading = [text(word, "dim") for word in ("Column", "Kind", "Written as", "Why")]
    lines = (
        (text(c.name, "bold"), _kind(c), c.describe(), c.reason) for c in survey.schema.columns
    )
    grid([heading, *lines])
    say()
    rules = [(str(rule), _standing(survey, rule)) for rule in survey.rules]
    say(text("Rules that every synthetic row will keep", "bold") if rules else "No rules found.")
    grid((rule, text(standing, "dim")) for rule, standing in rules)
    note(survey.schema.notices)
    if out:
        declared = decided.overrides
        if decided.subject is not None:
            declared = replace(declared, subject=decided.subject)
        write_schema(survey.schema, out, rules, declared)
        say()
        say(f"Wrote {out}. Edit it, and pass it back with --schema.")


def choices(reading: Reading) -> Choices:
    overrides = overrides_from(reading.schema)
    return Choices(overrides, reading.subject, reading.min_count, reading.locale)


def read(opening: Opening, *, strip: bool = True, **limits: int) -> Table:
    table = read_table(
        opening.table,
        sheet=opening.sheet,
        encoding=opening.encoding,
        header=opening.header,
        separator=opening.separator,
        strip=strip,
        **limits,
    )
    note(table.notices)
    return table


def read_whole(opening: Opening, *, has_header: bool, strip: bool = True) -> Table:
    """Every row, however many. A table that goes with a model has a header if its table had."""
    if opening.header is None and has_header:
        opening = replace(opening, header=True)
    most = sys.maxsize
    return read(opening, strip=strip, most_rows=most, most_cells=most, most_text_bytes=most)


def brief(survey: Survey, name: str, held_out: int = 0, *, with_rules: bool = True) -> None:
    """The decisions in a few lines, for the start of a fit."""
    aside = f", and {count(held_out, 'row')} held out" if held_out else ""
    say(text(name, "bold"), f": {_size(survey)}{aside}", aside=True)
    groups: dict[str, list[str]] = {}
    for column in sorted(survey.schema.columns, key=lambda column: column.measure is None):
        if column.identifier and not column.dropped:
            groups.setdefault("invented", []).append(f"{column.name} ({column.kind})")
        else:
            groups.setdefault(column.kind, []).append(column.name)
    lines = [(kind, _listed(names)) for kind, names in groups.items()]
    rules = survey.rules if with_rules else survey.schema.rules
    for place, rule in enumerate(map(str, rules[:BRIEF_RULES])):
        short = rule if len(rule) <= BRIEF_RULE_LENGTH else f"{rule[:BRIEF_RULE_LENGTH]}..."
        lines.append(("" if place else "rules", short))
    if len(rules) > BRIEF_RULES:
        lines.append(("", f"and {len(rules) - BRIEF_RULES} more, which inspect lists"))
    grid(((text(label, "dim"), words) for label, words in lines), aside=True)
    note(survey.schema.notices)


def _size(survey: Survey) -> str:
    rows, columns = survey.frame.shape
    people = f" of {count(survey.subjects.max() + 1, 'subject')}" if survey.schema.subject else ""
    return f"{count(columns, 'column')}, {count(rows, 'row')}{people}"


def _kind(column: Column) -> str:
    return f"{column.kind}, quasi-identifier" if column.quasi else column.kind


def _standing(survey: Survey, rule: AnyRule) -> str:
    broken = survey.exceptions(rule)
    standing = f"broken by {count(broken, 'real row')}" if broken else "holds in every real row"
    if isinstance(rule, Lookup):
        return f"{standing}; covers {count(len(dict(rule.pairs)), 'value')}"
    return standing


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - BRIEF_NAMES} more" if len(names) > BRIEF_NAMES else ""
    return ", ".join(names[:BRIEF_NAMES]) + more
