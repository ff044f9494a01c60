from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import Annotated

from synthtab.api.paths import check_outputs, name_of
from synthtab.cli import database_flags, flags, report_flags
from synthtab.cli.flags import option, place
from synthtab.core.notices import notify


def run(
    *,
    real: Annotated[
        str | None, place("The real table that the generator learned, or a database.")
    ] = None,
    related: database_flags.DatabaseFlags,
    synthetic: Annotated[
        str, place("The synthetic table or database, from synthtab or any other tool.")
    ],
    holdout: Annotated[
        str | None, place("Real rows that the generator never saw. Privacy tests need them.")
    ] = None,
    seed: Annotated[int, option(None, "N", "Gives the same report again.", min=0)] = 0,
    reporting: report_flags.ReportFlags,
    columns: flags.SchemaFlags,
    reading: flags.ReadFlags,
) -> None:
    """Report on the fidelity, utility and privacy of any synthetic table or database."""
    from synthtab.api.assessment import assess, sourced
    from synthtab.api.database_reading import DatabaseReader
    from synthtab.api.holdout import without_holdout
    from synthtab.api.inputs import files_of
    from synthtab.api.judging import judge_database
    from synthtab.api.reading import SubjectReader
    from synthtab.cli.messages import Messages, check, finish_report
    from synthtab.io import open_source
    from synthtab.io.sql.url import DatabaseUrl, location
    from synthtab.schema.profile import TableProfile

    named = location(real) if real and not related.database else None
    if isinstance(named, DatabaseUrl) or (named and named.is_dir()):
        real, related = None, replace(related, database=real)
    data = related.real(real, reading, "--real")
    places = [location(each) for each in (synthetic, holdout) if each is not None]
    reports, messages, title = reporting.outputs(data.stem), Messages(data.name), name_of(places[0])
    check_outputs(
        reports, [columns.schema, reporting.queries, *data.files, *chain(*map(files_of, places))]
    )
    targets, analyses = reporting.target or (), reporting.analyses(data.stem)
    if data.is_database:
        reader = DatabaseReader(related.options(columns))
        database = data.read_database(reader)
        tables, rows, beside = database.frames, sum(database.rows.values()), []
        for each in places:
            with closing(open_source(each)) as source:
                is_part = data.include or data.exclude or isinstance(each, DatabaseUrl)
                beside.append(reader.read_beside(source, tables if is_part else ()))
        copy, held = beside[0], next(iter(beside[1:]), None)
        assessment = judge_database(
            tables, copy, held, reader.options, targets, seed, messages, title, analyses
        )
    else:
        table_reader = SubjectReader(columns.options())
        read = data.read_table(table_reader)
        table, rows, frames = read.frame, read.rows, []
        for each in places:
            with data.table_beside(each) as origin:
                frames.append(table_reader.read_beside(origin))
        made, aside = frames[0], next(iter(frames[1:]), None)
        profile = TableProfile(without_holdout(table, aside), table_reader.options)
        notify(profile.schema.notices)
        others = profile.alike(made), profile.alike(aside)
        analysed = analyses.of_table(profile, others[:1], others[1], seed)
        assessment = assess(profile, *others, targets, seed, messages, title, analysed=analysed)
    finish_report(sourced(assessment, name=data.name, rows=rows), reports)
    if reporting.check:
        check(assessment, places[:1])
