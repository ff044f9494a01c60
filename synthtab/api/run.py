"""What the pipelines of one table and of a database share."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path

import torch

from synthtab.api.analyses import NO_ANALYSES, Analyses
from synthtab.api.gate import Gate
from synthtab.api.holdout import SHARE
from synthtab.api.listener import QUIET, Listener
from synthtab.api.position_file import read_position, write_position
from synthtab.core import seeds
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.model.database.fitted import DatabaseModel
from synthtab.model.file import Model, save_model
from synthtab.model.fitted import FittedModel
from synthtab.runtime.devices import choose_device
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.training import Checkpoint

KEPT_ROWS = 200_000  # of the output, for checking it
OUTSIDE = (
    "The report, its JSON and the verdict are computed from the real rows, so they are outside the "
    "guarantee. Share the synthetic table or the model, and keep the rest."
)


@dataclass(frozen=True)
class ReportOptions:
    wanted: bool = True
    targets: Sequence[str] = ()  # the columns to predict in the utility test
    holdout_share: float | None = None
    save_holdout: Path | None = None
    analyses: Analyses = NO_ANALYSES

    def __post_init__(self) -> None:
        share = self.holdout_share
        if not (share is None or (isinstance(share, Real) and 0 <= float(share) <= 0.5)):
            raise SynthtabError(f"--holdout-share must be from 0 to 0.5, but is {share!r}.")

    @property
    def share(self) -> float:
        """Of the rows to hold out. None are, unless something needs them."""
        if self.holdout_share is None:
            return SHARE * (self.wanted or self.save_holdout is not None)
        return self.holdout_share


class Run:
    """The stages of a run, which share a seed and a device. A resumed run has its old seed."""

    model: FittedModel | DatabaseModel  # once it is trained

    def __init__(
        self,
        seed: int | None = None,
        device: str = "auto",
        listener: Listener = QUIET,
        checkpoint: Checkpoint | None = None,
        ranks: Ranks = ALONE,
        position_file: Path | None = None,
        gate: Gate | None = None,
    ) -> None:
        if seed is None and checkpoint:
            seed = checkpoint.saved_seed()
        self.seed = ranks.each(seeds.settle(None))[0] if seed is None else seeds.settle(seed)
        choose_device(device, cells=0)  # refuses one that is not here
        self.device, self.listener = device, listener
        self.checkpoint, self.ranks, self._fit_seconds = checkpoint, ranks, 0.0
        self.gate = gate or Gate()  # which the copies and the model go through
        self._position_file = position_file
        self.position = read_position(position_file) if position_file else Position()

    def _save_position(self) -> None:
        """As soon as a copy is written, so that a later failure cannot make its keys come again."""
        if not self._position_file:
            return
        if self.ranks.count > 1:
            for each in self.ranks.texts(json.dumps(self.position.to_json())):
                self.position.merged(Position.from_json(json.loads(each)))
        if self.ranks.own == 0:
            write_position(self.position, self._position_file)
        self.listener.wrote_position(self._position_file)

    def _trained(
        self,
        train: Callable[[torch.device], Model],
        cells: float,
        is_private: bool,
        save_to: Path | None,
    ) -> Model:
        started = time.monotonic()
        # A model names its device, so a private one's must not depend on the number of rows.
        self.model = model = train(self._device_for(math.inf if is_private else cells))
        self._fit_seconds = time.monotonic() - started
        notify(model.manifest.notices)
        self.listener.trained(model.manifest, self._fit_seconds, self.ranks.count)
        if save_to and self.ranks.own == 0:
            announce = partial(self.listener.wrote_model, save_to, is_private)
            self.gate.save(save_to, partial(save_model, model), announce)
        return model

    def _device_for(self, cells: float) -> torch.device:
        """Several processes have already settled on one, to join each other."""
        return choose_device(self.device, cells if self.ranks.count == 1 else math.inf)
