import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.errors import SynthtabError
from synthtab.core.records import to_json
from synthtab.database.holdout import split
from synthtab.database.layout import Layout
from synthtab.database.linked import LinkedTable, nesting_of
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.database.writing import DatabaseWriter
from synthtab.schema import Overrides
from tests.database.databases import DAY, assert_sound, keyed, link, rewritten, shop

OPTIONS = DatabaseOptions()
FRAMES, LAYOUT = shop()


@pytest.fixture(scope="module")
def profile():
    return DatabaseProfile(FRAMES, OPTIONS, LAYOUT)


@pytest.fixture(scope="module")
def copy(profile):
    return rewritten(profile)


def test_keys_are_invented_borrowed_or_modelled(profile):
    schemas = profile.schema.schemas
    assert list(schemas["lines"].measures) == ["line_id", "quantity"]
    assert not schemas["lines"].identifiers
    assert not schemas["returns"].columns
    assert list(schemas["customers"].identifiers) == ["customer_id", "email"]
    last = schemas["lines"].hierarchy.levels[-1]
    assert (last.order, last.unique) == ("line_id", ("line_id",))
    depths = [len(schemas[name].hierarchy.levels) for name in ("customers", "orders", "lines")]
    assert depths == [1, 2, 3]


def test_rows_are_in_history_order_with_guests_last(profile):
    orders = profile.linked["orders"]
    customers = orders.pointers["orders.customer_id"]
    known = customers >= 0
    assert (np.diff(known.astype(int)) <= 0).all()
    keys = list(zip(customers[known], orders.rows["date"].numbers[known], strict=True))
    assert keys == sorted(keys)
    real = FRAMES["orders"].customer_id.to_numpy()[orders.source][known]
    assert (FRAMES["customers"].customer_id.to_numpy()[customers[known]] == real).all()
    nesting = nesting_of(profile.linked, profile.schema.layout, "lines")
    assert len(nesting.firsts(1)) == orders.size
    assert len(nesting.firsts(0)) == len(set(profile.people["orders"][:, 0]))


def test_the_copy_has_the_users_columns_dtypes_and_order(copy):
    assert_sound(copy, LAYOUT)
    for name, real in FRAMES.items():
        pd.testing.assert_series_equal(copy[name].dtypes, real.dtypes)
        assert len(copy[name]) == len(real)
    pd.testing.assert_frame_equal(copy["products"], FRAMES["products"])
    assert copy["orders"].date.is_monotonic_increasing
    assert copy["orders"].order_id.is_monotonic_increasing
    assert copy["lines"].order_id.is_monotonic_increasing


def test_a_copy_of_an_identifier_follows_its_parent(copy):
    orders = copy["orders"].merge(copy["customers"], "left", "customer_id")
    is_guest = orders.customer_id.isna()
    assert (orders.email_x == orders.email_y)[~is_guest].all()
    assert orders.email_x[is_guest].str.contains("@example").all()
    lines = copy["lines"].merge(copy["products"], on="product_id")
    assert (lines.product_x == lines.product_y.astype(str)).all()


def test_three_staff_get_stand_ins_that_reveal_no_cell(profile, copy):
    own = ["name", "title", "salary", "hired"]
    assert copy["staff"][own].notna().all(axis=None)
    told = json.dumps(to_json(profile.schema)) + copy["staff"].to_csv()
    assert not any(str(cell) in told for cell in FRAMES["staff"][own].to_numpy().ravel())
    assert pd.to_datetime(copy["staff"].hired).dt.year.between(2005, 2020).all()
    assert any("too few subjects" in notice for notice in profile.schema.notices)


def test_a_copy_is_parsed_as_it_was_drawn(profile, copy):
    parsed = profile.schema.parse({n: frame for n, frame in copy.items() if n != "products"})
    for name, table in profile.linked.items():
        assert parsed[name].rows.keys() == profile.schema.measures(name).keys()
        for column, cells in table.rows.items():
            assert sorted(map(str, parsed[name].rows[column].values())) == sorted(
                map(str, cells.values())
            )
    with pytest.raises(SynthtabError, match="lacks the table 'orders'"):
        profile.schema.parse({n: frame for n, frame in copy.items() if n != "orders"})


