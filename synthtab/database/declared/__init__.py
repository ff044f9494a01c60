"""What a SQL database declares, as the keys, kinds and rules of a fit."""

from synthtab.database.declared.keys import declared_keys
from synthtab.database.declared.merging import with_declarations, with_table_declarations
