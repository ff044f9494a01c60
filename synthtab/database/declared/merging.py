"""The options of a fit, with all that the database declares."""

from dataclasses import replace

import pandas as pd

from synthtab.database.declared.keys import Definitions, declared_keys, without_broken_keys
from synthtab.database.options import DatabaseOptions
from synthtab.database.tables import Frames
from synthtab.io.definition import TableDefinition
from synthtab.schema.profile import SchemaOptions


def with_declarations(
    options: DatabaseOptions, frames: Frames, definitions: Definitions
) -> tuple[DatabaseOptions, list[str]]:
    """The user's own `options` overrule the database. Notices come back beside them."""
    read = {title: definitions[title] for title in frames if title in definitions}
    sound, notices = without_broken_keys(read, frames)
    return replace(declared_keys(options, sound)), notices


def with_table_declarations(
    options: SchemaOptions,
    frame: pd.DataFrame,
    definition: TableDefinition,
    is_private: bool = False,
) -> tuple[SchemaOptions, list[str]]:
    return options, []
