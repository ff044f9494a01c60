"""The Python interface for judging a synthetic table or database, whoever made it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from synthtab.api.analyses import NO_ANALYSES, Analyses
from synthtab.api.assessment import Assessment, assess
from synthtab.api.database_assessment import assess_database
from synthtab.api.database_checks import checked_frames
from synthtab.api.frames import Frame, table_of
from synthtab.api.holdout import without_holdout, without_holdouts
from synthtab.api.listener import QUIET, Listener
from synthtab.core import seeds
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.database.file import read_database_options
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile, Structure
from synthtab.database.tables import Frames
from synthtab.schema.dicts import SchemaSource
from synthtab.schema.profile import SchemaOptions, TableProfile


def evaluate(
    real: Frame | Mapping[str, Frame],
    synthetic: Frame | Mapping[str, Frame],
    holdout: Frame | Mapping[str, Frame] | None = None,
    *,
    targets: str | Sequence[str] = (),
    queries: str | Path | None = None,
    regression: str | Sequence[str] = (),
    replicates: Sequence[Frame | Mapping[str, Frame]] = (),
    schema: SchemaSource | None = None,
    strict_schema: bool = False,
    subject: str | None = None,
    independent_rows: bool = False,
    copy: str | Sequence[str] = (),
    synthesise: str | Sequence[str] = (),
    min_count: int = 5,
    locale: str = "en_US",
    seed: int = 0,
) -> Assessment:
    """Measure how faithful, useful and private `synthetic` is: a DataFrame, or a dict of them.

    Args:
        real: The rows that the generator was fitted on.
        synthetic: The rows that it made.
        holdout: Real rows that it never saw. Without them, privacy is untested.
        targets: Columns to predict when measuring utility. If none, a few are chosen.
            In a database, write "table.column".
        queries: SELECT statements, or a file of them, to run on both. One table is called "data".
        regression: One formula or several, such as "y ~ a + b", to fit on both.
        replicates: Further copies from the same fit, which a regression combines with `synthetic`.
        schema, strict_schema, subject, independent_rows, min_count, locale: As for `Synthesizer`.
        copy, synthesise: As for `DatabaseSynthesizer`.
        seed: Makes subsampling and the detectors repeatable.
    """
    seed = seeds.settle(seed)
    targets = [targets] if isinstance(targets, str) else [str(target) for target in targets]
    analyses = Analyses.read(queries, regression)
    if isinstance(real, Mapping):
        if subject is not None or independent_rows:
            raise SynthtabError("subject and independent_rows are for one table. Leave them out.")
        tables = checked_frames(real, "The real database")
        made = checked_frames(synthetic, "The synthetic database")
        held = None if holdout is None else checked_frames(holdout, "The holdout")
        declared = read_database_options(
            schema, copy, synthesise, min_count, locale, strict_schema=strict_schema
        )
        more = [checked_frames(each, "A replicate") for each in replicates]
        return judge_database(
            tables, made, held, declared, targets, seed, analyses=analyses, replicates=more
        )
    if copy or synthesise:
        raise SynthtabError("copy and synthesise are for a dict of tables. Leave them out.")
    rows = table_of(real, "The real table").frame
    drawn = [table_of(synthetic, "The synthetic table").frame]
    drawn += [table_of(each, "A replicate").frame for each in replicates]
    aside = None if holdout is None else table_of(holdout, "The holdout").frame
    options = SchemaOptions.read(
        schema, subject, min_count, locale, independent_rows, strict_schema
    )
    profile = TableProfile(without_holdout(rows, aside), options)
    copies, unseen = list(map(profile.alike, drawn)), profile.alike(aside)
    analysed = analyses.of_table(profile, copies, unseen, seed)
    return assess(profile, copies[0], unseen, targets, seed, analysed=analysed)


def judge_database(
    real: Frames,
    synthetic: Frames,
    holdout: Frames | None,
    options: DatabaseOptions,
    targets: Sequence[str],
    seed: int,
    listener: Listener = QUIET,
    title: str = "Synthetic database",
    analyses: Analyses = NO_ANALYSES,
    replicates: Sequence[Frames] = (),
) -> Assessment:
    """The keys are found on the real tables as they came, with any holdout still among them."""
    profile = DatabaseProfile(without_holdouts(real, holdout), options, Structure(real, options))
    notify(profile.schema.notices)
    analysed = analyses.of_database(profile, [synthetic, *replicates], holdout, seed)
    return assess_database(
        profile, synthetic, holdout, seed, listener, title, None, targets, analysed
    )
