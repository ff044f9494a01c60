"""The network: tensors in, distributions out."""

from synthtab.models.batch import Batch, Slot
from synthtab.models.mixture import Mixture
from synthtab.models.trade import Architecture, TraDE

__all__ = ["Architecture", "Batch", "Mixture", "Slot", "TraDE"]
