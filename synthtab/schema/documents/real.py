"""Recognising the columns of a real table that hold JSON."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.identifiers.detection.evidence import subsample
from synthtab.schema import recast
from synthtab.schema.documents.columns import KIND, read_documents
from synthtab.schema.documents.search import ShapeSearch, bounded
from synthtab.schema.documents.syntax import ABSENT, SCALARS, Spacing, form_of
from synthtab.schema.overrides import OWN_KEYS, Overrides
from synthtab.schema.storage import Storage
from synthtab.schema.texts import matches
from synthtab.schema.values import Values

_MOST = 0.9  # of the filled cells must be JSON
_CELLS_READ = 1000


class RealColumn:
    def __init__(self, cells: pd.Series, values: Values) -> None:
        self.cells, self.values, self.storage = cells, values, Storage.of(cells)
        distinct = read_documents(values, is_text=self.storage.is_text)
        self.documents = [ABSENT if code < 0 else distinct[code] for code in values.codes.tolist()]
        self.forms = pd.Series(values.filled).groupby(list(map(form_of, distinct))).sum()
        self.unread = int(self.forms.get("absent", 0))

    @property
    def spacing(self) -> Spacing:
        some = subsample(np.flatnonzero(self.values.filled), _CELLS_READ)
        return Spacing.of(self.values.texts.take(some).to_pylist())


def json_columns(
    given: Mapping[str, pd.Series], asked: Overrides, keys: Collection[str]
) -> Iterator[tuple[str, RealColumn]]:
    for name, cells in given.items():
        said = asked.columns.get(name, {})
        is_declared = said.get("kind") == KIND
        is_other = not is_declared and bool(
            said.keys() & {"kind", "identifier", "categories", *OWN_KEYS}
        )
        if name in keys or is_other or said.get("drop") or cells.dtype.kind in "biufmM":
            continue
        values = Values.of(cells)
        filled, opened = values.filled.sum(), matches(values.texts, r'(?s)[\[{"].*')
        if not filled or not (is_declared or values.filled[opened].sum() >= filled / 2):
            continue
        real = RealColumn(cells, values)
        if is_declared and real.unread == filled:
            raise SynthtabError(
                f"It is declared that column {name!r} is of kind {KIND!r}, but none of its "
                "values is JSON. Declare another kind, or none."
            )
        if is_declared or real.unread <= (1 - _MOST) * filled:
            yield name, real


def scalars_in(name: str, cells: pd.Series) -> dict[str, pd.Series]:
    """Those of some cells by field, however rare they are. A column that is not JSON has none."""
    some = recast.take(cells, subsample(np.flatnonzero(cells.notna()), _CELLS_READ))
    rows, found = np.arange(len(some)), {}
    for _, real in json_columns({name: some}, Overrides(), ()):
        shape, _ = bounded(ShapeSearch(rows, 1, [name]).node(name, rows, real.documents))
        fields = shape.taken_apart(real.documents)
        found = {n: pd.Series(fields[n]) for n, held in shape.fields() if held in SCALARS}
    return found
