"""Polars frames and Arrow tables go in, and the same type with the same schema comes out."""

import base64
import datetime as dt
import json
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from polars.testing import assert_frame_equal
from polars.testing.parametric import dataframes

from synthtab import DatabaseSynthesizer, DensityEstimator, Synthesizer, SynthtabError
from synthtab.api.frames import like, table_of

ROWS = 120
RNG = np.random.default_rng(0)


def drawn(values, dtype=None, blanks=0.15):
    picks = RNG.integers(len(values), size=ROWS)
    return pl.Series([None if RNG.random() < blanks else values[i] for i in picks], dtype=dtype)


PEOPLE = [f"secret{number}@mail.com" for number in range(300)]
FRAME = pl.DataFrame(
    {
        "small": drawn([0, 7, 255], pl.UInt8),
        "huge": drawn([2**60 + 1, 2**62 + 3], pl.Int64),
        "close": drawn([2**64 - 3, 2**64 - 1], pl.UInt64),
        "narrow": drawn([0.1, 0.7, 2.5], pl.Float32),
        "nan": drawn([0.5, 1.5, float("nan")], blanks=0),
        "flag": drawn([True, False]),
        "town": drawn(["Ulm", "Bonn"], pl.Categorical(pl.Categories("towns"))),
        "level": drawn(["low", "high"], pl.Enum(["low", "middle", "high"])),
        "illness": drawn(["flu", "cold"], pl.Enum(["flu", "secret", "cold", "secret too"])),
        "email": pl.Series(PEOPLE[:ROWS], dtype=pl.Enum(PEOPLE)),
        "day": drawn([dt.date(2020, 1, 1), dt.date(2021, 6, 5)]),
        "moment": drawn([16 * 10**17, 17 * 10**17]).cast(pl.Datetime("ns", "Europe/Berlin")),
        "time": drawn([dt.time(9), dt.time(17, 30)]),
        "wait": drawn([1500, 90_000]).cast(pl.Duration("ms")),
        "price": drawn([Decimal("9.99"), Decimal("0.10")], pl.Decimal(3, 2)),
        "bytes": drawn([b"\0\xff", b"ab"]),
        "tags": drawn([[], ["a"], ["a", "b"]], pl.List(pl.Enum(["a", "b", "secret"]))),
        "spot": drawn([{"x": 1, "on": dt.date(2020, 1, 1)}, {"x": 2, "on": None}]),
        "nothing": pl.Series([None] * ROWS),
    }
)
FRAME[0, "illness"] = "secret"
SAFE = {"illness": pl.Enum(["flu", "cold"]), "email": pl.String, "tags": pl.List(pl.Categorical())}
PLAIN = FRAME.select("small", "narrow", "flag", "town").cast({"town": pl.Categorical})


def fitted(table, **options):
    return Synthesizer(0, max_time=0, **options).fit(table)


def stored_text(path):
    """All of a model's JSON, with its Arrow schema decoded."""
    with zipfile.ZipFile(path) as archive:
        text = archive.read("model.json")
    return text + base64.b64decode(json.loads(text)["model"]["dialect"]["arrow_schema"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    fitted(FRAME).save(path := tmp_path_factory.mktemp("frames") / "model")
    return path


@pytest.fixture(scope="module")
def model(saved):
    return Synthesizer.load(saved)


@settings(max_examples=40)
@given(
    dataframes(
        min_cols=1,
        max_cols=3,
        allow_nan=False,
        excluded_dtypes=[pl.Int128, pl.UInt128, pl.List, pl.Array, pl.Struct],
    )
)
def test_any_flat_frame_comes_back_as_it_was(frame):
    table = table_of(frame)
    assert_frame_equal(like(table.frame, table.dialect), frame, check_exact=True)
    table = table_of(arrow := pa.table(frame))  # with views for strings and bytes
    back = like(table.frame, table.dialect)
    assert back.schema == arrow.schema
    assert_frame_equal(pl.DataFrame(back).cast(frame.schema), frame, check_exact=True)


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (pa.list_view(pa.int8()), [1, None]),
        (pa.list_(pa.float32(), 2), [0.1, 2]),
        (pa.map_(pa.string(), pa.uint64()), [("a", 2**64 - 1)]),
        (pa.struct([("at", pa.timestamp("s", "+05:30"))]), {"at": 10**9}),
        (pa.dictionary(pa.uint8(), pa.string()), "a"),
        (pa.time32("s"), 5),
        (pa.uuid(), bytes(range(16))),
    ],
)
def test_arrows_own_types_come_back(kind, cell):
    table = table_of(real := pa.table({"cells": pa.array([cell, None], kind)}))
    back = like(table.frame, table.dialect)
    assert (back.schema, back.to_pylist()) == (real.schema, real.to_pylist())


@pytest.mark.parametrize("rows", [0, 300])
def test_a_sample_has_the_schema_and_the_values(model, rows):
    sample = model.sample(rows)
    assert sample.schema == pl.Schema(FRAME.schema | SAFE)
    for name in "huge", "close", "narrow", "flag", "town", "level", "bytes":
        assert set(sample[name]) == (set(FRAME[name]) if rows else set())
    assert (sample["nan"].null_count(), sample["nan"].is_nan().any()) == (0, rows > 0)
    assert sample["email"].n_unique() == rows


