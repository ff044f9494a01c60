"""All that is known of a database but its models."""

from synthtab.core.records import stored
from synthtab.database.layout import Layout
from synthtab.schema import Schema


@stored("DatabaseSchema")
class DatabaseSchema:
    """`layout` and `schemas` have the tables that are drawn, hidden ones among them.

    A schema's measures and identifiers leave out the table's foreign keys. Its hierarchy has the
    levels (rows), (subject, rows) or (subject, parent, rows), and only the last has columns.
    """

    source: Layout  # of the user's own tables
    layout: Layout
    schemas: dict[str, Schema]
    notices: tuple[str, ...] = ()
