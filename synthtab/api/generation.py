"""What `generate` gives its caller."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Self

from synthtab.api.assessment import Assessment
from synthtab.api.database_pipeline import whole_tables
from synthtab.api.database_synthesizer import DatabaseSynthesizer
from synthtab.api.frames import Frame, like, tables_like
from synthtab.api.job import Outcome
from synthtab.api.synthesizer import Synthesizer
from synthtab.core.wording import counted
from synthtab.model.database.fitted import DatabaseManifest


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
    def of(cls, outcome: Outcome, model: Synthesizer | DatabaseSynthesizer) -> Self:
        copies, manifest = (
            [whole_tables(each.kept) for each in outcome.copies],
            outcome.run.model.manifest,
        )
        size = counted(sum(map(len, copies[0].values())), "row")
        frames: list[Any]
        if isinstance(manifest, DatabaseManifest):
            frames = [tables_like(copy, manifest.dialects) for copy in copies]
            size += f" in {counted(len(copies[0]), 'table')}"
        else:
            frames = [like(frame, manifest.dialect) for copy in copies for frame in copy.values()]
        return cls(
            frames[0], outcome.assessment, model, frames[1:], f"{size}, seed={outcome.run.seed}"
        )

    def __repr__(self) -> str:
        verdict = self.assessment.verdict if self.assessment else {}
        return f"Generation({self._size}{''.join(f', {k}={v!r}' for k, v in verdict.items())})"

    def _repr_html_(self) -> str:
        page = self.assessment._repr_html_() if self.assessment else ""
        return f"<pre>{escape(repr(self))}</pre>{page}"
