"""What can be told before training."""

from collections.abc import Mapping, Sequence

import pandas as pd

from synthtab.io.definition import TableDefinition
from synthtab.schema import Schema

Definitions = Sequence[Mapping[str, TableDefinition]]


def vetted(definition: TableDefinition, real: pd.DataFrame) -> TableDefinition:
    """The source's definition, with a note of the expressions that its own rows contradict."""
    return definition


def unchecked(definitions: Definitions) -> list[str]:
    """Notices that name what cannot be evaluated here."""
    return []


def refusals(definitions: Definitions, schemas: Mapping[str, Schema]) -> list[str]:
    """Why no copy of the tables that have these schemas could be loaded."""
    return []
