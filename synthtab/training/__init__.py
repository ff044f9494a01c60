"""Fitting a network: one loop, its optimiser, and the gradient and stopping rule for tables."""

from synthtab.training.checkpoint import Checkpoint
from synthtab.training.loop import OnStep, Trainer
from synthtab.training.plan import Plan, plan_for, training_cells
from synthtab.training.stopping import History, Scored, StoppingRule
from synthtab.training.store import stored_rows
from synthtab.training.table import TableTrainer
