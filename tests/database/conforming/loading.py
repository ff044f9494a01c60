"""Conforming hand-made frames to a real database, and inserting them one plain row at a time."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sqlalchemy as sa

from synthtab.database.conforming import Conformer
from synthtab.io.sql.reflection import reflect
from tests import servers


def definitions_in(url):
    with servers.connect(url).connect() as connection:
        return reflect(connection)


@dataclass
class Loaded:
    tables: dict[str, pd.DataFrame]
    notices: list[str]

    def __getitem__(self, name):
        return self.tables[name]


def conform(definitions, *blocks, layout=None, seed=0, **options):
    frames = [{name: pd.DataFrame(rows) for name, rows in block.items()} for block in blocks]
    conformer = Conformer(definitions, layout, np.random.default_rng(seed), **options)
    done = list(conformer.blocks(frames))
    names = dict.fromkeys(name for block in done for name in block)
    tables = {n: pd.concat([b[n] for b in done if n in b], ignore_index=True) for n in names}
    return Loaded(tables, conformer.notices)


def load(url, *blocks, **options):
    """The engine is the judge: it raises if a row breaks a declaration."""
    definitions = definitions_in(url)
    loaded = conform([{}, definitions], *blocks, **options)
    with servers.connect(url).connect() as connection:
        if url.startswith("sqlite"):
            connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        connection.exec_driver_sql("BEGIN")
        for name, frame in loaded.tables.items():
            insert(connection, definitions[name], frame)
        connection.exec_driver_sql("COMMIT")
    return loaded


def insert(connection, definition, frame):
    columns = [c for c in definition.columns if c.name in frame and not c.generated]
    table = sa.table(definition.name, *(sa.column(c.name) for c in columns))
    cells = {c.name: [_bound(x, c.type, definition.engine) for x in frame[c.name]] for c in columns}
    if rows := pd.DataFrame(cells, dtype=object).to_dict("records"):
        connection.execute(table.insert(), rows)


def _bound(cell, kind, engine):
    if pd.isna(cell):
        return None
    if kind.dimensions:
        items = json.loads(cell)
        return items if engine == "duckdb" else "{" + json.dumps(items)[1:-1] + "}"
    if kind.kind == "binary":
        return bytes.fromhex(cell)
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    return str(cell)
