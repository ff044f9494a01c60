"""The training loop."""

import math
import time
from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from synthtab.errors import SynthtabError
from synthtab.models import Batch, Network
from synthtab.models.crew import Crew
from synthtab.training.averaging import follow, frozen_copy
from synthtab.training.checkpoint import Checkpoint, Progress
from synthtab.training.objective import Draw, Objective
from synthtab.training.optimiser import Optimiser
from synthtab.training.plan import Plan
from synthtab.training.ranks import ALONE, Ranks
from synthtab.training.stopping import Ending, History, Referee
from synthtab.training.store import Store

WATCHED_ROWS = 1500
COUNTED_ROWS = 20_000


class Trainer:
    """Fits a network in place. Under several ranks, each brings its own rows and its own `rng`."""

    def __init__(
        self,
        network: Network,
        training: Store,
        validation: Batch,
        plan: Plan,
        draw: Draw,
        rng: np.random.Generator,
        crew: Crew,
        ranks: Ranks = ALONE,
    ) -> None:
        self.network, self.plan, self.ranks = network, plan, ranks
        first = training.block(0)
        network.heads.start_at_frequencies(first.take(slice(COUNTED_ROWS)))
        self.objective = Objective(network, plan, draw, int(rng.integers(2**62)), crew, ranks)
        self.optimiser = Optimiser(network, plan.decay)
        self.average = frozen_copy(network)
        watched = first.take(torch.arange(min(math.ceil(WATCHED_ROWS / ranks.count), first.rows)))
        self.referee = Referee(self.average, watched, validation, crew, ranks)
        self.check_steps = plan.check_steps(sum(ranks.each(training.rows)))
        self.batches = training.batches(math.ceil(plan.batch / ranks.count), rng)
        self.step = 0

    def run(
        self,
        *,
        deadline: float = math.inf,
        checkpoint: Checkpoint | None = None,
        on_step: Callable[[int], None] = lambda step: None,
    ) -> History:
        """The deadline, on `time.monotonic`, and Ctrl-C both end it early."""
        if checkpoint:
            self._resume(checkpoint)
        ending: Ending | None = None
        try:
            while ending is None:
                self.take_step()
                on_step(self.step)
                ending = self._ending(deadline)
                if checkpoint and checkpoint.is_due and not ending and self.ranks.own == 0:
                    progress = Progress(self.step, tuple(self.referee.checks), self.referee.kept)
                    checkpoint.save(progress, self._tensors())
        except KeyboardInterrupt:
            if self.ranks.count > 1:  # the others are at other steps, or gone
                raise
            ending = "interrupt"
        if not self.referee.checks or self.referee.checks[-1].step < self.step:
            self.referee.check(self.step)
        return self.referee.finish(self.network, ending)

    def take_step(self) -> None:
        self.step += 1
        self.objective.backward(next(self.batches), self.step)
        self.optimiser.step(self.plan.rate_at(self.step))
        follow(self.average, self.network, self.step)

    def _ending(self, deadline: float) -> Ending | None:
        if self.step in self.check_steps:
            self.referee.check(self.step)
            if ending := self.referee.ending():
                return ending
        if self.step == self.plan.steps:
            return "planned"
        if deadline < math.inf and any(self.ranks.each(int(time.monotonic() >= deadline))):
            return "time"
        return None

    def _resume(self, checkpoint: Checkpoint) -> None:
        if checkpoint.is_resumed:
            progress = checkpoint.restore(self._tensors())
            self.step, self.batches = progress.step, islice(self.batches, progress.step, None)
            self.referee.checks, self.referee.kept = list(progress.checks), progress.kept
        if len(set(self.ranks.each(self.step))) > 1:
            raise SynthtabError(
                f"The processes do not see the same {checkpoint.path}. "
                "Put the model in a folder that all the machines share."
            )

    def _tensors(self) -> list[Tensor]:
        weights = [*self.network.parameters(), *self.average.parameters(), *self.referee.best]
        return [*weights, *self.optimiser.state]
