"""All that `generate` does, as a command and as a function: read, open the outputs, and run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synthtab.api.assessment import Assessment, sourced
from synthtab.api.database_pipeline import DatabasePipeline
from synthtab.api.database_reading import DatabaseReader
from synthtab.api.destination import Destination
from synthtab.api.gate import Gate
from synthtab.api.inputs import Real
from synthtab.api.listener import Listener
from synthtab.api.outputs import Outputs
from synthtab.api.paths import check_outputs
from synthtab.api.pipeline import Pipeline
from synthtab.api.reading import SubjectReader
from synthtab.api.run import ReportOptions, Run
from synthtab.core.errors import SynthtabError
from synthtab.database.options import DatabaseOptions
from synthtab.io import Sink, open_sink
from synthtab.io.sql.url import location
from synthtab.model.options import FitOptions
from synthtab.model.request import SampleOptions
from synthtab.runtime.ranks import ALONE, is_one_of_many
from synthtab.schema.profile import SchemaOptions
from synthtab.training import Checkpoint


@dataclass(frozen=True)
class Outcome:
    run: Run
    copies: Sequence[Destination]
    assessment: Assessment | None


@dataclass(frozen=True)
class Job:
    real: Real
    columns: SchemaOptions | DatabaseOptions
    fitting: FitOptions
    sampling: SampleOptions  # for one table
    scale: float | None  # for a database
    reporting: ReportOptions
    outputs: Outputs
    model: Path | None = None
    reports: Mapping[str, Path | None] = field(default_factory=dict)  # for the caller to write
    inputs: Sequence[Path | None] = ()  # further files, which no output may replace
    position: Path | None = None  # the file that keys go on from
    withhold: bool = False  # the copies and the model, unless the check passes

    def run(
        self,
        seed: int | None,
        device: str,
        listener: Listener,
        checkpoint: Checkpoint | None = None,
    ) -> Outcome:
        if is_one_of_many():
            raise SynthtabError("generate runs in one process. Under torchrun, use fit and sample.")
        with Gate(is_shut=self.withhold) as gate:
            if isinstance(self.columns, DatabaseOptions):
                whole = DatabasePipeline(seed, device, listener, None, ALONE, self.position, gate)
                outcome = self._of_database(whole, self.columns)
            else:
                run = Pipeline(seed, device, listener, checkpoint, ALONE, self.position, gate)
                outcome = self._of_table(run, self.columns)
            if outcome.assessment and outcome.assessment.passed:
                gate.open()
        return outcome

    def _of_table(self, run: Pipeline, columns: SchemaOptions) -> Outcome:
        read = self.real.read_table(reader := SubjectReader(columns, bool(self.fitting.budget)))
        out, *others = copies = self.outputs.of_table(self.real, read.dialect)
        self._check(copies, self.reporting.save_holdout)
        options = reader.options, self.fitting, self.sampling, self.reporting
        found = run.generate(read, out, self.model, *options, others)
        return Outcome(run, copies, found and sourced(found, name=self.real.name))

    def _of_database(self, run: DatabasePipeline, columns: DatabaseOptions) -> Outcome:
        read = self.real.read_database(reader := DatabaseReader(columns))
        out, *others = copies = self.outputs.of_database(self.real, read.dialects)
        path, scale = self.reporting.save_holdout, 1.0 if self.scale is None else self.scale
        self._check(copies, held := open_sink(_not_sql(path), read.dialects) if path else None)
        options = reader.options, self.fitting, scale, self.reporting, held
        found = run.generate(read, out, self.model, *options, others)
        return Outcome(run, copies, found and sourced(found, name=self.real.name))

    def _check(self, copies: Sequence[Destination], held: Path | Sink | None) -> None:
        for copy in copies:
            out = copy.sink if self.outputs.place else None
            outputs = {"--out": out, "--model": self.model, **self.reports, "--save-holdout": held}
            check_outputs(
                {**outputs, "--position": self.position}, [*self.real.files, *self.inputs]
            )


def _not_sql(holdout: Path) -> Path:
    if not isinstance(location(holdout), Path):
        raise SynthtabError(
            "Held-out rows refer to rows that were not held out, which a SQL database would "
            "refuse. Give --save-holdout a folder."
        )
    return holdout
