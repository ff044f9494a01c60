"""A table held against its schema file, and `--column`."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthtab
from synthtab import SynthtabError
from synthtab.schema.corrections import read_corrections
from synthtab.schema.inference.changes import change_in
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.schema.files import write_schema

ROWS = 60
EMAILS = [f"person{row}@corp.com" for row in range(ROWS)]
AMOUNTS = [f"{row * 7.13:.2f}" for row in range(ROWS)]


def month(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "email": EMAILS,
            "amount": rng.gamma(2, 30, ROWS).round(2).astype(str),
            "plan": rng.choice(["basic", "plus", "max"], ROWS),
            "left_on": [f"2024-03-{day:02}" for day in rng.integers(1, 29, ROWS)],
            "meta": [json.dumps({"size": size}) for size in rng.integers(0, 99, ROWS).tolist()],
        }
    )


def profile(frame, schema, strict=True, column=()):
    return TableProfile(frame, SchemaOptions.read(schema, None, 5, "en_US", False, strict, column))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("drift") / "schema.toml"
    write_schema(TableProfile(month(0), SchemaOptions()).schema, path)
    return path


def test_next_months_rows_pass_though_a_column_is_blank_or_whole(file):
    later = month(1).assign(left_on="", email="", amount=np.arange(ROWS).astype(str))
    assert profile(later, file).drift == ()


def test_every_difference_is_listed_at_once_and_no_cell(file):
    later = month(1).assign(salary=1, bonus=2, plan=EMAILS, amount="high").drop(columns="left_on")
    with pytest.raises(SynthtabError) as refusal:
        profile(later, file)
    said = refusal.value.cell_free
    assert "not name the 2 columns 'salary', 'bonus'" in said
    assert "'left_on', which the data no longer has" in said
    assert "'plan' is declared as 'category', but its cells are now of kind 'email'" in said
    assert "'amount' is declared as 'number', but its cells are now of kind 'category'" in said
    assert "corp.com" not in said


def test_a_row_that_was_taken_for_the_header_is_not_shown(file):
    with pytest.raises(SynthtabError, match="header missing") as refusal:
        profile(month(1).set_axis(month(1).iloc[0], axis=1), file)
    assert "corp.com" not in str(refusal.value)


def test_a_new_field_of_json_is_a_new_column(file):
    later = month(1).assign(meta=[json.dumps({"size": n, "pay": n * n}) for n in range(ROWS)])
    with pytest.raises(SynthtabError, match=r"not name the column 'meta\.pay'"):
        profile(later, file)


def test_without_strictness_it_is_a_notice_and_a_short_file_gets_a_short_one(file):
    later = month(1).drop(columns="meta").assign(meta=month(1).meta, salary=AMOUNTS)
    (notice,) = (found := profile(later, file, strict=False)).drift
    assert "not name the column 'salary'" in notice
    assert notice in found.schema.notices
    (notice,) = profile(later, {"columns": {"plan": {"kind": "category"}}}, strict=False).drift
    assert notice.startswith("The schema file names 1 of 6 columns")
    assert profile(later[["plan", "amount"]], None, False, ["plan=category"]).drift == ()


@pytest.mark.parametrize(
    ("name", "cells", "said", "has_changed"),
    [
        ("age", [*AMOUNTS[:35], *["<5"] * 25], {"kind": "number"}, False),
        ("age", [*AMOUNTS[:4], *["old", "young"] * 28], {"kind": "number"}, True),
        ("age", AMOUNTS, {"kind": "integer"}, False),
        ("floor", ["1", "2", "3"] * 20, {"kind": "category"}, False),
        ("band", AMOUNTS, {"kind": "category"}, True),
        ("diagnosis", AMOUNTS, {"kind": "code"}, False),
        ("left", ["No"] * ROWS, {"kind": "boolean"}, False),
        ("left", ["No", "Yes", "Soon"] * 20, {"kind": "boolean"}, True),
        ("day", ["12/31/2024", "01/02/2024"] * 30, {"kind": "date", "day_first": True}, True),
        ("first_name", ["Bolt", "Nut"] * 30, {"kind": "category"}, False),
        ("desk", EMAILS, {"kind": "category", "identifier": False}, False),
        ("desk", EMAILS, {"kind": "text"}, False),
        ("email", AMOUNTS, {"kind": "email"}, True),
        ("meta", AMOUNTS[:5] + EMAILS, {"kind": "json"}, True),
    ],
)
def test_only_cells_that_plainly_contradict_a_kind_change_it(name, cells, said, has_changed):
    assert bool(change_in(name, pd.Series(cells), said)) == has_changed


def test_a_flag_overrules_the_file_and_names_its_column(file):
    later = month(1).assign(salary=1, plan=EMAILS)
    flags = ["salary=drop", "plan = Email", "left_on=category", "meta.size=drop"]
    kinds = {c.name: c.kind for c in profile(later, file, column=flags).schema.columns}
    assert kinds == {
        **{"email": "email", "amount": "number", "plan": "email", "left_on": "category"},
        **{"meta.size": "dropped", "salary": "dropped"},
    }


@settings(max_examples=30)
@given(st.text("a =.'", min_size=1).filter(str.strip))
def test_any_name_can_be_corrected(name):
    assert read_corrections([f"{name}=drop"]) == {name: "drop"}


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("plan", "takes NAME=KIND"),
        ("plan=float", "nearest is 'number'"),
        ("plan=ignore", "nearest is 'drop'"),
        ("plna=code", "--column names a column 'plna'.* nearest is 'plan'"),
        ("plan=date", "cannot be read that way"),
    ],
)
def test_a_mistaken_flag_is_explained(flag, message):
    with pytest.raises(SynthtabError, match=message):
        profile(month(0)[["plan", "amount"]], None, False, [flag])


def test_strictness_needs_a_file():
    with pytest.raises(SynthtabError, match="needs a schema file"):
        profile(month(0), None)


@pytest.mark.parametrize("is_database", [False, True])
def test_python_is_strict_too(is_database):
    table, schema = month(0)[["plan", "amount"]], {"columns": {"plan": {}}}
    kind = synthtab.DatabaseSynthesizer if is_database else synthtab.Synthesizer
    table, schema = ({"t": table}, {"tables": {"t": schema}}) if is_database else (table, schema)
    strict = {"schema": schema, "strict_schema": True}
    calls = synthtab.generate, synthtab.inspect, partial(synthtab.evaluate, table)
    for call in (kind(**strict).fit, *(partial(each, **strict) for each in calls)):
        with pytest.raises(SynthtabError, match=r"not name the column '(t\.)?amount'"):
            call(table)
