"""What the synthesizers of one table and of a database share."""

from pathlib import Path
from typing import Generic, Self, cast

import numpy as np

from synthtab.api.run import Run
from synthtab.core import seeds
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.model.file import Model, save_model
from synthtab.model.options import FitOptions
from synthtab.privacy.ledger import Ledger


class BaseSynthesizer(Generic[Model]):
    def __init__(self, seed: int, fit_options: FitOptions) -> None:
        self.seed = seed
        self._fit_options: FitOptions | None = fit_options
        self._fitted: Model | None = None

    @property
    def ledger(self) -> Ledger | None:
        """A private model's guarantee, item by item, with the noised `count` of its rows."""
        return self._model().manifest.ledger

    def save(self, path: str | Path) -> None:
        save_model(self._model(), Path(path))

    def _options_to_fit(self) -> FitOptions:
        if self._fit_options is None:
            raise SynthtabError(
                "This private model was loaded from a file, which does not keep what was declared "
                "for its fit. A new fit spends a new budget: use "
                f"{type(self).__name__}(epsilon=...).fit."
            )
        return self._fit_options

    def _newly_fitted(self, model: Model) -> Self:
        if ledger := model.manifest.ledger:
            notify([f"{ledger.claim} Taken as public: {' '.join(ledger.public)}"])
        return self._holding(model)

    def _after(self, run: Run, copies: int) -> Self:
        """With the model that the run fitted. Its samples go on from the run's."""
        self._newly_fitted(cast(Model, run.model))
        self._rng = seeds.stream(self.seed, "sample", copies)
        return self

    def _holding(self, fitted: Model) -> Self:
        self._fitted, self._rng = fitted, seeds.stream(self.seed, "sample")
        return self

    def _stream(self, seed: int | None) -> np.random.Generator:
        return self._rng if seed is None else seeds.stream(seeds.settle(seed), "sample")

    def _model(self) -> Model:
        if self._fitted is None:
            raise SynthtabError(
                f"This {type(self).__name__} has learned nothing yet. Call fit first."
            )
        return self._fitted
