"""One column: what it is, why, and its way from a DataFrame to `Cells` and back."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Cells, Floats, Ints, Measure, Rows
from synthtab.core.records import stored
from synthtab.identifiers import PROSE, Identifier
from synthtab.identifiers.detection.subject import identifies_people
from synthtab.schema import recast
from synthtab.schema.headers import ColumnHeader
from synthtab.schema.kinds import AnyFormat
from synthtab.schema.kinds.format import Format
from synthtab.schema.kinds.numbering import Numbering
from synthtab.schema.kinds.time import Time
from synthtab.schema.redaction import REDACTED, personal
from synthtab.schema.storage import Storage
from synthtab.schema.texts import Texts, among, choose, texts_of
from synthtab.schema.values import MISSING_WORDS, Values


@stored("Column", format="form")
class Column:
    name: str
    header: ColumnHeader
    reason: str
    format: AnyFormat
    storage: Storage
    blank: str | None = None  # the commonest spelling of a missing value; None for a null
    natural_dtype: str = "string"  # for a typed copy of a column that came as text
    identifier: Identifier | None = None
    quasi: bool = False
    dropped: bool = False
    redacts: tuple[str, ...] = ()  # the personal details that are taken out of its cells
    public: bool = False  # its labels are no secret, so its `min_count` is 1
    min_count: int | None = None  # in place of the table's
    is_enum: bool = False  # its labels are declared, so no other may be invented

    @property
    def kind(self) -> str:
        return "dropped" if self.dropped else (self.identifier or self.format).kind

    @property
    def measure(self) -> Measure | None:
        return None if self.dropped or self.identifier else self.format.measure

    @property
    def identifies_people(self) -> bool:
        return identifies_people(self.name, self.identifier.kind if self.identifier else None)

    def describe(self) -> str:
        if self.dropped:
            return "left out"
        if self.kind == PROSE:
            return "learned from its common words"
        spelling = (self.identifier or self.format).describe()
        if self.blank and self.measure != "category":
            return f"{spelling}; missing is {self.blank!r}"
        return spelling

    @property
    def takes_new_labels(self) -> bool:
        """Whether it may be given a label that the real table does not have."""
        kinds = ("code", "category") if self.storage.is_text else ("code",)
        is_closed = self.is_enum or isinstance(self.format, Numbering)
        return self.kind in kinds and not is_closed and self.storage.categories is None

    @property
    def stand_in(self) -> str | None:
        """What a cell with personal details is read as; None for a blank."""
        return REDACTED if self.kind == "category" and self.storage.is_text else None

    def redacted(self, values: Values) -> Values:
        if not self.redacts:
            return values
        return values.without(personal(values, self.format, self.redacts), self.stand_in)

    def texts(self, cells: pd.Series) -> pd.Series:
        """An identifier's cells as stripped text, with "" for a blank."""
        are_names = self.identifier is not None and self.identifier.is_name
        return replace(Values.of(cells), are_names=are_names).stripped()

    def parse(self, values: Values) -> Cells:
        values = self.redacted(values)
        numbers = np.full(len(values), np.nan)
        labels, blank, null = self.format.label(values), values.empty, None
        if self.measure == "category":
            # A typed copy of a table has nulls where the text had NA.
            null = self.blank if self.blank in MISSING_WORDS else None
        else:
            numbers = self.format.read_any(values)
            sentinel = self.format.is_sentinel(numbers)
            foreign = sentinel & (values.typed == self.storage.is_text)
            labels = values.texts
            if foreign.any():
                labels = pc.replace_with_mask(labels, foreign, self.format.spell(numbers[foreign]))
            numbers[sentinel] = np.nan
            blank = blank | among(values.texts, [(self.blank or "").strip()])
        is_label = np.isnan(numbers) & ~blank & (values.counts > 0)
        labels = pa.concat_arrays([choose(is_label, labels, None), texts_of([null])])
        return Cells(values.per_row(numbers, np.nan), _categorical(labels, values), self.min_count)

    def render(self, rows: Rows, *, typed: bool = False) -> pd.Series:
        cells = rows[self.name]
        natural = typed and self.storage.is_text and self.natural_dtype != "string"
        fmt = self.format.canonical() if natural else self.format
        codes, spelled = _spelled(fmt, cells.numbers, rows)
        labels = texts_of(cells.labels.categories.tolist())
        texts = pa.concat_arrays([spelled, self._canonical(labels) if natural else labels])
        labelled = cells.labels.codes >= 0
        codes[labelled] = cells.labels.codes[labelled].astype(np.int64) + len(spelled)
        places, used = pd.factorize(codes)  # each distinct cell is converted once
        distinct = self.to_series(texts.take(pa.array(used, mask=used < 0)), typed=typed)
        return recast.take(distinct, places)

    def to_series(self, texts: Texts, *, typed: bool = False) -> pd.Series:
        """The column from its cells' texts, with null for a blank."""
        if typed and self.storage.is_text and self.storage.categories is None:
            return Storage(self.natural_dtype).to_series(texts)
        return self.storage.to_series(texts if self.blank is None else texts.fill_null(self.blank))

    def _canonical(self, labels: Texts) -> Texts:
        """Labels as a typed column holds them: a sentinel canonically spelled, a word as null."""
        if self.measure == "category":
            return choose(among(pc.utf8_trim_whitespace(labels), MISSING_WORDS), None, labels)
        numbers = self.format.read_any(Values.of(labels.to_pandas()))
        read = ~np.isnan(numbers)
        nulls = pa.nulls(len(labels), pa.string())
        return pc.replace_with_mask(nulls, read, self.format.canonical().spell(numbers[read]))


def _spelled(fmt: Format, numbers: Floats, rows: Rows) -> tuple[Ints, Texts]:
    """Each number's place among some texts, with -1 for NaN."""
    if not (isinstance(fmt, Time) and fmt.companions):
        codes, distinct = pd.factorize(numbers)
        return codes, fmt.spell(distinct)
    filled = ~np.isnan(numbers)
    keys = np.fmin.reduce([rows[name].numbers[filled] for name in fmt.companions])
    return np.where(filled, np.cumsum(filled) - 1, -1), fmt.spell(numbers[filled], keys)


def _categorical(labels: Texts, values: Values) -> pd.Categorical:
    """The label of each row, given that of each value and then that of a null."""
    if not (values.codes < 0).any():
        labels = choose(np.arange(len(labels)) < len(values), labels, None)
    distinct = labels.unique().drop_null().sort()
    codes = pc.index_in(labels, distinct).fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(codes[values.codes], pd.Index(distinct.to_pylist()))
