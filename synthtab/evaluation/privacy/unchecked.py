"""Synthetic columns that no check covers: extra ones, and those that the schema leaves out."""

from collections.abc import Iterable

import pandas as pd

from synthtab.evaluation.grades import Status
from synthtab.evaluation.privacy.results import UncheckedColumn
from synthtab.identifiers import overlap
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns
from synthtab.schema.values import Values


def search_unchecked(
    schema: Schema, real: pd.DataFrame, synthetic: pd.DataFrame, others: Iterable[str] = ()
) -> tuple[UncheckedColumn, ...]:
    """Finding real identifiers in such a column fails it. Finding none proves nothing.

    `others` are columns outside the schema that are checked elsewhere.
    """
    covered = {column.name for column in schema.columns if not column.dropped}.union(others)
    dropped = {column.name for column in schema.columns if column.dropped}
    made, given = named_columns(synthetic), named_columns(real)
    if made.keys() <= covered:
        return ()
    identifiers = {c.name: c.identifier for c in schema.columns if c.identifier and c.name in given}
    secrets = {name: Values.of(given[name]).stripped() for name in identifiers}
    known = {name: _roughly(texts) for name, texts in secrets.items()}
    results = []
    for position, (name, column) in enumerate(made.items(), 1):
        if name in covered:
            continue
        texts = Values.of(column).stripped()
        held = _roughly(texts)
        if name in dropped and not held:  # as a SQL database has it
            continue
        # Working out what chance explains is slow, and needless where nothing matches.
        suspects = {source: texts for source in secrets if not held.isdisjoint(known[source])}
        found = overlap(secrets, suspects, identifiers, schema.locale)
        copies = tuple(one.column for one in found if one.copied)
        status: Status = "fail" if copies else "untested"
        results.append(UncheckedColumn(position, name if name in dropped else None, status, copies))
    return tuple(results)


def _roughly(texts: pd.Series) -> set[str]:
    return {text.lower().removesuffix(".0") for text in texts.unique() if text}
