"""The Python interface for all that the command `generate` does."""

import os
from collections.abc import Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any, TypeGuard, TypeVar

from synthtab.api.analyses import Analyses
from synthtab.api.arguments import Given, Names, in_keywords, names, path_of, real_of
from synthtab.api.database_synthesizer import DatabaseSynthesizer
from synthtab.api.failures import is_result, recorded_at
from synthtab.api.frames import Frame, table_of
from synthtab.api.generation import Generation
from synthtab.api.job import Job
from synthtab.api.listener import Listener
from synthtab.api.outputs import Loading, Outputs
from synthtab.api.run import ReportOptions
from synthtab.api.synthesizer import Synthesizer
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.database.options import DatabaseOptions
from synthtab.evaluation import Evaluation
from synthtab.identifiers import Overlap
from synthtab.io.sql.url import location
from synthtab.model.request import SampleOptions
from synthtab.schema.dicts import SchemaSource
from synthtab.schema.profile import SchemaOptions

T = TypeVar("T")


def generate(
    table: Given,
    *,
    rows: int | None = None,
    subjects: int | None = None,
    scale: float | None = None,
    seed: int | None = None,
    where: Names = (),
    balance: str | None = None,
    fair: str | None = None,
    given: Frame | None = None,
    position: str | Path | None = None,
    replicates: int | None = None,
    out: str | Path | None = None,
    replace: bool = False,
    cover_enums: bool = False,
    model: str | Path | None = None,
    report: bool | str | Path = True,
    json: str | Path | None = None,
    withhold: bool = False,
    target: Names = (),
    queries: str | Path | None = None,
    regression: Names = (),
    holdout_share: float | None = None,
    save_holdout: str | Path | None = None,
    schema: SchemaSource | None = None,
    strict_schema: bool = False,
    subject: str | None = None,
    independent_rows: bool = False,
    copy: Names = (),
    synthesise: Names = (),
    min_count: int = 5,
    locale: str = "en_US",
    epsilon: float | None = None,
    delta: float | None = None,
    device: str = "auto",
    max_time: float | None = None,
    architecture: str = "trade",
    mmd_kernel: str = "gaussians",
    scheduled_sampling: float = 0.0,
    name: str | None = None,
    query: str | None = None,
    include: Names = (),
    exclude: Names = (),
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> Generation:
    """Hold rows out, learn the rest, draw a copy and judge it. Nothing is written unless asked.

    Args:
        table: A frame or a file. Or a database: a dict of frames, a folder, a workbook of several
            sheets, or a SQL URL.
        rows, subjects, where, balance, fair, given, position: As for `Synthesizer.sample`.
            Default: as many rows as the table has.
        scale: So many times a database's real subjects.
        replicates: How many copies to draw from the one fit.
        out: A file, a folder or a SQL URL, to write the copy to as well.
        replace, cover_enums: For a SQL `out`: empty its tables first, and write each value that
            an enum allows.
        model, json, save_holdout: Where to write the model, the results and the held-out rows.
        report: Where to write the report. With False, no rows are held out and none is made.
        withhold: Write `out` and `model` only if the assessment has passed.
        target, queries, regression: As for `evaluate`.
        holdout_share: Of the rows, for the report's control. Default: 0.1, up to 5,000 rows.
        name: The one table to take from a SQL database or a folder. Or what to call a frame in
            the report, in `queries` and in a SQL `out`, if not "data".
        query: A SELECT on a SQL database, whose result is the one table.
        include, exclude: Patterns, such as "order*", that choose among a database's tables.
        sheet, encoding, separator, header: How to read files. Default: detected.

    The others are as for `Synthesizer` and `DatabaseSynthesizer`.
    """
    arguments, results = dict(locals()), path_of(json, "json")
    earlier = results if results and is_result(results) else None
    with recorded_at(earlier), in_keywords(arguments):
        real = real_of(arguments)
        synthesizer: DatabaseSynthesizer | Synthesizer
        columns: DatabaseOptions | SchemaOptions
        if real.is_database:
            synthesizer = _made(DatabaseSynthesizer, arguments)
            columns = synthesizer._options
        else:
            synthesizer = _made(Synthesizer, arguments)
            columns = synthesizer._schema_options
        page = None if isinstance(report, bool) else path_of(report, "report")
        is_judged = report not in (False, None) or json is not None or withhold
        if (queries or regression) and not is_judged:
            raise SynthtabError("queries= and regression= need a report. Leave out report=False.")
        read = None if given is None else table_of(given, "The given rows")
        partial = read.frame if read else None
        place = out if isinstance(out, str) else path_of(out, "out")
        loading = Loading(replace, cover_enums)
        job = Job(
            real,
            columns,
            synthesizer._options_to_fit(),
            SampleOptions(rows, where or (), balance, partial, subjects, fair=fair),
            scale,
            ReportOptions(
                is_judged,
                names(target),
                holdout_share,
                path_of(save_holdout, "save_holdout"),
                Analyses.read(queries, names(regression), real.stem),
            ),
            Outputs(location(place) if place else None, replicates, loading, keeps=True),
            path_of(model, "model"),
            {"--report": page, "--json": results},
            [Path(each) for each in (schema, queries) if _is_file(each)],
            path_of(position, "position"),
            withhold,
        )
        outcome = job.run(synthesizer.seed, device, _Notices())
        if withhold and outcome.assessment and not outcome.assessment.passed:
            notify(["The copy did not pass. It must not be released, and was written nowhere."])
        if outcome.assessment and results:
            outcome.assessment.to_json(results)
        if outcome.assessment and page:
            outcome.assessment.to_html(page)
        return Generation.of(outcome, synthesizer._after(outcome.run), read)


class _Notices(Listener):
    """The warnings among what the command prints."""

    def checked(self, overlaps: Sequence[Overlap]) -> None:
        notify(each.warning for each in overlaps if each.copied)

    def evaluated(self, results: Evaluation) -> None:
        notify(results.notices)


def _made(kind: type[T], arguments: Mapping[str, Any]) -> T:
    return kind(**{name: arguments[name] for name in signature(kind).parameters})


def _is_file(given: object) -> TypeGuard[str | Path]:
    """It may be SQL, which can be too long for a path."""
    return isinstance(given, str | Path) and os.path.isfile(given)  # noqa: PTH113
