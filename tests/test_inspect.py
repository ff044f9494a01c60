"""`synthtab.inspect`: the schema file as a dict."""

import copy
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import synthtab as st

TEXT = some.text('a. "\\\n\x7f]=#é😀', min_size=1)
ODD = "<b>\x1b[2J$"


@pytest.fixture(scope="module")
def table():
    return pd.DataFrame({"zip": [10, 20, 30, 40] * 10, ODD: ["a", "b"] * 20, "links": range(40)})


@pytest.fixture(scope="module")
def schema(table):
    return st.inspect(table)


def test_it_is_the_file_that_the_command_writes(synthtab):
    Path("shop").mkdir()
    people = pd.DataFrame({"person_id": range(30), "plan": ["a", "b"] * 15})
    orders = pd.DataFrame({"person_id": [*range(30)] * 3, "paid": ["yes", "no", "no"] * 30})
    people.to_csv("shop/people.csv", index=False)
    orders.to_csv("shop/orders.csv", index=False)
    for flag, path in {"--database": "shop", "--table": "shop/orders.csv"}.items():
        assert synthtab(f"inspect {flag} {path} --out command.toml").status == 0
        (schema := st.inspect(path)).save("own.toml")
        assert schema == tomllib.loads(written := Path("command.toml").read_text("utf-8"))
        assert Path("own.toml").read_text("utf-8") == written


def test_an_edit_is_shown_saved_and_used(table, schema, tmp_path):
    schema = copy.deepcopy(schema)
    schema["columns"]["zip"]["kind"] = "category"
    assert [*map(str.split, repr(schema).splitlines())].count(["zip", "category", "edited"]) == 1
    schema.save(path := tmp_path / "schema.toml")
    assert path.read_text("utf-8").count("# Why") == 2
    assert st.inspect(table, schema=path) == st.inspect(table, schema=schema) == schema


@settings(max_examples=15)
@given(some.sampled_from(["levels", "links", "columns"]) | TEXT, TEXT)
def test_any_edit_survives_the_file(schema, tmp_path_factory, name, label):
    schema = copy.deepcopy(schema)
    schema["columns"] |= {name: {"categories": [label, 1.5]}, f"{name}.": {}}
    schema.save(path := tmp_path_factory.getbasetemp() / "edited.toml")
    assert tomllib.loads(path.read_text("utf-8")) == schema


def test_names_stay_text(schema):
    assert "<b>\\x1b[2J$" in repr(schema)
    assert "&lt;b&gt;\\x1b[2J$" in schema._repr_html_()


def test_a_spoiled_one_shows_as_a_dict_and_is_not_saved(schema, tmp_path):
    schema = copy.deepcopy(schema)
    schema["columns"]["zip"] = "category"
    assert repr(schema) == repr(dict(schema))
    with pytest.raises(st.SynthtabError, match="needs a section"):
        schema.save(tmp_path / "schema.toml")


def test_a_workbook_is_a_database_if_it_has_several_sheets(table, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        table[["zip"]].to_excel(book, sheet_name="first", index=False)
        table[["links"]].to_excel(book, sheet_name="second", index=False)
    assert list(st.inspect(path)["tables"]) == ["first", "second"]
    assert list(st.inspect(path, sheet="second")["columns"]) == ["links"]
