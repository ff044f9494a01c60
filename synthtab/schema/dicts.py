"""A schema that is given as a dict, in the types that its file would give."""

from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthtab.core.errors import SynthtabError

SchemaSource = str | Path | Mapping[str, Any]
"""A schema file, or a dict with its structure."""

SHAPE = 'A dict has the file\'s structure, as in {"columns": {"zip": {"kind": "category"}}}.'


def document_of(schema: object) -> dict[str, Any]:
    """A copy, which later edits do not reach. A key whose value is None is left out."""
    if not isinstance(schema, Mapping):
        raise SynthtabError(
            f"It must be the path of a file, or a dict, but its type is {type(schema).__name__}."
        )
    document: dict[str, Any] = _plain(schema, "schema")
    return document


def _plain(value: Any, where: str) -> Any:
    if isinstance(value, Mapping):
        given = ((key, each) for key, each in value.items() if each is not None)
        return {str(key): _plain(each, f"{where}[{key!r}]") for key, each in given}
    if pd.api.types.is_list_like(value):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_plain(each, where) for each in items]
    if pd.isna(value):
        raise SynthtabError(f"{where} has a blank, which a schema cannot hold. Leave it out.")
    if isinstance(value, pd.Timestamp | np.datetime64):
        return pd.Timestamp(value).to_pydatetime(warn=False)
    if isinstance(value, np.generic):
        return _plain(value.item(), where)
    if isinstance(value, str):
        return str.__str__(value)  # the text of an enum's member too
    if isinstance(value, int | float | date | time):
        return value
    if isinstance(value, Decimal):
        return float(value)
    raise SynthtabError(
        f"{where} has a value of the type {type(value).__name__}. Give text, a number, a date, "
        "True or False, or a list of those."
    )
