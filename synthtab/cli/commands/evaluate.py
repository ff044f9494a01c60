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
    import pandas as pd

    from synthtab.api.assessment import assess
    from synthtab.api.holdout import without_holdout
    from synthtab.cli.messages import Messages, finish_report
    from synthtab.io import read_table, split_name
    from synthtab.schema.profile import TableProfile

    def read_beside(path: Path) -> pd.DataFrame:
        """It may be in any dialect, but it has a header if the real file has."""
        other = read_table(path, header=table.dialect.header or None)
        notify(f"{path.name}: {notice}" for notice in other.notices)
        return other.frame

    reports = reporting.outputs(split_name(real)[0])
    check_outputs(reports, [real, columns.schema, synthetic, holdout])
    options, table = columns.options(), reading.read(real)
    copy, unseen = read_beside(synthetic), read_beside(holdout) if holdout else None
    profile = TableProfile(without_holdout(table.frame, unseen), options)
    notify(profile.schema.notices)
    targets, messages = reporting.target or (), Messages(real)
    others = profile.alike(copy), profile.alike(unseen)
    assessment = assess(profile, *others, targets, seed, messages, synthetic.name)
    finish_report(assessment, reports, reporting.check)
