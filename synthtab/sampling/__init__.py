"""Drawing rows one slot at a time: freely, on conditions, or around known cells."""

from synthtab.sampling.ancestral import sample, sample_encoded
from synthtab.sampling.conditional import ConditionalSampler
from synthtab.sampling.histories import HistorySampler
from synthtab.sampling.particles import Partial, ParticleFilter
