"""A dict says what a schema file does, and is checked in the same way."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from synthtab import SynthtabError
from synthtab.database.file import read_database_options
from synthtab.schema import read_overrides


def test_a_dict_equals_its_file(tmp_path):
    (path := tmp_path / "schema.toml").write_text(
        'subject = "id"\n[columns.0]\nmin = 1\ncategories = ["a", "b"]\n[rules]\nkeep = ["a < b"]'
    )
    column = {"min": np.int64(1), "categories": pd.Series(["a", "b"]).unique(), "kind": None}
    schema = {"subject": np.str_("id"), "columns": {0: column}, "rules": {"keep": ("a < b",)}}
    assert repr(read_overrides(schema)) == repr(read_overrides(path))


def test_later_edits_do_not_reach_what_was_read():
    column = {"max": pd.Timestamp("2020-01-02")}
    options = read_database_options({"tables": {"a": {"copy": True, "columns": {"b": column}}}})
    column["drop"] = True
    assert options.copy == ("a",)
    assert options.tables["a"].columns == {"b": {"max": datetime(2020, 1, 2)}}


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        (["zip"], "a file, or a dict, but its type is list"),
        ({"zip": "category"}, r"unknown key 'zip'.*\{\"columns\": "),
        ({"columns": {"zip": "category"}}, r"'zip' needs a section.*\{\"columns\": "),
        ({"columns": {"zip": {"kind": "categry"}}}, "The nearest is 'category'"),
        ({"columns": {"zip": {"kind": str}}}, r"\['zip'\]\['kind'\] has a value of the type type"),
        ({"columns": {"zip": {"categories": ["a", np.nan]}}}, "has a blank"),
        ({"tables": {}}, "describes a database"),
    ],
)
def test_mistakes(schema, said):
    with pytest.raises(SynthtabError, match=said):
        read_overrides(schema)
