"""Tables from files get types and keys that their copies fit."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synthtab.database.definitions import inferred_definition, inferred_definitions
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.io import Dialect, open_sink
from synthtab.io.sql.url import location
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.database.databases import rewritten, shop
from tests.io.sql.filling import ENGINES, read

ROWS = 60


def written(frames, definitions, url):
    sink = open_sink(location(url), dict.fromkeys(frames, Dialect()))
    assert sink.needs_types
    sink.declare(definitions)
    sink.write([frames])
    return read(url)


def test_found_keys_are_declared(new_database):
    frames = {name: frame.astype("string").fillna("") for name, frame in shop()[0].items()}
    profile = DatabaseProfile(frames, DatabaseOptions())
    copy = rewritten(profile, typed=True)
    tables = written(copy, inferred_definitions(profile.schema), new_database("postgresql"))
    layout = profile.schema.source
    assert layout.links
    for name, table in tables.items():
        definition = table.dialect.definition
        assert len(table.frame) == len(frames[name])
        assert (definition.key.columns if definition.key else ()) == layout.tables[name].key
        links = {(link.columns, link.parent) for link in layout.links_from(name)}
        assert {(key.columns, key.parent) for key in definition.foreign_keys} == links
    staff = tables["staff"].dialect.definition
    assert [staff.column(name).type.kind for name in ("boss_id", "hired")] == ["integer", "date"]


@pytest.fixture(scope="module")
def mixed():
    numbers = np.random.default_rng(0).integers(1, 2000, ROWS)
    days = pd.Series(pd.to_datetime(numbers, unit="D"))
    columns = {
        ("order_id", "integer"): [str(1000 + row) for row in range(ROWS)],
        ("price", "float"): [f"${number / 100:.2f}" for number in numbers],
        ("day", "date"): days.dt.strftime("%d %b %Y"),
        ("zoned", "timestamp"): (days + pd.Timedelta("1.5s")).dt.tz_localize("Asia/Tokyo"),
        ("born", "date"): days.dt.date.astype(pd.ArrowDtype(pa.date32())),
        ("clock", "time"): pd.array(
            [dt.time(n % 24, 5) for n in numbers], pd.ArrowDtype(pa.time64("us"))
        ),
        ("wait", "interval"): pd.to_timedelta(numbers, unit="min"),
        ("exact", "decimal"): pd.array(
            [Decimal(int(n)) / 100 for n in numbers], pd.ArrowDtype(pa.decimal128(6, 2))
        ),
        ("flag", "boolean"): numbers > 1000,
        ("size", "text"): pd.Categorical(np.where(numbers > 1000, "big", "small")),
        ("mix", "text"): [number if number > 1000 else "none" for number in numbers.tolist()],
        (7, "float"): np.where(numbers > 1000, np.nan, numbers / 7).astype("float32"),
    }
    frame = pd.DataFrame({name: cells for (name, _), cells in columns.items()})
    return TableProfile(frame, SchemaOptions()), [kind for _, kind in columns]


@pytest.mark.parametrize("engine", ENGINES)
def test_every_dtype_of_a_single_table_fits(mixed, engine, new_database):
    profile, kinds = mixed
    definition = inferred_definition("orders", profile.schema)
    assert [column.type.kind for column in definition.columns] == kinds
    assert definition.key.columns == ("order_id",)
    writer = profile.schema.writer(ROWS, np.random.default_rng(0), typed=True)
    frame = writer.render(profile.rows, ROWS)
    (table,) = written({"orders": frame}, {"orders": definition}, new_database(engine)).values()
    assert table.frame.count().tolist() == frame.count().tolist()
    assert table.frame.exact.sum() == frame.exact.sum()
    assert pd.to_datetime(table.frame.zoned, utc=True).max() == frame.zoned.max()
