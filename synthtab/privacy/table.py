"""The real rows of a private fit, and whose they are."""

import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.privacy.codec import declared_rules
from synthtab.privacy.units import Units, owners_of, texts_of
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns
from synthtab.schema.inference.public import PublicSchema
from synthtab.schema.profile import TableProfile
from synthtab.schema.values import RarityThreshold


class PrivateTable:
    """A row with a blank subject could be anyone's, so it belongs to no unit and is not used."""

    def __init__(self, profile: TableProfile) -> None:
        if profile.schema.subject is None and not profile.is_subject_chosen:
            _check_nobody_recurs(profile.frame, profile.schema)
        declared_rules(profile.schema)  # refused now, while nothing is spent
        rarity = RarityThreshold(profile.subjects, profile.min_count)
        self.public = PublicSchema(profile.frame, profile.schema, profile.overrides, rarity)
        if not self.public.schema.measures:
            raise SynthtabError(
                "Every column is an identifier or is dropped, so a private fit has nothing to "
                "learn. Set the kind of one in a schema file."
            )
        self.rows = self.public.rows()
        owners = owners_of(profile.frame, profile.schema.subject)
        self.units = Units(pd.factorize(owners)[0])


def _check_nobody_recurs(frame: pd.DataFrame, schema: Schema) -> None:
    """Stricter than the search for a subject, which lets a few repeats pass."""
    for column, cells in zip(schema.columns, named_columns(frame).values(), strict=True):
        if column.identifies_people:
            texts = texts_of(cells)
            if texts[texts != ""].duplicated().any():
                raise SynthtabError(
                    f"Values of {column.name!r} recur, so some people may have several rows, and "
                    "a guarantee for one row would not cover them. Name the subject column "
                    f'(--subject {column.name!r}), or say that there is none (--subject "").'
                )
