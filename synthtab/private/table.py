"""The real rows of a private fit, and whose they are."""

import numpy as np
import pandas as pd

from synthtab.cells import Bools
from synthtab.errors import SynthtabError
from synthtab.identifiers.subject import numbers_people
from synthtab.private.codec import declared_rules
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns
from synthtab.schema.public import PublicSchema
from synthtab.schema.values import Crowd, Values
from synthtab.survey import Survey
from synthtab.training.private import Units


class PrivateTable:
    """A row with a blank subject could be anyone's, so it belongs to no unit and is not used."""

    def __init__(self, survey: Survey) -> None:
        if survey.schema.subject is None and not survey.is_subject_chosen:
            _check_nobody_recurs(survey.frame, survey.schema)
        declared_rules(survey.schema)  # refused now, while nothing is spent
        crowd = Crowd(survey.subjects, survey.min_count)
        self.public = PublicSchema(survey.frame, survey.schema, survey.overrides, crowd)
        if not self.public.schema.measures:
            raise SynthtabError(
                "Every column is an identifier or is dropped, so a private fit has nothing to "
                "learn. Set the kind of one in a schema file."
            )
        self.rows = self.public.rows()
        owners = _owners(survey.frame, survey.schema)
        self.units = Units(pd.factorize(owners)[0])


def tossed_aside(frame: pd.DataFrame, schema: Schema, share: float, seed: int) -> Bools:
    """The holdout. Each unit's lot is a hash of its own cells, so no unit affects another's."""
    # pandas would spell a whole column of times by the finest of them.
    own = [_owners(frame, schema)] if schema.subject else map(_texts, named_columns(frame).values())
    lots = pd.util.hash_pandas_object(pd.concat(own, axis=1, ignore_index=True), index=False)
    repeat = 0 if schema.subject else lots.groupby(lots).cumcount()  # equal rows toss apart
    salted = pd.DataFrame({"lot": lots, "repeat": repeat, "seed": str(seed)})
    aside: Bools = pd.util.hash_pandas_object(salted, index=False).to_numpy() / 2.0**64 < share
    return aside


def _owners(frame: pd.DataFrame, schema: Schema) -> pd.Series:
    if schema.subject is None:
        return pd.Series(np.arange(len(frame)))
    texts = _texts(named_columns(frame)[schema.subject])
    return texts.mask(texts == "")


def _texts(cells: pd.Series) -> pd.Series:
    return Values.of(cells).stripped()


def _check_nobody_recurs(frame: pd.DataFrame, schema: Schema) -> None:
    """Stricter than the search for a subject, which lets a few repeats pass."""
    for column, cells in zip(schema.columns, named_columns(frame).values(), strict=True):
        if numbers_people(column.name, column.identifier.kind if column.identifier else None):
            texts = _texts(cells)
            if texts[texts != ""].duplicated().any():
                raise SynthtabError(
                    f"Values of {column.name!r} recur, so some people may have several rows, and "
                    "a guarantee for one row would not cover them. Name the subject column "
                    f'(--subject {column.name!r}), or say that there is none (--subject "").'
                )
