"""Finding the key by which a large table is sampled."""

import os
from itertools import product
from string import ascii_lowercase
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from synthtab.api.reading import SubjectReader
from synthtab.io import read_table
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions


def purchases(customers, each=3):
    """In order of date, so that a customer's rows lie far apart."""
    rng, rows = np.random.default_rng(0), customers * each
    return pd.DataFrame(
        {
            "customer_id": rng.permutation(np.arange(rows) // each) + 100_000,
            "date": np.datetime64("2020-01-01") + np.sort(rng.integers(1500, size=rows)),
            "amount": rng.gamma(2, 20, rows).round(2),
        }
    )


def sales(weeks):
    shops, ranges = (f"Shop {s}" for s in "ABCDEFGHIJKL"), (f"{r}-wear" for r in ascii_lowercase)
    frame = pd.DataFrame(product(weeks, shops, ranges), columns=["week", "shop", "range"])
    return frame.assign(sold=np.random.default_rng(0).poisson(30, len(frame)))


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="table.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def read(path, most_rows, **options):
    return SubjectReader(SchemaOptions(**options), most_rows=most_rows).read(path)


def is_uniform(table, path):
    plain = read_table(path, most_rows=len(table.frame))
    return table.frame.equals(plain.frame) and table.notices == plain.notices


@pytest.mark.parametrize(("customers", "most_rows"), [(500, 600), (150_000, 3000)])
def test_customers_are_kept_whole_however_thin_the_sample(customers, most_rows, saved):
    table = read(saved(purchases(customers)), most_rows)
    assert table.frame["customer_id"].value_counts().tolist() == [3] * (most_rows // 3)
    assert [f"of {most_rows // 3:,} subjects by 'customer_id'" in n for n in table.notices] == [1]


def test_series_are_kept_whole_though_a_sample_hides_their_steps(saved):
    table = read(saved(sales(pd.date_range("2024-01-07", periods=50, freq="W"))), 2000)
    assert table.frame.value_counts(["shop", "range"]).tolist() == [50] * 40


def test_a_guess_of_series_that_the_histories_do_not_bear_out_is_dropped(saved):
    frame = sales(pd.date_range("2024-01-01", periods=300)).sample(frac=0.1, random_state=0)
    path = saved(frame)
    assert is_uniform(read(path, 3000), path)


def test_a_table_of_one_row_each_is_sampled_by_rows(saved):
    path = saved(purchases(3000, each=1))
    assert is_uniform(read(path, 600), path)


@pytest.mark.parametrize(
    "options",
    [{"independent_rows": True}, {"subject": ""}, {"overrides": Overrides(independent_rows=True)}],
)
def test_rows_that_are_said_to_be_independent_are_sampled_so(options, saved):
    path = saved(purchases(500))
    assert is_uniform(read(path, 600, **options), path)


@pytest.mark.parametrize("customers", [100, 500])
def test_other_files_are_sampled_by_the_key_of_the_real_one(customers, saved):
    reader = SubjectReader(SchemaOptions(), most_rows=600)
    reader.read(saved(purchases(customers)))
    copy = reader.read_beside(saved(purchases(600, each=2), "copy.csv"))
    assert copy["customer_id"].value_counts().tolist() == [2] * 300


def test_rows_that_name_nobody_are_no_subject(saved):
    frame = purchases(1000).astype({"customer_id": str})
    frame.loc[::3, "customer_id"], frame.loc[1::3, "customer_id"] = "NULL", "Guest"
    kept = read(saved(frame), 600, subject="customer_id").frame["customer_id"].value_counts()
    assert kept[["NULL", "Guest"]].between(160, 240).all()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "pass --subject 'customer_id'"),
        ({"subject": "customer_id"}, "whole histories of 200 subjects"),
        ({"overrides": Overrides(levels=(DeclaredLevel(("customer_id",)),))}, "of 200 subjects"),
    ],
)
def test_a_pipe_is_read_once(options, words, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    Thread(target=pipe.write_text, args=[purchases(500).to_csv(index=False)], daemon=True).start()
    assert words in read(pipe, 600, **options).notices[-1]