def test_text_is_typed_alike_at_both_ends_of_a_link():
    texts = {n: frame.convert_dtypes().astype("string").fillna("") for n, frame in FRAMES.items()}
    profile = DatabaseProfile(texts, OPTIONS, LAYOUT)
    assert (rewritten(profile)["orders"].customer_id == "").any()
    typed = rewritten(profile, typed=True)
    assert typed["orders"].customer_id.dtype == typed["customers"].customer_id.dtype == "Int64"
    assert typed["products"].price.dtype == float
    assert_sound(typed, LAYOUT)


@pytest.mark.parametrize("total", [0, 100])
def test_keys_do_not_repeat_across_blocks(profile, total):
    writer = DatabaseWriter(
        profile.schema, dict.fromkeys(FRAMES, total), np.random.default_rng(total)
    )
    later = {name: profile.linked[name] for name in ("customers", "orders")}
    parts = [writer.render(profile.linked), *(writer.render(later) for _ in range(2))]
    joined = {name: pd.concat([part[name] for part in parts if name in part]) for name in FRAMES}
    assert len(joined["customers"]) == 180
    assert_sound(joined, LAYOUT)


@cache
def schema_of_keys(spelling):
    keys = [spelling.format(n) for n in np.random.default_rng(0).permutation(90)[:30] + 10]
    frames = {"things": pd.DataFrame({"id": keys})}
    return DatabaseProfile(frames, OPTIONS, Layout({"things": keyed("id")})).schema


@settings(max_examples=25)
@given(
    spelling=st.sampled_from(["{}", "K-{}", "{}0"]),
    total=st.integers(0, 2000),
    blocks=st.lists(st.integers(0, 700), min_size=1, max_size=4),
)
def test_keys_never_run_out_whatever_the_totals(spelling, total, blocks):
    writer = DatabaseWriter(schema_of_keys(spelling), {"things": total}, np.random.default_rng(0))
    keys = pd.concat(writer.render({"things": LinkedTable(size)})["things"] for size in blocks)
    assert keys.id.nunique() == sum(blocks)


def test_a_block_of_no_rows_keeps_its_headers(profile):
    writer = DatabaseWriter(profile.schema, {}, np.random.default_rng(0))
    frames = writer.render({name: LinkedTable(0) for name in FRAMES if name != "products"})
    assert all(f.empty and list(f) == list(FRAMES[name]) for name, f in frames.items())


def accounts_with(**columns):
    events = pd.DataFrame({"account_id": np.repeat(np.arange(40), 12), **columns})
    frames = {"accounts": pd.DataFrame({"account_id": np.arange(40)}), "events": events}
    tables = {"accounts": keyed("account_id"), "events": keyed()}
    return frames, tables, (link("events", "account_id", "accounts"),)


def test_thresholds_count_subjects_and_a_payee_recurs_within_one():
    payees = [f"payee{n // 12}x{n % 3}@private.org" for n in range(480)]
    plans = pd.Categorical(np.where(np.arange(480) < 6, "bespoke", "usual"))
    frames, *layout = accounts_with(payee=payees, plan=plans)
    profile = DatabaseProfile(frames, OPTIONS, Layout(*layout))
    assert "bespoke" not in json.dumps(to_json(profile.schema))
    assert profile.schema.measures("events")["payee"] == "category"
    events = rewritten(profile)["events"]
    assert events.groupby("account_id").payee.nunique().max() <= 3
    assert events.groupby("payee").account_id.nunique().max() == 1


