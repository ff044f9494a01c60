"""What each column is and how it is spelled, and the schema file that overrides it."""

from synthtab.schema.column import Column
from synthtab.schema.inference.infer import FEWEST_ROWS, find_subject, infer_schema
from synthtab.schema.overrides import Overrides, read_overrides
from synthtab.schema.table import Schema, Writer
