"""The Python interface for making synthetic databases."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from synthtab.api.base import BaseSynthesizer
from synthtab.api.database_pipeline import DatabasePipeline, whole_tables
from synthtab.api.frames import Frame, tables_like, tables_of
from synthtab.database.file import read_database_options
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.model.database.fitted import DatabaseModel
from synthtab.model.file import load_database_model
from synthtab.model.options import FitOptions
from synthtab.privacy.ledger import budget_of
from synthtab.schema.dicts import SchemaSource


class DatabaseSynthesizer(BaseSynthesizer[DatabaseModel]):
    """Learns related DataFrames, finds their keys, and draws new ones that join as they do.

    Args:
        copy: Tables whose real rows are written as they are, and are kept in the model.
        synthesise: Tables that are never copied, even if they seem to be reference tables.
        schema: A schema file or dict, which overrides what is found about keys, columns and rules.
        max_time: Seconds after which training stops, for all the tables together.

    The others are as for `Synthesizer`.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        device: str = "auto",
        max_time: float | None = None,
        schema: SchemaSource | None = None,
        copy: str | Sequence[str] = (),
        synthesise: str | Sequence[str] = (),
        min_count: int = 5,
        locale: str = "en_US",
        mmd_kernel: str = "gaussians",
        architecture: str = "trade",
        scheduled_sampling: float = 0.0,
        epsilon: float | None = None,
        delta: float | None = None,
    ) -> None:
        self._pipeline, budget = DatabasePipeline(seed, device), budget_of(epsilon, delta)
        self._options = read_database_options(
            schema, copy, synthesise, min_count, locale, bool(budget)
        )
        options = FitOptions(architecture, mmd_kernel, scheduled_sampling, max_time, budget)
        super().__init__(self._pipeline.seed, options)

    def fit(self, tables: Mapping[str, Frame]) -> Self:
        """Learn the tables, by name. What was copied or assumed goes to the `synthtab` logger."""
        options, self._pipeline.seed = self._options_to_fit(), self.seed
        read = tables_of(tables)
        profile = DatabaseProfile({name: each.frame for name, each in read.items()}, self._options)
        dialects = {name: each.dialect for name, each in read.items()}
        return self._newly_fitted(self._pipeline.fit(profile, options, dialects))

    def sample(self, scale: float = 1.0, seed: int | None = None) -> dict[str, Frame]:
        """New tables, with the real dtypes. Each call gives others, unless `seed` is given.

        Args:
            scale: So many times the real number of subjects. A copied table keeps its size.
        """
        model = self._model()
        tables = whole_tables(self._pipeline.blocks(model, scale, self._stream(seed)))
        return tables_like(tables, model.manifest.dialects)

    @classmethod
    def load(cls, path: str | Path, *, device: str = "auto") -> Self:
        """Open a saved model. It keeps its options, but a private one cannot be fitted again."""
        model = load_database_model(Path(path))
        loaded = cls(model.manifest.seed, device=device)
        loaded._options = model.manifest.options or DatabaseOptions()
        loaded._fit_options = model.manifest.fit_options
        return loaded._holding(model)
