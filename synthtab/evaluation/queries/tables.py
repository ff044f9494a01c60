"""The tables that queries see. They are of one size, since a query's result cannot be scaled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from synthtab.core.cells import Ints
from synthtab.database.holdout import is_only_referred_to
from synthtab.database.joined import foreign_columns
from synthtab.database.layout import Layout
from synthtab.database.profile import DatabaseProfile
from synthtab.database.tables import Frames, RelatedTables
from synthtab.evaluation.database.intake import other_side, real_side, unseen_rows
from synthtab.evaluation.queries.secrets import Secrets
from synthtab.evaluation.queries.sql_types import conversion
from synthtab.evaluation.study import whole_subjects
from synthtab.schema import Column
from synthtab.schema.headers import named_columns
from synthtab.schema.parsed import ParsedTable

FIXED_NAME = "data"
ALIKE = 0.05  # how far two sizes may differ and count as one
Thinned = Literal["real", "synthetic"] | None


@dataclass(frozen=True)
class Tables:
    real: Mapping[str, pa.Table]
    synthetic: Mapping[str, pa.Table]
    rows: tuple[int, int]
    thinned: Thinned
    secrets: Secrets


def of_table(
    real: ParsedTable, copy: ParsedTable, holdout: ParsedTable, name: str, min_count: int, seed: int
) -> Tables:
    secrets, rng = Secrets(min_count), np.random.default_rng(seed)
    secrets.add(real.rows, real.people_by_key, real.texts)
    secrets.add({}, real.people_by_key, holdout.texts)
    if len(holdout) and len(copy) > len(real) + len(holdout) / 2:
        real = real.alike(_stacked(real.frame, holdout.frame))
    frames, thinned = [real.frame, copy.frame], _larger(len(real), len(copy))
    if thinned:
        side, table = (0, real) if thinned == "real" else (1, copy)
        frames[side] = table.frame.iloc[whole_subjects(table.subjects, min(map(len, frames)), rng)]
    typed = _typed(frames[0], frames[1], real.schema.columns)
    both = [dict.fromkeys([FIXED_NAME, name], table) for table in typed]
    return Tables(both[0], both[1], (len(frames[0]), len(frames[1])), thinned, secrets)


def of_database(
    profile: DatabaseProfile, copy: Frames, holdout: Frames, min_count: int, seed: int
) -> Tables:
    """Sizes go by the subjects of the largest root. A copy that lacks a table has no rows in it."""
    schema, known, layout = profile.schema, real_side(profile), profile.schema.source
    real, made = dict(known.frames), other_side(known, copy).frames
    roots = [root for root in layout.roots if not is_only_referred_to(layout, root)] or layout.roots
    main = max(roots or layout.tables, key=lambda root: len(real[root]))
    held = other_side(known, holdout)
    if holdout and len(made[main]) > len(real[main]) + len(held.frames[main]) / 2:
        for name, unseen in unseen_rows(known, held).items():
            if name in real and (places := held.linked[name].source) is not None:
                real[name] = _stacked(real[name], held.frames[name].iloc[np.sort(places[unseen])])
    sizes, rng = (len(real[main]), len(made[main])), np.random.default_rng(seed)
    if (thinned := _larger(*sizes)) == "real":
        real = _thinned(real, layout, roots, sizes[1] / sizes[0], rng)
    elif thinned:
        made = _thinned(made, layout, roots, sizes[0] / sizes[1], rng)

    secrets, typed = Secrets(min_count), {}
    for name, table in schema.layout.tables.items():
        people: Ints | None = None if table.copied else profile.people[name]
        keys = (*table.key, *foreign_columns(schema.layout, name))
        public = (k.columns for k in layout.links_from(name) if layout.tables[k.parent].copied)
        private = set(keys).difference(schema.schemas[name].measures, *public)
        secrets.add(profile.linked[name].rows, people, profile.texts[name], private)
        secrets.add({}, people, schema.schemas[name].texts(held.frame(name)))
    for name in layout.tables:
        hidden = [k.parent for k in schema.layout.lineage(name) if k.parent not in layout.tables]
        columns = [each.column for each in schema.form(name).borrowed.values()]
        columns += [column for t in (*hidden, name) for column in schema.schemas[t].columns]
        typed[name] = _typed(real[name], made[name], columns)
    both = [{name: pair[side] for name, pair in typed.items()} for side in range(2)]
    rows = [sum(map(len, frames.values())) for frames in (real, made)]
    return Tables(both[0], both[1], (rows[0], rows[1]), thinned, secrets)


def _larger(real: int, synthetic: int) -> Thinned:
    if not synthetic or abs(real - synthetic) <= ALIKE * real:
        return None
    return "real" if real > synthetic else "synthetic"


def _stacked(*frames: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(named_columns(frame)) for frame in frames], ignore_index=True)


def _thinned(
    frames: Frames, layout: Layout, roots: Iterable[str], share: float, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    related, thinned = RelatedTables(frames, layout), dict(frames)
    for root in roots:
        kept = np.append(rng.permutation(len(frames[root])) < share * len(frames[root]), True)
        for name in (name for name in layout.tables if layout.root_of(name) == root):
            thinned[name] = frames[name][kept[related.subjects(name)]]
    return thinned


def _typed(real: pd.DataFrame, copy: pd.DataFrame, columns: Iterable[Column]) -> list[pa.Table]:
    """A column that the copy lacks is NULL there."""
    kinds, made = {column.name: column for column in columns}, named_columns(copy)
    sides: list[dict[str, pa.Array]] = [{}, {}]
    for name, cells in named_columns(real).items():
        convert = conversion(kinds.get(name), cells)
        sides[0][name] = known = convert(cells)
        sides[1][name] = convert(made[name]) if name in made else pa.nulls(len(copy), known.type)
    return [pa.table(side) for side in sides]
