"""Labels and numbers that are made up to stand in for rare ones."""

from synthtab.codecs.invented.inventor import Inventor
from synthtab.codecs.invented.pools import Pool, Pools
