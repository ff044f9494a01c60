"""Fitting with differential privacy. Importing this needs the `dp` extra."""

from synthtab.private.learning import learn_privately
from synthtab.private.table import tossed_aside

__all__ = ["learn_privately", "tossed_aside"]
