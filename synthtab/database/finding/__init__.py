"""Finding a database's keys, which table owns which, and which tables are copied."""

from synthtab.database.finding.search import find_layout, layout_notices
