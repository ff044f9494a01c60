"""Finding subjects, groups, constants, orders and the arrangement."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.relational import Arrangement, Level
from synthtab.schema import Overrides, infer_schema
from tests.relational.kinds import accounts, dates, events, orders, shuffled, visits

EXAMPLES = Path(__file__).parents[2] / "examples"
ORDERS = orders()


def levels_of(frame, **options):
    return infer_schema(frame, **options).hierarchy.levels


def keys_of(frame):
    return [level.name for level in levels_of(frame)]


def spoiled(frame, column, value, rows):
    frame = frame.copy()
    frame.loc[np.random.default_rng(0).choice(len(frame), rows, replace=False), column] = value
    return frame


def test_customers_have_orders_and_orders_have_lines():
    hierarchy = infer_schema(ORDERS).hierarchy
    assert hierarchy.levels == (
        Level(("customer_id",), ("segment",), rises=True),
        Level(("order_id",), ("sent", "placed", "channel"), "placed", rises=True),
        Level((), (), "line", ("line",)),
    )
    assert hierarchy.arrangement == Arrangement(0, "forwards", None)


@pytest.mark.parametrize(
    ("frame", "arrangement"),
    [
        (shuffled(ORDERS), Arrangement(2, "mixed", None)),
        (ORDERS[::-1], Arrangement(0, "backwards", None)),
        (ORDERS.sort_values("placed", kind="stable"), Arrangement(1, "forwards", "placed")),
        (ORDERS.sort_values(["placed", "order_id"])[::-1], Arrangement(1, "backwards", "placed")),
    ],
)
def test_the_order_of_the_rows_changes_only_the_arrangement(frame, arrangement):
    hierarchy = infer_schema(frame).hierarchy
    assert [(level.name, level.order, level.rises) for level in hierarchy.levels] == [
        ("customer_id", None, False),
        ("order_id", "placed", False),
        ("rows", "line", False),
    ]
    assert hierarchy.arrangement == arrangement


@pytest.mark.parametrize("arranged", [lambda frame: frame, shuffled])
def test_a_visit_number_is_a_key_that_stays_modelled(arranged):
    schema = infer_schema(arranged(visits()))
    patient, visit, rows = schema.hierarchy.levels
    assert patient.constants == ("born",)
    assert visit == Level(("visit",), ("ward",), "visit", ("visit",))
    assert rows == Level(unique=("test",))
    assert "visit" in schema.measures


def test_a_date_is_the_key_of_orders_that_have_no_number():
    order = levels_of(ORDERS.drop(columns=["order_id", "sent"]))[1]
    assert order == Level(("placed",), ("channel",), "placed", ("placed",))


def test_of_two_equivalent_keys_one_is_a_constant():
    frame = ORDERS.assign(invoice_id=ORDERS.order_id.str.replace("SO-2", "INV-9"))
    assert keys_of(frame) == ["customer_id", "order_id", "rows"]
    assert "invoice_id" in levels_of(frame)[1].constants


def test_groups_nest():
    number = ORDERS.order_id.str[3:].astype(int)
    frame = ORDERS.assign(contract_id=[f"K{n}" for n in 10 * ORDERS.customer_id + number // 3 % 9])
    assert keys_of(frame) == ["customer_id", "contract_id", "order_id", "rows"]


@pytest.mark.parametrize("by", [["customer_id", "placed"], ["customer_id", "product"]])
def test_a_product_is_no_group_though_it_settles_the_price(by):
    frame = ORDERS[["customer_id", "product", "price", "quantity"]].loc[
        ORDERS.sort_values(by).index
    ]
    assert keys_of(frame) == ["customer_id", "rows"]


def test_a_key_that_crosses_subjects_is_no_group():
    agents = np.random.default_rng(0).integers(10000, 10025, len(ORDERS))
    schema = infer_schema(ORDERS[["customer_id", "segment", "quantity"]].assign(agent_id=agents))
    assert "agent_id" in schema.identifiers
    assert len(schema.hierarchy.levels) == 2


def test_repeated_rows_are_no_groups():
    assert keys_of(pd.concat([events(), events()[::9]]).sort_index()) == ["user_id", "rows"]


def test_accounts_may_overlap_in_time():
    hierarchy = infer_schema(accounts()).hierarchy
    _, account, rows = hierarchy.levels
    assert (account.key, account.constants, account.order) == (("account_id",), ("type",), None)
    assert rows.order == "date"
    assert hierarchy.arrangement == Arrangement(2, "forwards", "date")


@pytest.mark.parametrize("key", ["user_id", "session_id", "ticket_id"])
def test_a_log_is_sorted_by_time(key):
    schema = infer_schema(events(key))
    assert schema.subject == key
    assert [level.order for level in schema.hierarchy.levels] == [None, "at"]
    assert schema.hierarchy.arrangement == Arrangement(1, "forwards", "at")


@pytest.mark.parametrize("own", [["placed", "channel"], []])
def test_without_a_customer_the_order_is_the_subject(own):
    order, rows = levels_of(ORDERS[["order_id", *own, "line", "quantity"]])
    assert (order.key, order.constants, rows.order) == (("order_id",), tuple(own), "line")


def test_a_few_dirty_rows_change_nothing():
    frame = spoiled(spoiled(ORDERS, "segment", "school", 6), "channel", "post", 5)
    assert levels_of(spoiled(frame, "line", 1, 4)) == levels_of(ORDERS)


def test_a_column_that_often_changes_is_no_constant():
    assert levels_of(spoiled(ORDERS, "segment", "school", 80))[0].constants == ()


def test_a_change_that_few_subjects_make_is_no_dirt():
    user, month = np.divmod(np.arange(2000), 20)
    plan = np.where((user < 8) & (month > 15), "gold", np.array(["free", "plus"])[user % 2])
    frame = pd.DataFrame({"user_id": 100 + user, "month": month, "plan": plan})
    assert levels_of(frame)[0].constants == ()
    assert levels_of(spoiled(frame[160:].reset_index(), "plan", "gold", 32))[0].constants == (
        "plan",
    )


def test_a_rare_event_is_no_constant_but_a_single_value_is():
    frame = spoiled(ORDERS.assign(refund=0, country="NZ", note=None), "refund", 1, 6)
    assert infer_schema(frame).hierarchy.depth_of("refund") == 2
    assert levels_of(frame)[0].constants == ("segment", "country", "note")


def test_identifiers_and_dropped_columns_have_levels_too():
    frame = ORDERS.assign(email=[f"user{n}@example.com" for n in ORDERS.customer_id])
    customer, order, _ = levels_of(frame, overrides=Overrides({"channel": {"drop": True}}))
    assert "email" in customer.constants
    assert "channel" in order.constants


def test_rows_with_no_subject_go_by_their_order():
    frame = ORDERS.astype({"customer_id": "Int64"})
    frame.loc[frame.customer_id < 1008, "customer_id"] = None
    assert keys_of(frame) == ["customer_id", "order_id", "rows"]


def test_a_birth_date_orders_nothing():
    frame = events().drop(columns="at")
    born = dates(np.random.default_rng(0).integers(-9000, 0, len(frame)))
    assert levels_of(frame.assign(child_birth_date=born))[1].order is None


def test_a_year_orders_a_shuffled_table_but_a_count_does_not():
    frame = shuffled(ORDERS[["customer_id", "quantity"]].assign(year=ORDERS.placed.str[:4]))
    assert levels_of(frame)[1].order == "year"
    assert levels_of(frame.drop(columns="year"))[1].order is None


def test_too_few_histories_leave_the_rows_independent():
    schema = infer_schema(orders(customers=8), subject="customer_id")
    assert schema.hierarchy is None
    assert "Too few subjects have several rows" in schema.notices[-1]


def test_rows_are_said_to_be_independent_only_when_they_are():
    assert not any("independent" in notice for notice in infer_schema(ORDERS).notices)
    schema = infer_schema(ORDERS, independent_rows=True)
    assert (schema.subject, schema.hierarchy) == ("customer_id", None)
    assert "generated independently" in schema.notices[-1]
    assert infer_schema(ORDERS, subject="").hierarchy is None


def test_a_table_of_one_row_each_has_no_levels_despite_a_few_copies():
    frame = pd.read_csv(EXAMPLES / "customers.csv", nrows=1500)
    assert infer_schema(pd.concat([frame, frame[:12]]), subject="customer_id").hierarchy is None


@settings(max_examples=25)
@given(
    st.integers(0, 2**32), st.integers(12, 40), st.integers(1, 9), st.sampled_from([0, 0.1, 0.9])
)
def test_whatever_a_unit_holds_constant_is_in_its_level_or_above(seed, subjects, values, blanks):
    rng = np.random.default_rng(seed)
    user = rng.permutation(np.append(np.repeat(range(subjects), 2), rng.integers(0, subjects, 40)))
    order = 3 * user + rng.integers(0, 3, len(user))
    columns = {"user_id": 100 + user, "order_id": 50000 + order}
    for name, units in (("a", user), ("b", order), ("c", np.arange(len(user)))):
        cells = pd.Series(rng.integers(0, values, units.max() + 1))
        cells = cells.mask(rng.random(len(cells)) < blanks).to_numpy()[units]
        columns |= {name: cells, f"{name}_date": dates(cells)}
    frame = pd.DataFrame(columns)
    hierarchy = infer_schema(frame, subject="user_id").hierarchy
    for depth, level in enumerate(hierarchy.levels):
        key = [name for higher in hierarchy.levels[: depth + 1] for name in higher.key]
        most = frame.groupby(key).nunique(dropna=False).max()
        assert not level.key or all(
            hierarchy.depth_of(name) <= depth for name in most[most == 1].index
        )
        assert all(
            hierarchy.depth_of(name) == depth for name in {*level.unique, level.order} - {None}
        )


def test_a_few_evenly_spaced_amounts_are_no_counter_of_groups():
    real = orders()
    fee = real.channel.map({"web": 0.0, "shop": 2.5, "phone": 5.0})
    real = real.assign(fee=fee, total=fee + (real.segment == "home") * 7).drop(columns="channel")
    levels = infer_schema(real).hierarchy.levels
    assert [level.key for level in levels] == [("customer_id",), ("order_id",), ()]
