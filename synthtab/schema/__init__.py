"""What each column is and how it is spelled, and the schema file that overrides it."""

from synthtab.schema.column import Column
from synthtab.schema.file import write_schema
from synthtab.schema.infer import FEWEST_ROWS, infer_schema
from synthtab.schema.overrides import Overrides, read_overrides
from synthtab.schema.table import Schema, Writer

__all__ = [
    "FEWEST_ROWS",
    "Column",
    "Overrides",
    "Schema",
    "Writer",
    "infer_schema",
    "read_overrides",
    "write_schema",
]
