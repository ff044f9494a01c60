"""A whole table: its limits, and what its schema may hold."""

import re

import numpy as np
import pandas as pd
import pytest

from synthtab.core.errors import SynthtabError
from synthtab.schema import FEWEST_ROWS, infer_schema
from tests.schema.files import write_schema
from tests.schema.trips import come_back, infer, render, stored, table


def test_too_small_a_table_is_refused():
    with pytest.raises(SynthtabError, match=f"19. Give one with at least {FEWEST_ROWS}"):
        infer_schema(table(x="a")[:19])
    with pytest.raises(SynthtabError, match="no columns"):
        infer_schema(pd.DataFrame(index=range(30)))


@pytest.mark.parametrize("dtype", [str, "category"])
def test_no_rare_value_extreme_or_identifier_is_stored(dtype, tmp_path):
    planted = {
        "name": ("Mary Smith|John Brown|Ann Jones", "Zebulon Quartermaine"),
        "email": ("mary@post.org|john@post.org|ann@post.org", "zq@hideout.org"),
        "job": ("clerk|nurse|cook", "astronaut"),
        "salary": ("$31,000|$45,500|$52,250", "$98,765,432"),
        "serial": ("9007199254740993|5|6", "9007199254741777"),
        "dose": ("5|6|7", "overdosed"),
        "born": ("1980-01-31|1990-05-06|1975-12-24", "1907-03-09"),
        "seen": (
            "2020-01-01 10:00Z|2020-01-01 11:00+01:00|2020-01-02 10:00Z",
            "2020-01-01 09:00+05:45",
        ),
    }
    frame = table(**{name: usual for name, (usual, _) in planted.items()})
    frame.loc[0] = [rare for _, rare in planted.values()]
    schema = infer(frame.astype(dtype))
    write_schema(schema, tmp_path / "schema.toml")
    text = stored(schema) + (tmp_path / "schema.toml").read_text()
    for secret in (*frame.loc[0], "98765432", "1907", "05:45", "hideout", "Smith", "mary@"):
        assert secret not in text


def test_rare_is_counted_in_subjects_not_rows():
    frame = pd.DataFrame(
        {
            "who": np.repeat([f"C-{number}" for number in range(100, 130)], 10),
            "job": pd.Categorical(["astronaut"] * 10 + ["clerk"] * 290),
        }
    )
    schema = infer_schema(frame, subject="who")
    assert schema.subjects(frame).tolist() == np.repeat(range(30), 10).tolist()
    assert "clerk" in stored(schema)
    assert "astronaut" not in stored(schema)


def test_a_row_with_no_subject_is_its_own():
    frame = table(who="a|a|NA|", size="1|2|3|4")
    assert infer_schema(frame, subject="who").subjects(frame)[:6].tolist() == [0, 0, 1, 2, 0, 0]


def test_a_birth_date_is_modelled_and_flagged():
    (column,) = infer(table(birth_date="1980-01-31|1990-05-06")).columns
    assert (column.measure, column.quasi) == ("time", True)
    assert column.reason == "all its values are dates; a birth date is a quasi-identifier"


def test_invented_keys_have_the_blank_of_their_column_and_stay_unique_across_chunks():
    keys = [f"AB-{number}" for number in range(10_000, 90_000, 400)]
    schema = infer(pd.DataFrame({"order_id": keys + ["NULL"] * 50}))
    writer = schema.writer(400, np.random.default_rng(0))
    written = pd.concat([writer.render({}, 200), writer.render({}, 200)])["order_id"]
    assert (written == "NULL").mean() == pytest.approx(0.2, abs=0.07)
    assert written[written != "NULL"].is_unique


def test_parse_takes_the_columns_that_a_frame_has_in_any_order():
    schema = infer(table(a="1|2", b="x|y", c="3|4"))
    rows = schema.parse(pd.DataFrame({"other": [0, 0], "b": ["z", ""], "a": ["7", "many"]}))
    assert list(rows) == ["a", "b"]
    assert rows["a"].factorise()[1] == [7.0, "many"]
    assert rows["b"].factorise()[1] == [None, "z"]


def test_300_000_distinct_strings_are_replaced_and_none_is_stored():
    numbers = np.random.default_rng(0).permutation(300_000)
    frame = pd.DataFrame({"x": [f"q{number * 7919:x}z" for number in numbers.tolist()]})
    schema = infer(frame)
    assert list(schema.identifiers) == ["x"]
    assert set(re.findall(r"\w+", stored(schema))).isdisjoint(frame["x"])
    assert render(schema, {}, 1000)["x"].is_unique


def test_one_late_cell_is_enough_to_settle_day_first():
    days = pd.date_range("1900-01-01", "2020-12-31")
    cells = [*days[days.day <= 12].strftime("%d/%m/%Y"), "13/01/2020"]
    frame = pd.DataFrame({"x": cells})
    assert infer(frame).columns[0].describe() == "DD/MM/YYYY"
    pd.testing.assert_frame_equal(come_back(frame), frame)


def test_a_long_column_is_decided_as_a_short_one_is():
    amounts = np.random.default_rng(0).uniform(0, 1e5, 120_000)
    frame = pd.DataFrame({"x": [f"{one:.2f} €".replace(".", ",") for one in amounts] + ["free"]})
    schema = infer(frame)
    assert schema.columns[0].format == infer(frame[:500]).columns[0].format
    assert schema.columns[0].reason == "all but 1 of its 120,001 values are numbers"
    pd.testing.assert_frame_equal(render(schema, schema.parse(frame), len(frame)), frame)
