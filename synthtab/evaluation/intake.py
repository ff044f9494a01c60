"""Reading the three DataFrames into a `Study`, and what the reader should know about them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.cells import Ints
from synthtab.errors import SynthtabError
from synthtab.evaluation.copies import holdout_was_seen
from synthtab.evaluation.repeats import with_records_merged
from synthtab.evaluation.study import Study
from synthtab.evaluation.wording import listed, percent
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns
from synthtab.schema.values import Values

SHARED_SUBJECTS = 0.05


def take_in(
    schema: Schema,
    real: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None,
    min_count: int,
    seed: int,
) -> tuple[Study, tuple[str, ...]]:
    """The study and its notices. A faulty synthetic table is a result, and no error."""
    if not len(real):
        raise SynthtabError("The real table has no rows. Pass the rows that the generator saw.")
    holdout = real.iloc[:0] if holdout is None else holdout
    for role, frame in (("real", real), ("holdout", holdout)):
        _check_columns(schema, role, frame)
    frames = real, synthetic, holdout
    study = Study.of(
        schema.measures,
        [schema.parse(frame) for frame in frames],
        [schema.subjects(frame) for frame in frames],
        people=_people(schema, *frames),
        quasi=[column.name for column in schema.columns if column.quasi],
        min_count=min_count,
        seed=seed,
    )
    notices = []
    given = named_columns(synthetic)
    if gone := [name for name in schema.identifiers if name not in given]:
        notices.append(
            f"The synthetic table leaves out {listed(gone)}. Identifiers are not graded on that."
        )
    if merged := with_records_merged(study):
        study = merged
        notices.append(
            "The real table repeats many of its rows. Each such row counts as one subject, and "
            "held-out rows that repeat a training row were not used."
        )
    if holdout_was_seen(study):
        study = replace(study, holdout=study.holdout[:0])
        notices.append(
            "The holdout was not used, because many of its rows are also in the real table. "
            "As the real table, give only the rows that the generator was fitted on."
        )
    elif (share := _shared_subjects(schema, real, holdout)) > SHARED_SUBJECTS:
        notices.append(
            f"{percent(share)} of the held-out rows have a {listed([schema.subject or ''])} that "
            "the real table has too, so the attacks test whether single rows leak, and may miss "
            "what leaks about a subject. Hold out whole subjects instead."
        )
    return study, tuple(notices)


def _people(
    schema: Schema, real: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame
) -> Ints:
    """The three tables' people in turn. One who is both real and held out has one number."""
    keys = [(schema.subject,), schema.subject_fallbacks, *schema.person_keys]
    names = list(dict.fromkeys(name for key in keys for name in key if name))

    def cells(frame: pd.DataFrame) -> pd.DataFrame:
        given = named_columns(frame)
        texts = {name: Values.of(given[name]).stripped() for name in names if name in given}
        return pd.DataFrame({name: texts.get(name, "") for name in names}, range(len(frame)))

    known = schema.people(pd.concat([cells(real), cells(holdout)], ignore_index=True))
    if not named_columns(holdout).keys() >= set(names):
        known[len(real) :] = -1
    return np.concatenate([known[: len(real)], schema.people(cells(synthetic)), known[len(real) :]])


def _check_columns(schema: Schema, role: str, frame: pd.DataFrame) -> None:
    given = named_columns(frame)
    if lacking := [name for name in schema.measures if name not in given]:
        raise SynthtabError(
            f"The {role} table lacks {listed(lacking)}. The real table and the holdout must be "
            "rows of one table, with the same header."
        )


def _shared_subjects(schema: Schema, real: pd.DataFrame, holdout: pd.DataFrame) -> float:
    """The share of held-out rows whose subject has training rows too."""
    name = schema.subject or ""
    columns = [named_columns(frame).get(name) for frame in (real, holdout)]
    if not len(holdout) or any(column is None for column in columns):
        return 0.0
    subjects = pd.Series(schema.subjects(pd.concat(columns).to_frame(name)))
    return float(subjects[len(real) :].isin(subjects[: len(real)]).mean())
