"""Setting real rows aside, as the report's control."""

from dataclasses import replace

import pandas as pd

from synthtab.core import seeds
from synthtab.core.notices import LOGGER
from synthtab.privacy.units import hashed_holdout
from synthtab.schema import FEWEST_ROWS, find_subject
from synthtab.schema.profile import SchemaOptions, TableProfile, set_aside

SHARE = 0.1
MOST_ROWS = 5000


def usual_share(rows: int, is_private: bool) -> float:
    return SHARE if is_private else min(SHARE, MOST_ROWS / rows)


def split(
    frame: pd.DataFrame, options: SchemaOptions, share: float, seed: int, is_private: bool
) -> tuple[TableProfile, pd.DataFrame]:
    """The training rows' profile, and the holdout. Only the subject is found on the whole table."""
    if not share:
        return TableProfile(frame, options), frame[:0]
    subject, subjects = find_subject(frame, options.overrides, options.subject, options.min_count)
    if is_private:
        aside = hashed_holdout(frame, subject, share, seed)
    else:
        aside = set_aside(subjects, round(share * len(frame)), seeds.stream(seed, "holdout"))
    if not aside.any() or ((~aside).sum() < FEWEST_ROWS and not is_private):
        return TableProfile(frame, options), frame[:0]
    options = replace(options, subject=subject or options.subject)
    return TableProfile(frame[~aside].reset_index(drop=True), options), frame[aside]


def without_holdout(real: pd.DataFrame, holdout: pd.DataFrame | None) -> pd.DataFrame:
    """Whoever saved a holdout still has the whole table, and passes that as the real one."""
    if holdout is None or holdout.empty or not real.columns.equals(holdout.columns):
        return real
    rows, held = _fingerprints(real), _fingerprints(holdout)
    is_held = rows.groupby(rows.to_numpy()).cumcount() < rows.map(held.value_counts()).fillna(0)
    # Where most rows recur anyway, finding the holdout's among them says nothing.
    if is_held.sum() < len(holdout) or is_held.all() or rows.duplicated().mean() > 0.5:
        return real
    LOGGER.warning(
        f"The real table has all {len(holdout):,} rows of the holdout. They were taken out of it, "
        "on the assumption that the generator never saw them."
    )
    return real[~is_held.to_numpy()]


def _fingerprints(table: pd.DataFrame) -> pd.Series:
    columns = {place: table.iloc[:, place].tolist() for place in range(table.shape[1])}
    return pd.util.hash_pandas_object(pd.DataFrame(columns, dtype=object), index=False)
