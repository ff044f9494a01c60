"""What the user should know of how a column was read."""

from typing import Any

import pandas as pd

from synthtab.core.wording import correction
from synthtab.schema.column import Column
from synthtab.schema.inference.inventing import own_valued
from synthtab.schema.kinds.format import Decision, Format
from synthtab.schema.values import RarityThreshold, Values


def column_notices(
    column: Column,
    values: Values,
    decision: Decision[Format],
    given: pd.Series,
    rarity: RarityThreshold,
) -> list[str]:
    notices = []
    if column.measure == "category" and (loss := _loss_to_rarity(column, values, rarity)):
        notices.append(loss)
    if decision.doubt and column.measure:
        notices.append(decision.doubt)
    if column.measure not in (None, "category") and (strays := decision.unread(values)):
        notices.append(
            f"{strays:,} of its values cannot be read as {column.kind}s, and are kept as labels "
            'beside them. If all are labels, set kind = "category" in the schema file, or give '
            f"{correction(column.name, 'category')}"
        )
    if not (column.dropped or own_valued([column])) and column.storage.dtype == "object":
        lost = given.dtype != object and column.storage.categories is None
        if "other" in column.storage.types or lost:
            notices.append("its values are of a type that cannot be rebuilt, and come back as text")
    return [f"Column {column.name!r}: {notice}." for notice in notices]


def redaction_notice(column: Column, settings: dict[str, Any]) -> str:
    read_as = repr(column.stand_in) if column.stand_in else "blanks"
    if settings.get("kind") == "category" or settings.keys() & {"categories", "examples"}:
        read_as += ", except in a private fit, which takes a declared column as it is"
    return (
        f"Column {column.name!r}: some cells seem to hold {' and '.join(column.redacts)}, so they "
        f"are read and written as {read_as}. If they point to nobody, set identifier = false in "
        "the schema file."
    )


def _loss_to_rarity(column: Column, values: Values, rarity: RarityThreshold) -> str | None:
    """A warning for a column of labels of which hardly any may be learned."""
    common = rarity.is_common(values) & ~values.empty
    rare = values.counts[~common & ~values.empty].sum() / max(values.counts[~values.empty].sum(), 1)
    if rare < (0.9 if common.sum() > 1 else 0.5):
        return None
    outcomes = {0: "come out empty", 1: "hold one label throughout"}
    outcome = outcomes.get(int(common.sum()), f"hold only the other {common.sum():,} labels")
    if column.takes_new_labels:
        outcome += ", or take invented labels where it can"
    return (
        f"{rare:.0%} of its filled cells hold a label that fewer than {rarity.min_count} subjects "
        f"share. Those are never learned, so the column will {outcome}. Group them into broader "
        "labels, lower --min-count, which protects less, or set drop = true in the schema file "
        f"({correction(column.name, 'drop')})"
    )
