"""Setting real rows aside, as the report's control."""

from dataclasses import replace
from functools import partial

import pandas as pd

from synthtab.core import seeds
from synthtab.core.cells import Bools
from synthtab.core.notices import LOGGER
from synthtab.database.tables import Frames
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.schema import FEWEST_ROWS, find_subject
from synthtab.schema.aside import hashed_holdout, rows_to_hold, texts_of
from synthtab.schema.headers import named_columns
from synthtab.schema.inference.documents import JsonSearch
from synthtab.schema.profile import SchemaOptions, TableProfile, set_aside

SHARE = 0.1


def split(
    frame: pd.DataFrame,
    options: SchemaOptions,
    share: float,
    seed: int,
    is_private: bool,
    *,
    is_capped: bool = False,
) -> tuple[TableProfile, pd.DataFrame]:
    """The training rows' profile, and the holdout. Only the subject is found on the whole table.

    With `is_capped`, a large table gives less than its share, unless the fit is private.
    """
    profile_of = partial(TableProfile, is_private=is_private)
    if not share:
        return profile_of(frame, options), frame[:0]
    options.check(frame)
    asked = options.overrides.with_flags(options.subject, options.independent_rows)
    flat, of_flat = JsonSearch(frame, asked, options.min_count).at_first_sight()
    key, subjects = find_subject(flat, of_flat, None, options.min_count)
    if is_private:
        aside = _hashed(flat if key else frame, key, share, seed)
    else:
        count = len(frame) if asked.independent_rows else subjects.max() + 1
        wanted = rows_to_hold(len(frame), count, share, is_capped=is_capped)
        aside = set_aside(subjects, wanted, seeds.stream(seed, "holdout"))
    if not aside.any() or ((~aside).sum() < FEWEST_ROWS and not is_private):
        return profile_of(frame, options), frame[:0]
    # The training rows alone might be too few to show the key again.
    if len(key) == 1:
        options = replace(options, subject=key[0])
    elif key and not (asked.levels or is_private):
        options = replace(options, overrides=replace(asked, levels=(DeclaredLevel(key),)))
    return profile_of(frame[~aside].reset_index(drop=True), options), frame[aside]


def _hashed(frame: pd.DataFrame, key: tuple[str, ...], share: float, seed: int) -> Bools:
    if len(key) < 2:
        return hashed_holdout(frame, next(iter(key), None), share, seed)
    first, *others = (texts_of(named_columns(frame)[name]) for name in key)
    return hashed_holdout(first.str.cat(others, "×").to_frame("series"), "series", share, seed)


def without_holdout(real: pd.DataFrame, holdout: pd.DataFrame | None) -> pd.DataFrame:
    """Whoever saved a holdout still has the whole table, and passes that as the real one."""
    if holdout is None:
        return real
    return without_holdouts({"": real}, {"": holdout}, "table")[""]


def without_holdouts(real: Frames, holdout: Frames | None, whole: str = "database") -> Frames:
    """A table that the holdout has all of, as it has a copied one, stays as it is."""
    held, is_telling = {}, False
    for name, table in real.items():
        part = (holdout or {}).get(name)
        if part is None or part.empty or len(part) >= len(table):
            continue
        if not table.columns.equals(part.columns):
            return real
        rows, counts = _fingerprints(table), _fingerprints(part).value_counts()
        held[name] = rows.groupby(rows.to_numpy()).cumcount() < rows.map(counts).fillna(0)
        if held[name].sum() < len(part):
            return real
        # Where most rows recur anyway, finding the holdout's among them says nothing.
        is_telling |= rows.duplicated().mean() <= 0.5
    if not is_telling:
        return real
    LOGGER.warning(
        f"The real {whole} has all {sum(rows.sum() for rows in held.values()):,} rows of the "
        "holdout. They were taken out of it, on the assumption that the generator never saw them."
    )
    return {n: table[~held[n].to_numpy()] if n in held else table for n, table in real.items()}


def _hashable(cells: pd.Series) -> list[object]:
    return [repr(cell) if pd.api.types.is_list_like(cell) else cell for cell in cells.tolist()]


def _fingerprints(table: pd.DataFrame) -> pd.Series:
    columns = {place: _hashable(table.iloc[:, place]) for place in range(table.shape[1])}
    return pd.util.hash_pandas_object(pd.DataFrame(columns, dtype=object), index=False)
