"""Files to DataFrames and back, keeping the dialect. What the cells mean is not decided here."""

from synthtab.io.dialect import Dialect, Table
from synthtab.io.formats import split_name
from synthtab.io.sinks import Sink, open_sink
from synthtab.io.sources import Source, open_query, open_source
from synthtab.io.subjects import SubjectKey
from synthtab.io.tables import check_format, is_delimited, read_table, write_table
