"""The Python interface for making synthetic databases."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from synthtab.api.base import UNUSED_Y, BaseSynthesizer
from synthtab.api.database_pipeline import DatabasePipeline, rows_in, whole_tables
from synthtab.api.frames import Frame, tables_like, tables_of
from synthtab.api.progress import tracked
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.database.file import read_database_options
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.database.tables import Frames
from synthtab.model.database.fitted import DatabaseModel
from synthtab.model.file import load_database_model


@dataclass(eq=False, repr=False)
class DatabaseSynthesizer(BaseSynthesizer[DatabaseModel]):
    """Learns related DataFrames, finds their keys, and draws new ones that join as they do.

    Args:
        copy: Tables whose real rows are written as they are, and are kept in the model.
        synthesise: Tables that are never copied, even if they seem to be reference tables.
        schema: A schema file or dict, which overrides what is found about keys, columns and rules.
        max_time: Seconds after which training stops, for all the tables together.

    The others are as for `Synthesizer`.
    """

    _: KW_ONLY
    copy: str | Sequence[str] = ()
    synthesise: str | Sequence[str] = ()

    def fit(self, tables: Mapping[str, Frame], y: object = None) -> Self:
        """Learn the tables, by name. What was copied or assumed goes to the `synthtab` logger."""
        options = self._options_to_fit()
        notify([UNUSED_Y] * (y is not None))
        read = tables_of(tables)
        profile = DatabaseProfile({name: each.frame for name, each in read.items()}, self._options)
        dialects = {name: each.dialect for name, each in read.items()}
        return self._newly_fitted(self._pipeline.fit(profile, options, dialects))

    def sample(
        self, scale: float = 1.0, seed: int | None = None, *, position: str | Path | None = None
    ) -> dict[str, Frame]:
        """New tables, with the real dtypes. Each call gives others, whose keys follow the last.

        A call with a `seed` and no `position` stands apart, and always gives the same tables.

        Args:
            scale: So many times the real number of subjects. A copied table keeps its size.
            position: As for `Synthesizer.sample`.
        """
        model = self._model()

        def draw(rng: np.random.Generator, at: Position) -> Frames:
            blocks, sizes = (
                self._pipeline.blocks(model, scale, rng, at),
                model.manifest.sizes(scale),
            )
            return whole_tables(tracked("Sampling", blocks, sum(sizes.values()), rows_in))

        drawn = self._batch(draw, seed, position)
        return tables_like(drawn, model.manifest.dialects, model.manifest.schema)

    @classmethod
    def load(cls, path: str | Path, *, device: str = "auto") -> Self:
        """Open a saved model. It keeps its options, but a private one cannot be fitted again."""
        model = load_database_model(Path(path))
        options = model.manifest.options or DatabaseOptions()
        kept = "copy", "synthesise", "min_count", "locale", "strict_schema"
        declared = {name: getattr(options, name) for name in kept}
        if options.tables or options.keys:
            declared["schema"] = DatabaseOptions(
                options.tables, keys=options.keys, named=options.named
            )
        return cls._loaded(model, device, declared)

    @property
    def _pipeline(self) -> DatabasePipeline:
        return DatabasePipeline(self.seed, self.device)

    def _declare(self) -> None:
        is_private = self.epsilon is not None
        self._options = read_database_options(
            self.schema,
            self.copy,
            self.synthesise,
            self.min_count,
            self.locale,
            is_private,
            self.strict_schema,
        )

    def _labels(self, model: DatabaseModel) -> list[Hashable]:
        schema = model.manifest.schema
        return [f"{n}.{name}" for n in model.manifest.dialects for name in schema.form(n).headers]
