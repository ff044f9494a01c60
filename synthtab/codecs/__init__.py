"""Columns to tensors and back. Rare and extreme values stay behind."""

from synthtab.codecs.offer import Encoded, Offer
from synthtab.codecs.rare import hide_rare_labels, surplus
from synthtab.codecs.table import TableCodec, stack

__all__ = ["Encoded", "Offer", "TableCodec", "hide_rare_labels", "stack", "surplus"]
