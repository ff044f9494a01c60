"""Fitting the network: the objective, the optimiser, and when to stop."""

from synthtab.training.loop import Draw, train
from synthtab.training.mmd import check_kernel
from synthtab.training.plan import Plan, plan_for
from synthtab.training.stopping import Check, History

__all__ = ["Check", "Draw", "History", "Plan", "check_kernel", "plan_for", "train"]
