"""Checking the three tables and joining them into a `Study`, with notices for the reader."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints, count_subjects
from synthtab.core.errors import SynthtabError
from synthtab.core.wording import listed, percent
from synthtab.evaluation.privacy.copies import holdout_was_seen
from synthtab.evaluation.results import Threshold
from synthtab.evaluation.study import MIN_COUNT, Study, value_codes
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns
from synthtab.schema.parsed import ParsedTable
from synthtab.schema.values import Values

SHARED_SUBJECTS = 0.05

REPEATED_SHARE = 0.15
FEWEST_RECORDS = 20


def thresholds_of(schema: Schema) -> tuple[Threshold, ...]:
    return tuple(Threshold(c.name, c.public, c.min_count) for c in schema.columns if c.min_count)


def build_study(
    real: ParsedTable, synthetic: ParsedTable, holdout: ParsedTable, min_count: int, seed: int
) -> tuple[Study, tuple[str, ...]]:
    """The study and its notices. A faulty synthetic table is a result, and no error."""
    if not len(real):
        raise SynthtabError("The real table has no rows. Pass the rows that the generator saw.")
    schema, tables = real.schema, (real, synthetic, holdout)
    if lacking := [name for name in schema.measures if name not in holdout.rows]:
        raise SynthtabError(
            f"The holdout table lacks {listed(lacking)}. The real table and the holdout must be "
            "rows of one table, with the same header."
        )
    study = Study.of(
        schema.measures,
        [table.rows for table in tables],
        [table.subjects for table in tables],
        people=_people(schema, real.frame, synthetic.frame, holdout.frame),
        quasi=[column.name for column in schema.columns if column.quasi],
        min_count=min_count,
        seed=seed,
    )
    if schema.series_key and study.absent.isdisjoint(schema.series_key):
        # A series and its synthetic namesake are alike, so they must fall in the same fold.
        study = study.renumbered(clusters=study.combinations(schema.series_key))
    notices = []
    if gone := [name for name in schema.identifiers if name not in synthetic.texts]:
        notices.append(
            f"The synthetic table leaves out {listed(gone)}. Identifiers are not graded on that."
        )
    if merged := _with_records_merged(study):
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
    elif (share := shared_subjects(real, holdout)) > SHARED_SUBJECTS:
        key = listed([" × ".join(_key(schema))])
        notices.append(
            f"{percent(share)} of the held-out rows have a {key} that the real table has too, so "
            "the attacks test whether single rows leak, and may miss what leaks about a subject. "
            "Hold out whole subjects instead."
        )
    return study, tuple(notices)


def _people(
    schema: Schema, real: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame
) -> Ints:
    """Each row's person, table by table. Real and held-out rows share one numbering."""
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


def _key(schema: Schema) -> tuple[str, ...]:
    return (schema.subject,) if schema.subject else schema.series_key


def shared_subjects(real: ParsedTable, holdout: ParsedTable) -> float:
    """The share of held-out rows whose subject, or series, has training rows too."""
    key, tables = _key(real.schema), [named_columns(table.frame) for table in (real, holdout)]
    if not key or not len(holdout) or any(set(key) - table.keys() for table in tables):
        return 0.0
    both = {name: pd.concat([table[name] for table in tables], ignore_index=True) for name in key}
    subjects = pd.Series(real.schema.subjects(pd.DataFrame(both)))
    return float(subjects[len(real) :].isin(subjects[: len(real)]).mean())


def _with_records_merged(study: Study) -> Study | None:
    """If the real table repeats its records, the study with each record as one subject.

    Chance makes rows that differ in a single cell far more often than equal ones. So where many
    rows recur though no other row comes that close, chance is not the cause.
    """
    real = study.real
    distinct, first, codes = np.unique(real.keys, return_index=True, return_inverse=True)
    holders = count_subjects(codes, real.subjects, len(distinct))
    repeated = (holders > 1) & (holders < MIN_COUNT)
    if repeated.sum() < FEWEST_RECORDS:
        return None
    lone = ~_has_neighbour([value_codes(real.rows[name][first]) for name in study.shared])
    if (repeated & lone).sum() < max(FEWEST_RECORDS, REPEATED_SHARE * lone.sum()):
        return None
    subjects = np.where(repeated[codes], real.subjects[first][codes], real.subjects)
    people = np.column_stack([subjects, real.people[:, 1:]])
    merged = replace(real, subjects=subjects, people=people)
    unseen = ~np.isin(study.holdout.keys, distinct[holders < MIN_COUNT])
    return replace(study, real=merged, holdout=study.holdout[unseen])


def _has_neighbour(columns: Sequence[Ints]) -> Bools:
    """Whether each of some distinct rows differs from another in one cell only."""

    def hashed(place: int) -> np.typing.NDArray[np.uint64]:
        return np.asarray(pd.util.hash_array(columns[place] * len(columns) + place))

    # A row's hash is the sum of its cells' hashes, so one cell can be left out by subtraction.
    places = range(len(columns))
    whole = sum(map(hashed, places))
    return np.asarray(sum(pd.Index(whole - hashed(at)).duplicated(keep=False) for at in places) > 0)
