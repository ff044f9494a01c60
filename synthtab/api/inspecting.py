"""The Python interface for all that the command `inspect` does. It needs no torch."""

from synthtab.api.arguments import Given, Names, in_keywords, real_of
from synthtab.api.inspection import Findings, Inspection
from synthtab.api.survey import DatabaseSurvey, TableSurvey
from synthtab.core.notices import notify
from synthtab.database.file import read_database_options, standing_of
from synthtab.schema.dicts import SchemaSource
from synthtab.schema.profile import SchemaOptions


def inspect(
    table: Given,
    *,
    schema: SchemaSource | None = None,
    strict_schema: bool = False,
    subject: str | None = None,
    independent_rows: bool = False,
    copy: Names = (),
    synthesise: Names = (),
    min_count: int = 5,
    locale: str = "en_US",
    name: str | None = None,
    query: str | None = None,
    include: Names = (),
    exclude: Names = (),
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> Inspection:
    """The schema of a table or a database, to edit and pass back as `schema=`. Trains nothing.

    The arguments are as for `generate`.
    """
    survey: DatabaseSurvey | TableSurvey
    with in_keywords(arguments := dict(locals())):
        if (real := real_of(arguments)).is_database:
            options = read_database_options(
                schema, copy, synthesise, min_count, locale, strict_schema=strict_schema
            )
            survey = DatabaseSurvey(real, options)
            whole = survey.profile.schema
            found = {
                title: Findings.of(
                    whole.schemas[title], survey.rules.get(title, ()), standing_of(each)
                )
                for title, each in whole.source.tables.items()
            }
        else:
            declared = SchemaOptions.read(
                schema, subject, min_count, locale, independent_rows, strict_schema
            )
            survey = TableSurvey(real, declared)
            found = {"": Findings.of(survey.profile.schema, survey.rules)}
    notify(survey.profile.schema.notices)
    return Inspection.of(survey.sections(), found)
