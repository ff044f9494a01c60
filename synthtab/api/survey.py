"""All that `inspect` finds, as a command and as a function. It needs no torch."""

from collections.abc import Iterable

from synthtab.api.database_reading import DatabaseReader
from synthtab.api.inputs import Real
from synthtab.api.reading import SubjectReader
from synthtab.core.wording import counted
from synthtab.database.drift import with_corrections
from synthtab.database.file import database_sections
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.database.stages import rules_of
from synthtab.rules import AnyRule, Factored, Lookup
from synthtab.rules.distinct import Distinct
from synthtab.rules.syntax import TRY
from synthtab.schema.file import schema_sections
from synthtab.schema.profile import SchemaOptions, TableProfile


class TableSurvey:
    """`rules` has the text of each, with how well the real rows keep it."""

    def __init__(self, real: Real, options: SchemaOptions) -> None:
        table = real.read_table(reader := SubjectReader(options))
        self.profile = profile = TableProfile(table.frame, reader.options)
        self.rules = [(str(rule), _standing(profile, rule)) for rule in telling_rules(profile)]
        self._declared = options.overrides.with_flags(options.subject, options.independent_rows)

    def sections(self) -> Iterable[Iterable[str]]:
        """Of the schema file."""
        return schema_sections(self.profile.schema, self.rules, self._declared)


class DatabaseSurvey:
    """`rules` has those of each table, with where they come from."""

    def __init__(self, real: Real, options: DatabaseOptions) -> None:
        tables = real.read_database(reader := DatabaseReader(options))
        self.profile = DatabaseProfile(tables.frames, reader.options)
        self._declared = with_corrections(options, tables.frames)
        tried = {(name, rule) for name, own in reader.options.tables.items() for rule in own.rules}
        remarks = {True: "declared by the database", False: "found in the rows"}
        self.rules = {
            name: [(rule, remarks[(name, TRY + rule) in tried]) for rule in rules]
            for name, rules in rules_of(self.profile).items()
        }

    def sections(self) -> Iterable[Iterable[str]]:
        return database_sections(self.profile.schema, self._declared, self.rules)


def telling_rules(profile: TableProfile) -> list[AnyRule | Distinct]:
    """Without the many that only follow from a shape, as that a short list has no third item."""
    fields = profile.schema.json.fields.keys()
    rules: list[AnyRule | Distinct] = [*profile.rules, *profile.unique]
    return [r for r in rules if not (set(r.columns) <= fields and "blank" in str(r))]


def _standing(profile: TableProfile, rule: AnyRule | Distinct) -> str:
    rows = profile.histories if profile.schema.hierarchy else profile.rows
    broken = int(rule.broken(rows).sum())
    standing = f"broken by {counted(broken, 'real row')}" if broken else "holds in every real row"
    if isinstance(rule, Lookup):
        return f"{standing}; covers {counted(len(dict(rule.pairs)), 'value')}"
    if isinstance(rule, Factored):
        return f"{standing}; covers {counted(len(rule.factors), 'value')}"
    return standing
