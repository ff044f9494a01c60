"""Levels in the schema file and in `inspect`."""

import re
from pathlib import Path

import pytest

from synthtab.core.errors import SynthtabError
from synthtab.relational import Level
from synthtab.schema import infer_schema, read_overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.relational.kinds import SALES, WEEKS, orders, panel, visits
from tests.schema.files import write_schema

ORDERS = orders(customers=40)
CUSTOMER = '[[levels]]\nkey = ["customer_id"]\n'
ORDER = CUSTOMER + '[[levels]]\nkey = ["order_id"]\n'
ROWS = "[[levels]]\n"


@pytest.fixture
def profile_of(tmp_path):
    def read(text, frame=ORDERS, **flags):
        (tmp_path / "edited.toml").write_text(text)
        return TableProfile(frame, SchemaOptions(read_overrides(tmp_path / "edited.toml"), **flags))

    return read


@pytest.fixture
def written(tmp_path):
    def write(frame=ORDERS):
        write_schema(infer_schema(frame), tmp_path / "found.toml")
        return (tmp_path / "found.toml").read_text()

    return write


@pytest.mark.parametrize("frame", [ORDERS, visits(), SALES, panel(store=range(25), date=WEEKS)])
def test_an_unedited_file_changes_nothing(frame, profile_of, written):
    assert profile_of(written(frame), frame).schema == infer_schema(frame)


@pytest.mark.parametrize("text", [CUSTOMER, ORDER, ORDER + ROWS])
def test_what_is_left_out_is_found_afresh(text, profile_of):
    assert profile_of(text).schema.hierarchy == infer_schema(ORDERS).hierarchy


def test_an_edited_file_corrects_what_was_found(profile_of):
    text = ORDER + 'constants = ["sent", "segment"]\norder = "sent"\n' + ROWS
    assert profile_of(text + 'order = ""\nunique = []').schema.hierarchy.levels == (
        Level(("customer_id",), rises=True),
        Level(("order_id",), ("segment", "sent"), "sent", rises=True),
        Level(),
    )


def test_levels_that_end_with_the_rows_have_no_other_groups(profile_of):
    assert len(profile_of(CUSTOMER + ROWS).schema.hierarchy.levels) == 2


@pytest.mark.parametrize("top", ["", 'subject = ""\n'])
def test_a_file_declares_series_that_are_too_few_to_be_found(top, profile_of):
    profile = profile_of(top + '[[levels]]\nkey = ["store", "department"]', SALES[:180])
    assert profile.schema.series_key == ("store", "department")
    assert profile.overrides.levels


def test_the_first_key_names_the_subject(profile_of):
    assert profile_of('[[levels]]\nkey = "order_id"').schema.subject == "order_id"


@pytest.mark.parametrize(("subject", "keys"), [("order_id", [("order_id",), ()]), ("", [])])
def test_another_subject_sets_stale_levels_aside(subject, keys, profile_of, written):
    edited = profile_of(written().replace('subject = "customer_id"', f'subject = "{subject}"'))
    assert any("levels were not used" in notice for notice in edited.schema.notices)
    for profile in (edited, profile_of(written(), subject=subject)):
        hierarchy = profile.schema.hierarchy
        assert [level.key for level in (hierarchy.levels if hierarchy else ())] == keys
        assert profile.overrides.levels == ()


def test_dropping_a_column_needs_no_edit_of_the_levels(profile_of, written):
    text = re.sub(r'(\[columns\."(placed|line)"\])', r"\1\ndrop = true", written())
    _, order, rows = profile_of(text).schema.hierarchy.levels
    assert (order.order, rows) == ("sent", Level())


def test_the_file_can_ask_for_independent_rows(profile_of, written):
    text = written().replace("independent_rows = false", "independent_rows = true")
    assert profile_of(text).schema == infer_schema(ORDERS, independent_rows=True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CUSTOMER + 'constants = ["segmnt"]', "The nearest is 'segment'"),
        (CUSTOMER + 'constant = ["segment"]', "The nearest is 'constants'"),
        (
            CUSTOMER + 'constants = ["channel"]',
            "'channel' is constant in the level of 'customer_id'",
        ),
        (CUSTOMER + 'order = "placed"', "has no order or unique"),
        (CUSTOMER + "constants = [1]", "a list of columns"),
        (CUSTOMER + "independent_rows = true", "belongs at the top"),
        (CUSTOMER + ROWS + 'unique = ["channel"]', "'channel' is unique in the level of the rows"),
        (CUSTOMER + ROWS + 'order = "product"', "not learned as a number or a time"),
        (CUSTOMER + ROWS + 'order = ["line"]', "one column's name"),
        (CUSTOMER + ROWS + 'key = ["placed", "channel"]', "A group's key is one column"),
        (CUSTOMER + ROWS + ROWS + 'key = ["order_id"]', "It comes last"),
        (ORDER + 'order = "quantity"', "not one of that level's constants"),
        (ORDER + 'constants = ["placed"]\n' + ROWS + 'order = "placed"', "named in two levels"),
        (ROWS + 'key = ["order_id"]\n' + CUSTOMER, "recur in different units"),
        ('subject = ""\n' + ROWS + 'key = ["order_id", "line"]', "invented or dropped"),
        (ROWS, "needs its key"),
        ('[levels]\nkey = ["customer_id"]', "headed [[levels]]"),
        ('independent_rows = "yes"', "true or false"),
    ],
)
def test_a_wrong_declaration_is_explained(text, said, profile_of):
    with pytest.raises(SynthtabError, match=re.escape(said)):
        profile_of(text)


def test_inspect_shows_the_levels_and_their_dirty_rows(synthtab):
    frame = ORDERS.copy()
    frame.loc[frame.line.idxmax(), "channel"] = "post"
    frame.to_csv("orders.csv", index=False)
    shown = " ".join(synthtab("inspect --table orders.csv").out.split())
    assert "Levels: the rows of each customer_id are together; a history runs forwards" in shown
    assert "customer_id count 40 subjects constant segment" in shown
    assert f"order_id count {frame.order_id.nunique()} groups, up to 6 for one customer_id" in shown
    assert "order placed dirty rows 1 with another channel" in shown
    assert "order line unique line" in shown


def test_inspect_writes_down_that_rows_are_independent(synthtab):
    ORDERS.to_csv("orders.csv", index=False)
    assert (
        "Levels" not in synthtab("inspect --table orders.csv --independent-rows --out s.toml").out
    )
    assert read_overrides(Path("s.toml")).independent_rows
