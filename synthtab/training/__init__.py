"""Fitting the network: the objective, the optimiser, and when to stop."""

from synthtab.training.checkpoint import Checkpoint
from synthtab.training.loop import Trainer
from synthtab.training.plan import Method, Plan, plan_for
from synthtab.training.ranks import ALONE, Ranks
from synthtab.training.stopping import History
from synthtab.training.store import stored

__all__ = [
    "ALONE",
    "Checkpoint",
    "History",
    "Method",
    "Plan",
    "Ranks",
    "Trainer",
    "plan_for",
    "stored",
]
