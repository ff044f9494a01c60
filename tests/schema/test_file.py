"""The schema file, and the notices that point to it."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.errors import SynthtabError
from synthtab.io import read_table
from synthtab.schema import Overrides, infer_schema, read_overrides
from tests.schema.files import write_schema
from tests.schema.trips import come_back, infer, stored, table

EXAMPLE = Path(__file__).parents[2] / "examples" / "customers.csv"
ORDERS = table(
    placed="03/04/2020|05/06/2020", due="1/31/2020|2/1/2020", size="1|2", city="Rome|Oslo"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "schema.toml"


def first_number(frame, **settings):
    return infer(frame, **settings).parse(frame)["x"].numbers[0]


@pytest.mark.parametrize(
    ("cells", "said", "advice", "setting", "before", "after"),
    [
        ("03/04/1970|05/06/1970", "March 4", "day_first = true", {"day_first": True}, 62, 92),
        ("03.04.1970|05.06.1970", "3 April", "day_first = false", {"day_first": False}, 92, 62),
        ("1,234|5,678", "as a thousands", 'decimal = ","', {"decimal": ","}, 1234, 1.234),
        ("1.234|5.678", "as a decimal", 'decimal = ","', {"decimal": ","}, 1.234, 1234),
    ],
)
def test_a_doubt_names_the_setting_that_settles_it(cells, said, advice, setting, before, after):
    frame, unit = table(x=cells), 86_400 if "day_first" in setting else 1
    (notice,) = infer(frame).notices
    assert said in notice
    assert advice in notice
    assert first_number(frame) == before * unit
    assert first_number(frame, x=setting) == after * unit
    assert infer(frame, x=setting).notices == ()
    pd.testing.assert_frame_equal(come_back(frame, x=setting), frame)


@pytest.mark.parametrize(
    ("cells", "clear", "meant"),
    [
        ("03/04/1970|05/06/1970", "31/01/2020|01/02/2020", 92 * 86_400),
        ("1,234|5,678", "1,5|2", 1.234),
    ],
)
def test_a_clear_column_settles_a_doubtful_one(cells, clear, meant):
    frame = table(x=cells, y=clear)
    assert first_number(frame) == meant
    assert infer(frame).notices == ()


def test_an_unedited_file_changes_nothing(path):
    frame = read_table(EXAMPLE).frame[:400]
    schema = infer_schema(frame)
    write_schema(schema, path, [("signup <= last_seen", "holds in every row")])
    assert infer_schema(frame, read_overrides(path)) == schema


def test_a_column_is_written_with_its_reason_and_settings(path):
    write_schema(infer(ORDERS), path)
    assert (
        '[columns."due"]\n'
        "# Why: all its values are dates.\n"
        'kind = "date"  # M/D/YYYY\n'
        "day_first = false  # true reads 03/04 as 3 April, false as March 4\n"
    ) in path.read_text()


def test_edits_take_effect_and_survive_another_writing(path):
    path.write_text(
        '\ufeffsubject = ""\r\n[columns.size]\r\nkind = "category"\r\n[columns.city]\r\n'
        'drop = true\r\n[rules]\r\nkeep = ["due <= placed"]\r\noff = ["a = b"]\r\n',
        encoding="utf-8",
        newline="",
    )
    schema = infer_schema(ORDERS, read_overrides(path))
    assert [column.kind for column in schema.columns] == ["date", "date", "category", "dropped"]
    assert (schema.rules, schema.rules_off) == (("due <= placed",), ("a = b",))
    write_schema(schema, path)
    assert infer_schema(ORDERS, read_overrides(path)) == schema


DECLARED = """
[columns.placed]
min = 2019-01-01
max = 2021-01-01T10:30:00.5+02:00
examples = ["31/12/2020"]

[columns.due]
drop = true
kind = "date"
min = 00:30:00

[columns.size]
examples = [1.5, 2]
min = -inf
max = 1e20
decimal = "."

