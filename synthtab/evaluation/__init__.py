"""How faithful, useful and private a synthetic table is, whoever made it."""

from synthtab.evaluation.learner import check_learner
from synthtab.evaluation.results import Evaluation
from synthtab.evaluation.run import STAGES, check_targets, evaluate, share_warnings
