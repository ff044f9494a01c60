"""A table's way through its schema and back, as a saved model takes it."""

import json

import numpy as np
import pandas as pd

from synthtab.core.records import from_json, to_json
from synthtab.schema import FEWEST_ROWS, Overrides, Schema, infer_schema


def table(**columns):
    """Text columns from cells between bars, repeated until no value is rare."""
    return pd.DataFrame({name: cells.split("|") * FEWEST_ROWS for name, cells in columns.items()})


def repeated(column):
    return pd.DataFrame({"x": pd.concat([column] * FEWEST_ROWS, ignore_index=True)})


def infer(frame, **settings):
    """The schema as it comes out of a model file. Each keyword holds one column's settings."""
    schema = infer_schema(frame, Overrides(settings))
    loaded = from_json(Schema, json.loads(stored(schema)))
    assert loaded == schema
    return loaded


def stored(schema):
    return json.dumps(to_json(schema), ensure_ascii=False, allow_nan=False)


def render(schema, rows, count, *, typed=False):
    return schema.writer(count, np.random.default_rng(0), typed=typed).render(rows, count)


def come_back(frame, *, typed=False, **settings):
    schema = infer(frame, **settings)
    return render(schema, schema.parse(frame), len(frame), typed=typed)
