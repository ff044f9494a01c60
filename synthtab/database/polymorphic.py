"""A key that may point to several tables is drawn as any column is, and is then given its rows."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools
from synthtab.database.finding.polymorphic import targets_of
from synthtab.database.layout import Layout
from synthtab.database.tables import Frames


def with_targets(
    blocks: Iterable[Frames], layout: Layout, rng: np.random.Generator
) -> Iterator[Frames]:
    """Each points to a row of its own block, or else of the last one that had its table."""
    latest: dict[str, pd.DataFrame] = {}
    keys = {name: table.key[0] for name, table in layout.tables.items() if len(table.key) == 1}
    for block in blocks:
        latest |= {name: frame for name, frame in block.items() if len(frame)}
        parents = {n: latest[n][key] for n, key in keys.items() if key in latest.get(n, ())}
        pointed = dict(block)
        for table, name in _unlinked(block, layout):
            targets = targets_of(latest, table, name, parents)
            if targets is not None and targets.notna().any():
                cells = block[table][name].copy()
                for title in targets.dropna().unique():
                    rows = ((targets == title) & cells.notna()).to_numpy()
                    _point(cells, rows, parents[title], rng)
                pointed[table] = pointed[table].assign(**{name: cells})
        yield pointed


def _unlinked(block: Frames, layout: Layout) -> Iterator[tuple[str, str]]:
    for table, frame in block.items():
        taken = {name for link in layout.links_from(table) for name in link.columns}
        taken |= {name for link in layout.links_to(table) for name in link.keys}
        if len(frame) and frame.columns.is_unique and not layout.tables[table].copied:
            names = (name for name in frame if isinstance(name, str) and name not in taken)
            yield from ((table, name) for name in names if (name,) != layout.tables[table].key)


def _point(cells: pd.Series, rows: Bools, keys: pd.Series, rng: np.random.Generator) -> None:
    """Rows that had one key have one still, and others differ while there are keys enough."""
    codes, distinct = pd.factorize(cells[rows])
    picked = keys.take(np.resize(rng.permutation(len(keys)), len(distinct))[codes])
    is_text = not pd.api.types.is_numeric_dtype(cells)
    new = picked.astype(str) if is_text else pd.to_numeric(picked, errors="coerce")
    if new.notna().all() and not isinstance(cells.dtype, pd.CategoricalDtype):
        cells[rows] = new.astype(cells.dtype).to_numpy()
