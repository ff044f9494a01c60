"""Schema files, as `inspect --out` writes them."""

from synthtab.database.file import database_sections
from synthtab.schema import Overrides
from synthtab.schema.file import schema_sections, write_sections


def write_schema(schema, path, rules=(), declared=None):
    write_sections(schema_sections(schema, rules, declared or Overrides()), path)


def write_database_schema(schema, path, options, rules=None):
    write_sections(database_sections(schema, options, rules or {}), path)
