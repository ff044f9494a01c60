"""Fitting the network: the objective, the optimiser, and when to stop."""

from synthtab.training.checkpoint import Checkpoint
from synthtab.training.loop import Trainer
from synthtab.training.mmd import check_kernel
from synthtab.training.plan import Plan, plan_for
from synthtab.training.ranks import ALONE, Ranks
from synthtab.training.stopping import History
from synthtab.training.store import stored

__all__ = [
    "ALONE",
    "Checkpoint",
    "History",
    "Plan",
    "Ranks",
    "Trainer",
    "check_kernel",
    "plan_for",
    "stored",
]