[columns.city]
identifier = false
drop = false
categories = ["Rome", "O\\"slo\\n", "", true]
"""


def test_inspect_can_write_over_its_schema_file_and_adds_no_spelling_to_examples(synthtab):
    ORDERS.to_csv("t.csv", index=False)
    Path("s.toml").write_text(DECLARED)
    for _ in range(2):
        assert synthtab("inspect --table t.csv --schema s.toml --out s.toml").status == 0
        assert read_overrides("s.toml").columns == tomllib.loads(DECLARED)["columns"]


@settings(max_examples=30)
@given(
    st.lists(
        st.text() | st.integers() | st.floats(allow_nan=False) | st.datetimes() | st.times(),
        min_size=1,
    )
)
def test_any_declared_cell_survives_the_file(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "cells.toml"
    declared = Overrides({"x": {"categories": cells, "min": cells[0]}})
    write_schema(infer(table(x="a|b")), path, declared=declared)
    assert read_overrides(path).columns == declared.columns


@pytest.mark.parametrize("subject", [None, ""])
def test_only_the_user_says_that_people_do_not_recur(path, subject):
    schema = infer(ORDERS.assign(patient_id=range(len(ORDERS))))
    write_schema(replace(schema, subject=None), path, declared=Overrides(subject=subject))
    assert read_overrides(path).subject == subject


def test_a_dropped_column_is_neither_written_nor_stored():
    frame = ORDERS.astype({"city": "category"})
    assert list(come_back(frame, city={"drop": True})) == ["placed", "due", "size"]
    assert "Oslo" not in stored(infer(frame, city={"drop": True}))


@pytest.mark.parametrize(
    ("cells", "kind", "written"),
    [
        ("007|012", "integer", "007"),
        ("1.75|2.25", "integer", "2"),
        ("1|0", "boolean", "1"),
        ("12|345", "code", "12"),
        ("1.5|few|many", "number", "1.5"),
        ("2020-01-31 18:00|2020-02-01 09:00", "date", "2020-01-31"),
        ("2020-01-31|2020-02-01", "timestamp", "2020-01-31 00:00:00"),
        ("03:45|12:10", "duration", "03:45"),
    ],
)
def test_a_kind_can_be_changed(cells, kind, written):
    frame = table(x=cells)
    assert infer(frame).columns[0].kind != kind
    assert infer(frame, x={"kind": kind}).columns[0].kind == kind
    assert come_back(frame, x={"kind": kind})["x"][0] == written


def test_identifiers_can_be_overridden_either_way():
    frame = table(email="a@b.org|c@d.org", team="red|blue")
    assert list(infer(frame).identifiers) == ["email"]
    schema = infer(frame, email={"identifier": False}, team={"kind": "last_name"})
    assert [column.kind for column in schema.columns] == ["category", "last_name"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[columns.citty]\nkind = "code"', "nearest is 'city'"),
        ('[columns.city]\nknd = "code"', "nearest is 'kind'"),
        ('[columns.city]\nkind = "categorical"', "nearest is 'category'"),
        ('[columns.size]\nkind = "float"', "nearest is 'number'"),
        ('[columns.due]\nkind = "datetime"', "nearest is 'timestamp'"),
        ('[column.city]\nkind = "code"', "nearest is 'columns'"),
        ('subject = "City"', "nearest is 'city'"),
        ("[rules]\nkep = []", "nearest is 'keep'"),
        ('[city]\nkind = "code"', r'write \[columns."city"\]'),
        ('[columns.a.b]\nkind = "code"', r'needs quotes: \[columns."a.b"\]'),
        ('[columns]\ncity = "code"', "needs a section"),
        ('[columns.city]\nsubject = "city"', "belongs at the top"),
        ('[columns.city]\nkind = "drop"', "set drop = true"),
        ('[columns.city]\ndrop = "true"', "without quotes"),
        ('[rules]\nkeep = "a <= b"', "must be a list"),
        ("[columns.city]\nkind = “code”", "line 2.*straight double quotes"),
        ('[columns.city]\nkind = "code"\nidentifier = true', "contradicts"),
        ('[columns.city]\nkind = "date"', "'city' is of kind 'date', but"),
        ("[columns.due]\nday_first = true", "day_first for column 'due', but"),
        ('[columns.due]\nkind = "date"\nday_first = true', "but 20 of its values"),
        ("".join(f"[columns.{name}]\ndrop = true\n" for name in ORDERS), "drops every column"),
    ],
)
def test_a_mistake_is_named_with_its_way_out(path, text, message):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(SynthtabError, match=message):
        infer_schema(ORDERS, read_overrides(path))


def test_a_file_that_cannot_be_read_is_named(path):
    with pytest.raises(SynthtabError, match=r"schema\.toml: No such file"):
        read_overrides(path)
    path.write_text('subject = ""', encoding="utf-16")
    with pytest.raises(SynthtabError, match="Save it as UTF-8"):
        read_overrides(path)


@settings(max_examples=30)
@given(name=st.text(min_size=1))
def test_any_column_name_survives_the_file(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "names.toml"
    write_schema(infer(table(**{name: "a|b"})), path, [(name, name)])
    assert list(read_overrides(path).columns) == [name]
