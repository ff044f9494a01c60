"""Columns to tensors and back. Rare and extreme values stay behind."""

from synthtab.codecs.histories import Context, Cursor, HistoryEncoder
from synthtab.codecs.invented import Inventor
from synthtab.codecs.rare import hide_rare_labels, surplus
from synthtab.codecs.support import Encoded, FieldSupport
from synthtab.codecs.table import TableCodec
from synthtab.codecs.tensors import TensorCells, to_host
from synthtab.codecs.walk import Walker
