"""What the synthesizers of one table and of a database share."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np

from synthtab.api.conventions import Estimator, Seed
from synthtab.api.position_file import read_position, write_position
from synthtab.api.run import Run
from synthtab.core import seeds
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.position import OutOfKeysError, Position
from synthtab.model.file import Model, save_model
from synthtab.model.options import FitOptions
from synthtab.privacy.ledger import Ledger, budget_of
from synthtab.runtime.devices import choose_device
from synthtab.schema.dicts import SchemaSource

UNUSED_Y = "y is ignored. To have the target learned, make it a column of the table."

T = TypeVar("T")


class Lost(Enum):
    """The `schema` of a loaded private model, whose file does not keep it."""

    SCHEMA = "not kept"

    def __repr__(self) -> str:
        return f"<{self.value}>"


@dataclass(eq=False, repr=False)
class BaseSynthesizer(Estimator, Generic[Model]):
    seed: Seed = Seed()  # noqa: RUF009
    _: KW_ONLY
    device: str = "auto"
    max_time: float | None = None
    schema: SchemaSource | None = None
    strict_schema: bool = False
    min_count: int = 5
    locale: str = "en_US"
    mmd_kernel: str = "gaussians"
    architecture: str = "trade"
    scheduled_sampling: float = 0.0
    epsilon: float | None = None
    delta: float | None = None

    def __post_init__(self) -> None:
        self._fitted: Model | None = None
        self._settle()

    @property
    def ledger(self) -> Ledger | None:
        """A private model's guarantee, item by item, with the noised `count` of its rows."""
        return self._model().manifest.ledger

    def save(self, path: str | Path) -> None:
        save_model(self._model(), Path(path))

    @classmethod
    def _loaded(cls, model: Model, device: str, declared: Mapping[str, Any]) -> Self:
        """With the arguments of its fit, of which `declared` has those about the data."""
        manifest, options = model.manifest, model.manifest.fit_options or FitOptions()
        arguments = {name: each for name, each in vars(options).items() if name != "budget"}
        if ledger := manifest.ledger:
            arguments |= {"epsilon": ledger.epsilon, "delta": ledger.delta, "schema": Lost.SCHEMA}
        return cls(manifest.seed, device=device, **{**declared, **arguments})._holding(model)

    def _configure(self) -> None:
        choose_device(self.device, cells=0)  # refuses one that is not here
        if not isinstance(self.schema, Lost):
            budget = budget_of(self.epsilon, self.delta)
            self._declare()
            self._fit_options = FitOptions(
                self.architecture, self.mmd_kernel, self.scheduled_sampling, self.max_time, budget
            )

    def _declare(self) -> None:
        """Read what the arguments say about the data."""
        raise NotImplementedError

    def _labels(self, model: Model) -> list[Hashable]:
        """Of the columns that it was given."""
        raise NotImplementedError

    def _options_to_fit(self) -> FitOptions:
        self._refresh()
        if isinstance(self.schema, Lost):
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

    def _after(self, run: Run) -> Self:
        """With the model that the run fitted. Its samples go on from the run's."""
        self._newly_fitted(cast(Model, run.model))
        self._position = run.position
        return self

    def _holding(self, fitted: Model) -> Self:
        self._note_features(self._labels(fitted))
        self._fitted, self._rng = fitted, seeds.stream(self.seed, "sample")
        self._position = Position()
        return self

    def _batch(
        self,
        draw: Callable[[np.random.Generator, Position], T],
        seed: int | None,
        file: str | Path | None,
    ) -> T:
        """The next one, of the file or of this model. A draw that fails moves no position."""
        own_seed = self.seed if seed is None else seeds.settle(seed)
        if file is not None:
            drawn = draw(*(position := read_position(Path(file))).next_batch(own_seed))
            write_position(position, Path(file))
            return drawn
        if seed is not None:
            return draw(*Position().next_batch(own_seed))
        position = self._position.copy()
        position.may_start_over = True
        try:
            drawn = draw(*position.next_batch(own_seed))
        except OutOfKeysError as error:
            drawn = draw(*(position := self._position.without_keys()).next_batch(own_seed))
            notify([f"Keys start over, so these rows cannot be appended to the last. {error}"])
        self._position = position
        return drawn

    def _stream(self, seed: int | None) -> np.random.Generator:
        return self._rng if seed is None else seeds.stream(seeds.settle(seed), "sample")

    def _model(self) -> Model:
        if self._fitted is None:
            raise SynthtabError(
                f"This {type(self).__name__} has learned nothing yet. Call fit first."
            )
        return self._fitted