def test_no_rare_label_is_stored_with_a_dtype(saved):
    assert b"middle" in stored_text(saved)
    assert b"secret" not in stored_text(saved)


def test_a_public_enum_stays_whole():
    frame = FRAME.select("illness")
    model = fitted(frame, schema={"columns": {"illness": {"public": True}}})
    assert model.sample(1).schema == frame.schema


def test_a_model_samples_where_polars_is_not_installed(model, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "polars", None)
    assert isinstance(model.sample(2), pd.DataFrame)
    assert "no Polars" in caplog.text


def test_imputing_changes_only_blanks(model):
    real = FRAME[:12]
    filled = model.impute(real.lazy()).collect()
    assert filled.schema == real.schema
    assert filled["small"].null_count() == 0 < real["small"].null_count()
    for name in real.drop("nan").columns:
        known = real[name].is_not_null()
        assert filled[name].filter(known).equals(real[name].filter(known))


def test_scores_come_in_the_type_of_their_table(model):
    rows = FRAME[:3]
    scores = model.score_table(rows)
    assert scores["log_likelihood"].to_list() == list(model.score_samples(rows.to_arrow()))
    assert model.exposure_bias(rows.to_arrow()).column_names == ["column", "entropy", "log_loss"]


def test_the_same_rows_give_the_same_model_in_any_library():
    views = pa.table(PLAIN.with_columns(pl.col("town").cast(pl.String)))
    whole = PLAIN.cast({"town": pl.String}).to_pandas().convert_dtypes()
    expected = pl.from_pandas(fitted(whole).sample(50))
    for table in pl.LazyFrame(views), views.to_batches()[0]:
        sample = fitted(table).sample(50)
        assert type(sample) is type(table)
        assert_frame_equal(pl.DataFrame(table_of(sample).source), expected, check_dtypes=False)


def test_given_rows_may_come_in_another_library(model):
    sample = model.sample(given=pa.table({"level": ["high", "low"]}))
    assert sample["level"].to_list() == ["high", "low"]
    assert sample.schema["level"] == FRAME.schema["level"]
    indexed = pd.DataFrame({"level": "low"}, pd.Index([4, 2], name="ticket"))
    assert model.sample(given=indexed)["ticket"].to_list() == [4, 2]


def test_a_type_gives_way_to_cells_that_it_cannot_hold(caplog):
    codes = pa.field("code", pa.dictionary(pa.int8(), pa.string()))
    dialect = table_of(pa.schema([codes, pa.field("n", pa.int8(), False)]).empty_table()).dialect
    made = like(pd.DataFrame({"code": PEOPLE, "n": [1, None] * 150}), dialect)
    assert made["code"].to_pylist() == PEOPLE
    assert made.schema.field("n") == pa.field("n", pa.int8())
    assert "cannot hold" in caplog.text


def test_each_table_of_a_database_keeps_its_type(tmp_path):
    keys = pl.Series("customer_id", [f"C{n:04}" for n in range(ROWS)])
    keys = keys.cast(pl.Enum(keys))
    orders = pl.DataFrame([keys.gather(RNG.integers(ROWS, size=200))]).with_row_index("order_id")
    real = {"customers": FRAME.select(keys, "level", "illness"), "orders": orders.to_arrow()}
    DatabaseSynthesizer(0, max_time=0).fit(real).save(tmp_path / "m")
    made = DatabaseSynthesizer.load(tmp_path / "m").sample()
    expected = {"customer_id": pl.String, "level": FRAME["level"].dtype, "illness": SAFE["illness"]}
    assert made["customers"].schema == pl.Schema(expected)
    assert made["orders"].schema == real["orders"].schema
    assert set(made["orders"]["customer_id"].to_pylist()) <= set(made["customers"]["customer_id"])
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert not any(word in archive.read("model.json") for word in (b"secret", b"C0007"))


def test_a_density_checks_the_names_and_types_of_columns():
    frame = pl.DataFrame({"x": RNG.normal(size=20), "y": [0, 1] * 10})
    model = DensityEstimator(seed=0, steps=1, mmd_weight=0).fit(frame.lazy())
    assert list(model.feature_names_in_) == ["x", "y"]
    assert model.score(frame.to_arrow()) == model.score(frame.to_numpy())
    for rows, cause in [
        (frame.select("y", "x"), "in that order"),
        (frame.cast({"y": pl.Date}), "array of numbers"),
        (frame.with_columns(y=pl.lit(None, pl.Int8)), "finite"),
    ]:
        with pytest.raises(SynthtabError, match=cause):
            model.score(rows)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pl.Series([1]), "Polars DataFrame .* its type is polars.Series"),
        (np.zeros((2, 2)), "its type is numpy.ndarray"),
        (pa.table([[1], [2]], ["a", "a"]), "several columns called 'a'"),
        (pl.DataFrame({"a": [[1]]}, {"a": pl.List(pl.Int128)}), "'a' of type List.Int128"),
        (pl.DataFrame({"a": [object()]}), "'a' of type Object"),
        (pa.table({"a": pa.RunEndEncodedArray.from_arrays([2], [1])}), "'a' of type run_end"),
        (pl.DataFrame(), "no columns"),
    ],
)
def test_anything_else_is_refused(table, cause):
    with pytest.raises(SynthtabError, match=cause):
        fitted(table)
