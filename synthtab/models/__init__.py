"""The networks: tensors in, distributions out."""

from synthtab.models.batch import Batch, Slot
from synthtab.models.mixture import Mixture
from synthtab.models.network import Network
from synthtab.models.registry import DESIGNS, design_of, sized
from synthtab.models.trunk import Architecture

__all__ = ["DESIGNS", "Architecture", "Batch", "Mixture", "Network", "Slot", "design_of", "sized"]
