"""Training on a table's encoded rows, with early stopping."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from synthtab.nn import Batch, Network
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import WorkerPool
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.training.averaging import Module, frozen_copy
from synthtab.training.checkpoint import Checkpoint
from synthtab.training.factors import start_at_factors
from synthtab.training.loop import OnStep, Trainer
from synthtab.training.objective import Draw, TableGradient
from synthtab.training.plan import Plan
from synthtab.training.stopping import EarlyStopping, History, Scored
from synthtab.training.store import Store

SCORED_ROWS = 1500  # training rows whose likelihood is set against that of the validation rows
SCORED_CELLS, FEWEST_SCORED_ROWS = 1_000_000, 500  # a very wide table has fewer scored
COUNTED_ROWS = 20_000  # whose frequencies the heads start from


class ValidatedTrainer(Trainer[Module]):
    """The loop with early stopping."""

    stopping: EarlyStopping

    def fit(self, on_step: OnStep = lambda step, steps: None) -> History:
        """Leaves the best weights in the network, also after Ctrl-C."""
        try:
            self.run(on_step)
        except KeyboardInterrupt:
            if self.ranks.count > 1:  # the others are at other steps, or gone
                raise
            self.stopping.ending = "interrupt"
        return self.stopping.finish(self.step, self.average, self.network)


class TableTrainer(ValidatedTrainer[Network]):
    """The loop with a table's gradient and stopping rule. Each rank brings its own rows."""

    def __init__(
        self,
        network: Network,
        training: Store,
        validation: Scored,
        plan: Plan,
        draw: Draw,
        rng: np.random.Generator,
        pool: WorkerPool,
        ranks: Ranks = ALONE,
        deadline: float = math.inf,
        checkpoint: Checkpoint | None = None,
        seen: Scored | None = None,
        share_subjects: bool = False,
    ) -> None:
        """`seen` are the training rows to set against the validation rows; by default, any.

        If rows with no owners `share_subjects`, the larger side's subjects would shape the
        frequencies of a control, and so there is none.
        """
        first = training.block(0)
        if seen is None:
            wanted = min(SCORED_ROWS, max(SCORED_CELLS // first.slots, FEWEST_SCORED_ROWS))
            count = min(math.ceil(wanted / ranks.count), first.rows)
            seen = Scored(first.take(torch.arange(count)))
        steps = plan.validation_steps(rows := sum(ranks.each(training.rows)), first.slots)
        control = None if share_subjects else _Marginals(network)
        if (
            control and seen.owners is None
        ):  # it knows how common each state is, from both sides alike
            control.heads.start_at_frequencies(Batch.joined([seen.batch, validation.batch]))
            ranks.broadcast(control.heads.bias.data)
        stopping = EarlyStopping(network, seen, validation, steps, pool, ranks, deadline, control)

        counted = first.take(slice(COUNTED_ROWS))
        network.heads.start_at_frequencies(counted)
        ranks.broadcast(network.heads.bias.data)
        if plan.starts_at_factors:
            start_at_factors(network, counted, generator_on(torch.device("cpu"), rng))
            for vectors in (network.state_vectors, network.score_vectors):
                ranks.broadcast(vectors.data)
        if network.recall:
            network.recall.set_gains(counted, rows)
            for gains in (network.recall.state_gains, network.recall.score_gains):
                ranks.broadcast(gains)
        batches = training.batches(math.ceil(plan.batch / ranks.count), rng)
        gradient = TableGradient(network, plan, batches, draw, int(rng.integers(2**62)), pool)
        super().__init__(network, plan, gradient, stopping, checkpoint, ranks)


class _Marginals(nn.Module):
    """A copy of an untrained network's heads, which take no notice of the cells before."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.heads, self.width = frozen_copy(network.heads), network.architecture.width

    def forward(self, batch: Batch) -> Tensor:
        hidden = batch.hint.new_zeros(()).expand(batch.slots, batch.rows, self.width)
        return self.heads.log_prob(hidden, batch)
