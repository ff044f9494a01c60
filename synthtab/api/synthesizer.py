"""The Python interface for making synthetic tables."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from synthtab.api.base import UNUSED_Y, BaseSynthesizer
from synthtab.api.frames import Frame, amended, like, note_index, table_of
from synthtab.api.pipeline import Pipeline
from synthtab.api.progress import progress_if_long, tracked
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.io import Dialect
from synthtab.model.completion import Imputation, keys_from_index
from synthtab.model.file import load_model
from synthtab.model.fitted import FittedModel
from synthtab.model.parts import Work, in_parts
from synthtab.model.request import SampleOptions, SampleRequest
from synthtab.sampling.particles import PARTICLES
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile


@dataclass(eq=False, repr=False)
class Synthesizer(BaseSynthesizer[FittedModel]):
    """Learns a DataFrame, and draws new rows like it.

    Args:
        seed: Makes fitting and sampling repeatable. If None, one is picked; `.seed` holds it.
        device: "cpu", "cuda", "mps", or "auto", which takes CUDA for a job that is worth its start.
        max_time: Seconds after which training stops, keeping the best model so far.
        schema: A schema file or dict, which overrides what is inferred about columns and rules.
        strict_schema: Refuse a column that is new, gone, or of another kind than in `schema`.
        subject: The column that says whose row it is. If None, it is looked for.
        independent_rows: Draw each row alone, and keep no histories.
        min_count: A value that fewer subjects hold is neither stored nor written.
        locale: The Faker locale of invented names and addresses.
        mmd_kernel: The regulariser's kernel, "gaussians" or "subsets".
        architecture: The network, such as "trade", "rnn", "made" or "nade".
        scheduled_sampling: The share of the cells that the model's own draws replace as context,
            by the end of training.
        epsilon: Fit with (ε, δ)-differential privacy. The seed then repeats only the sampling.
        delta: The δ that goes with it. Default: 1e-6.
    """

    _: KW_ONLY
    subject: str | None = None
    independent_rows: bool = False

    def fit(self, table: Frame, y: object = None) -> Self:
        """Learn the table. What was assumed or hidden goes to the `synthtab` logger."""
        options = self._options_to_fit()
        notify([UNUSED_Y] * (y is not None))
        read = table_of(table)
        note_index(read.frame)
        profile = TableProfile(read.frame, self._schema_options, is_private=bool(options.budget))
        return self._newly_fitted(self._pipeline.fit(profile, options, read.dialect))

    def sample(
        self,
        rows: int | None = None,
        *,
        seed: int | None = None,
        where: str | Sequence[str] = (),
        balance: str | None = None,
        fair: str | None = None,
        given: Frame | None = None,
        subjects: int | None = None,
        position: str | Path | None = None,
    ) -> Frame:
        """New rows, with the table's dtypes. Each call gives others, whose keys follow the last.

        A call with a `seed` and no `position` stands apart, and always gives the same rows.

        Args:
            rows: How many. Leave it out with `given` or `subjects`.
            where: Conditions that every row meets, such as "age >= 65" or "country in [DE, FR]".
            balance: A column whose values get equal shares, or "churn: yes=0.3, no=0.7".
            fair: A target and the columns that it is to be independent of: "income: sex, race".
            given: Partial rows. One row is drawn for each, in order, around the cells it has.
                Keys, columns of your own and a named index pass through.
            subjects: How many subjects to draw, each with a whole history.
            position: A file that carries the keys on from one process to the next. It is read, if
                it is there, and moved on.
        """
        model, read = self._model(), None if given is None else table_of(given, "The given rows")
        schema, dialect = model.manifest.schema, model.manifest.dialect
        partial, index = keys_from_index(read.frame, schema) if read else (None, None)
        options = SampleOptions(rows, where, balance, partial, subjects, fair=fair)
        count = options.count()
        model = self._pipeline.placed(model, count * options.passes)

        def draw(rng: np.random.Generator, at: Position) -> Frame:
            request = SampleRequest(model, options, count, rng, at)
            with progress_if_long("Sampling") as advance:
                drawn = pd.concat(self._pipeline.frames(request, advance), ignore_index=True)
            drawn = drawn if index is None else drawn.set_axis(index)
            return like(drawn, dialect, schema.columns, read)

        return self._batch(draw, seed, position)

    def impute(self, table: Frame, *, method: str = "draw", seed: int | None = None) -> Frame:
        """A copy of `table` with its blanks filled from the rest of each row. It is real data.

        Args:
            method: "draw" keeps each column's spread; "best" gives the likeliest label or the
                median number.
        """
        read = table_of(table)
        imputation = Imputation(self._placed(read.rows * PARTICLES), method, self._stream(seed))
        filled = self._in_parts("Imputing", read.frame, imputation)
        notify(imputation.notices)
        return amended(read, filled)

    def score(self, table: Frame, y: object = None) -> float:
        """The mean log-likelihood of the rows, by which scikit-learn's searches compare models."""
        return float(self.score_samples(table).mean())

    def score_samples(self, table: Frame) -> NDArray[np.float64]:
        """Each row's log-likelihood. The lower it is, the more unusual the row."""
        scored = self.score_table(table_of(table).frame)
        scores: NDArray[np.float64] = scored["log_likelihood"].to_numpy(copy=True)
        return scores

    def score_table(self, table: Frame) -> Frame:
        """Each row's `log_likelihood`, `percentile` and `surprising_columns`, under its index."""
        read = table_of(table)
        model = self._placed(read.rows)
        scores = self._in_parts("Scoring", read.frame, lambda rows, _: model.score(rows))
        return like(scores, Dialect(container=read.dialect.container))

    def exposure_bias(self, table: Frame, *, seed: int | None = None) -> Frame:
        """For each column, its `entropy` in drawn rows and its `log_loss` in these unseen ones."""
        read = table_of(table)
        losses = self._placed(read.rows).exposure_bias(read.frame, self._stream(seed))
        if container := read.dialect.container:  # which has no index
            return like(losses.reset_index(names="column"), Dialect(container=container))
        return losses

    @classmethod
    def load(cls, path: str | Path, *, device: str = "auto") -> Self:
        """Open a saved model. It samples as it did when newly fitted, and keeps its options.

        A private one cannot be fitted again.
        """
        model = load_model(Path(path))
        options = model.manifest.schema_options or SchemaOptions(min_count=model.manifest.min_count)
        declared = dict(vars(options))
        overrides = declared.pop("overrides")
        declared["schema"] = None if overrides == Overrides() else overrides
        return cls._loaded(model, device, declared)

    @property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self.seed, self.device)

    def _declare(self) -> None:
        self._schema_options = SchemaOptions.read(
            self.schema,
            self.subject,
            self.min_count,
            self.locale,
            self.independent_rows,
            self.strict_schema,
        )

    def _labels(self, model: FittedModel) -> list[Hashable]:
        schema = model.manifest.schema
        headers = schema.json.headers.values() or [column.header for column in schema.columns]
        return [header.label for header in headers]

    def _in_parts(self, task: str, table: pd.DataFrame, work: Work) -> pd.DataFrame:
        schema = self._model().manifest.schema
        return in_parts(schema, table, work, lambda parts: tracked(task, parts, len(table)))

    def _placed(self, rows: int) -> FittedModel:
        return self._pipeline.placed(self._model(), rows)
