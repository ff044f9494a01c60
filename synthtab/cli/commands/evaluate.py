from dataclasses import replace
from pathlib import Path
from typing import Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import option, place
from synthtab.cli.paths import check_outputs, name_of, stem_of
from synthtab.core.notices import notify


def run(
    *,
    real: Annotated[
        Path | None, place("The real table that the generator learned, or a folder of tables.")
    ] = None,
    related: database_flags.DatabaseFlags,
    synthetic: Annotated[Path, place("Its copy, from synthtab or any other tool.")],
    holdout: Annotated[
        Path | None, place("Real rows that the generator never saw. Privacy tests need them.")
    ] = None,
    seed: Annotated[int, option(None, "N", "For subsampling and the detectors.", min=0)] = 0,
    reporting: flags.ReportFlags,
    columns: flags.SchemaFlags,
    reading: flags.ReadFlags,
) -> None:
    """Report on the fidelity, utility and privacy of any synthetic table or database."""
    from synthtab.api.assessment import assess
    from synthtab.api.database_reading import DatabaseReader
    from synthtab.api.holdout import without_holdout
    from synthtab.api.judging import judge_database
    from synthtab.api.reading import SubjectReader
    from synthtab.cli.messages import Messages, finish_report
    from synthtab.io import open_source
    from synthtab.schema.profile import TableProfile

    if real and real.is_dir() and not related.database:
        real, related = None, replace(related, database=real)
    path = related.path(real, "--real")
    reports, messages, title = reporting.outputs(stem_of(path)), Messages(path), name_of(synthetic)
    paths, targets = [path, synthetic, *filter(None, [holdout])], reporting.target or ()
    if related.database:
        options, sources = related.options(columns), list(map(open_source, paths))
        check_outputs(reports, [columns.schema, *(file for s in sources for file in s.files)])
        reader = DatabaseReader(options)
        tables = reader.read(sources[0], **vars(reading)).frames
        copy, *unseen = map(reader.read_beside, sources[1:])
        held = next(iter(unseen), None)
        assessment = judge_database(tables, copy, held, options, targets, seed, messages, title)
    else:
        check_outputs(reports, [columns.schema, *paths])
        table_reader = SubjectReader(asked := columns.options())
        table = table_reader.read(path, **vars(reading)).frame
        made = table_reader.read_beside(synthetic)
        aside = table_reader.read_beside(holdout) if holdout else None
        profile = TableProfile(without_holdout(table, aside), asked)
        notify(profile.schema.notices)
        others = profile.alike(made), profile.alike(aside)
        assessment = assess(profile, *others, targets, seed, messages, title)
    finish_report(assessment, reports, reporting.check)
