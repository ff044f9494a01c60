"""Drawing rows from the network, one slot at a time, with cached state."""

from synthtab.sampling.completion import Completer, Partial
from synthtab.sampling.conditional import Conditional
from synthtab.sampling.plain import sample, sample_encoded

__all__ = ["Completer", "Conditional", "Partial", "sample", "sample_encoded"]