@pytest.mark.parametrize("rows", [6, 12])  # with 12, the plan moves to a hidden table
@pytest.mark.parametrize(("first", "orphans"), [(1, 12), (0, 0)])  # 0 may stand for no account
def test_orphans_of_one_lost_parent_count_as_one_person(rows, first, orphans):
    plans = pd.Categorical(np.where(np.arange(480) < rows, "bespoke", "usual"))
    frames, *layout = accounts_with(plan=plans)
    frames = {name: f.assign(account_id=f.account_id + first) for name, f in frames.items()}
    frames["accounts"] = frames["accounts"][1:]
    profile = DatabaseProfile(frames, OPTIONS, Layout(*layout))
    assert sum(each.sum() for each in profile.orphans.values()) == orphans
    assert "bespoke" not in json.dumps(to_json(profile.schema))


def test_rows_go_by_the_time_of_what_they_refer_to():
    rng = np.random.default_rng(0)
    ids = rng.permutation(50)
    races = pd.DataFrame({"race_id": ids, "date": DAY + pd.to_timedelta(np.arange(50), "W")})
    entered = np.concatenate([ids[np.sort(rng.permutation(50)[:12])][::-1] for _ in range(40)])
    frames, tables, links = accounts_with(race_id=entered)
    layout = Layout(
        {"races": keyed("race_id", copied=True), **tables},
        (*links, link("events", "race_id", "races", "reference")),
    )
    profile = DatabaseProfile({"races": races, **frames}, OPTIONS, layout)
    assert (np.diff(profile.linked["events"].pointers["events.race_id"].reshape(40, 12)) > 0).all()


def test_a_key_cannot_be_dropped_but_another_column_can():
    def dropping(name):
        return DatabaseOptions({"orders": Overrides({name: {"drop": True}})})

    with pytest.raises(SynthtabError, match="but it is a key"):
        DatabaseProfile(FRAMES, dropping("customer_id"), LAYOUT)
    assert "email" not in rewritten(DatabaseProfile(FRAMES, dropping("email"), LAYOUT))["orders"]


@pytest.mark.parametrize("is_private", [False, True])
def test_the_holdout_takes_whole_subjects(is_private):
    options = replace(OPTIONS, copy=("products",), is_private=is_private)
    profile, holdout = split(FRAMES, options, 0.25, 0)
    training = profile.tables.frames
    assert 5 < len(holdout["customers"]) < 25
    for name in ("customers", "orders", "lines", "returns"):
        assert len(training[name]) + len(holdout[name]) == len(FRAMES[name])
    for part in (training, holdout):
        assert_sound(part, LAYOUT)
        assert (len(part["staff"]), len(part["products"])) == (3, 12)
    assert profile.schema.parse(holdout)["lines"].size == len(holdout["lines"])


def test_a_reference_across_the_split_is_not_reported_as_an_orphan():
    rng = np.random.default_rng(0)
    users = pd.DataFrame({"user_id": 1000 + np.arange(200)})
    messages = pd.DataFrame(rng.choice(users.user_id, (900, 2)), columns=["user_id", "to_user_id"])
    profile, _ = split({"users": users, "messages": messages}, OPTIONS, 0.2, 0)
    (reference,) = profile.schema.layout.links_from("messages", "reference")
    crosses = profile.linked["messages"].pointers[reference.name] < 0
    assert crosses.any()
    assert (profile.orphans[reference.name] == crosses).all()
    assert not any("orphan" in notice for notice in profile.schema.notices)


@pytest.mark.parametrize("nobody", [0, -1])
def test_a_key_that_stands_for_no_row_is_no_orphan_and_is_written_again(nobody):
    owners = np.where(np.arange(90) % 3, np.arange(90) % 29 + 1, nobody)
    frames = {
        "users": pd.DataFrame({"id": np.arange(1, 31)}),
        "comments": pd.DataFrame({"id": np.arange(1, 91), "user_id": owners}),
    }
    profile = DatabaseProfile(frames, OPTIONS)
    assert not profile.orphans["comments.user_id"].any()
    written = rewritten(profile)["comments"].user_id
    assert (written.dtype, (written == nobody).sum()) == (np.int64, 30)
