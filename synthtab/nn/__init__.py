"""The networks: tensors in, distributions out."""

from synthtab.nn.batch import Batch, Cue, Past, Slot
from synthtab.nn.mixture import Mixture
from synthtab.nn.network import Network, log_probs
from synthtab.nn.registry import DESIGNS, MOST_ATTENDED, design_of, lean, sized
from synthtab.nn.trunk import Architecture
