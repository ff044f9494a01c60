from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file, option
from synthtab.cli.paths import check_outputs
from synthtab.core.notices import notify


def run(
    *,
    real: Annotated[Path, file("The real table that the generator learned.")],
    synthetic: Annotated[Path, file("The synthetic table, from synthtab or any other tool.")],
    holdout: Annotated[
        Path | None, file("Real rows that the generator never saw. Privacy tests need them.")
    ] = None,
    seed: Annotated[int, option(None, "N", "For subsampling and the detectors.", min=0)] = 0,
    reporting: flags.ReportFlags,
    columns: flags.SchemaFlags,
    reading: flags.ReadFlags,
) -> None:
    """Report on the fidelity, utility and privacy of any synthetic table."""
    from synthtab.api.assessment import assess
    from synthtab.api.holdout import without_holdout
    from synthtab.api.reading import SubjectReader
    from synthtab.cli.messages import Messages, finish_report
    from synthtab.io import split_name
    from synthtab.schema.profile import TableProfile

    reports = reporting.outputs(split_name(real)[0])
    check_outputs(reports, [real, columns.schema, synthetic, holdout])
    reader = SubjectReader(options := columns.options())
    table = reader.read(real, **vars(reading))
    copy, unseen = reader.read_beside(synthetic), reader.read_beside(holdout) if holdout else None
    profile = TableProfile(without_holdout(table.frame, unseen), options)
    notify(profile.schema.notices)
    targets, messages = reporting.target or (), Messages(real)
    others = profile.alike(copy), profile.alike(unseen)
    assessment = assess(profile, *others, targets, seed, messages, synthetic.name)
    finish_report(assessment, reports, reporting.check)
