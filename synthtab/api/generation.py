"""What `generate` gives its caller."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Self

from synthtab.api.assessment import Assessment
from synthtab.api.database_pipeline import rows_in, whole_tables
from synthtab.api.database_synthesizer import DatabaseSynthesizer
from synthtab.api.destination import Destination
from synthtab.api.frames import Frame, like, tables_like
from synthtab.api.job import Outcome
from synthtab.api.memory import untyped
from synthtab.api.synthesizer import Synthesizer
from synthtab.core.wording import counted
from synthtab.io import Table
from synthtab.model.completion import keys_from_index, own_levels
from synthtab.model.database.fitted import DatabaseManifest
from synthtab.model.file import AnyManifest


@dataclass(frozen=True, repr=False, eq=False)
class Generation:
    """The results of `generate`. In Jupyter it shows as the report.

    Attributes:
        synthetic: All the rows, in the real table's type and dtypes. For a database, a dict.
        assessment: The verdicts and the report, or None with `report=False`.
        model: The fitted synthesizer. Its samples go on from `synthetic`.
        replicates: Any further copies, as `evaluate` takes them.
    """

    synthetic: Frame
    assessment: Assessment | None
    model: Synthesizer | DatabaseSynthesizer
    replicates: Sequence[Frame]
    _size: str

    @classmethod
    def of(
        cls, outcome: Outcome, model: Synthesizer | DatabaseSynthesizer, given: Table | None
    ) -> Self:
        manifest = outcome.run.model.manifest
        first, *others = (_as_given(copy, manifest, given) for copy in outcome.copies)
        size = counted(sum(map(rows_in, outcome.copies[0].kept)), "row")
        if isinstance(manifest, DatabaseManifest):
            size += f" in {counted(len(first), 'table')}"
        return cls(first, outcome.assessment, model, others, f"{size}, seed={outcome.run.seed}")

    def __repr__(self) -> str:
        verdict = self.assessment.verdict if self.assessment else {}
        return f"Generation({self._size}{''.join(f', {k}={v!r}' for k, v in verdict.items())})"

    def _repr_html_(self) -> str:
        page = self.assessment._repr_html_() if self.assessment else ""
        return f"<pre>{escape(repr(self))}</pre>{page}"


def _as_given(copy: Destination, manifest: AnyManifest, given: Table | None) -> Frame:
    """The same, wherever it was written."""
    tables = {name: copy.as_drawn(name, rows) for name, rows in whole_tables(copy.kept).items()}
    is_typed = copy.sink.needs_types
    if not isinstance(manifest, DatabaseManifest):
        rows = untyped(tables[copy.table], manifest.schema) if is_typed else tables[copy.table]
        if given and (index := keys_from_index(given.frame, manifest.schema)[1]) is not None:
            levels = own_levels(given.frame, manifest.schema)  # which a file has as columns
            rows = rows.drop(columns=levels, errors="ignore").set_axis(index)
        return like(rows, manifest.dialect, manifest.schema.columns, given)
    for name in tables if is_typed else ():
        form = manifest.schema.form(name)
        others = (each.column for own in (form.borrowed, form.stand_ins) for each in own.values())
        tables[name] = untyped(tables[name], manifest.schema.schemas[name], others)
    return tables_like(tables, manifest.dialects, manifest.schema)
