import numpy as np
import pandas as pd

from synthtab.database.holdout import split
from synthtab.database.layout import Layout
from synthtab.database.options import DatabaseOptions, DeclaredKeys
from synthtab.database.profile import DatabaseProfile
from synthtab.schema import Overrides
from tests.database.databases import DAY, assert_sound, keyed, league, link, rewritten, shop

OPTIONS = DatabaseOptions()


def flat_lines():
    frames, _ = shop()
    lines = frames["lines"].merge(frames["orders"]).merge(frames["customers"], on="customer_id")
    columns = ["customer_id", "segment", "order_id", "date", "staff_id", "line_id", "quantity"]
    return frames, lines[columns].astype({"customer_id": int})


def sizes_by(frame, key):
    return sorted(frame.groupby(key).size())


def test_siblings_share_their_stints():
    frames, layout = league()
    profile = DatabaseProfile(frames, OPTIONS, layout)
    schema, (stints,) = profile.schema, profile.schema.hidden
    assert (stints.members, stints.key) == (("batting", "fielding"), ("team_id", "year"))
    assert schema.source == layout
    assert [k.parent for k in schema.layout.links_from(stints.name)] == ["players", "teams"]
    assert schema.layout.owner("batting").one_to_one
    assert schema.schemas[stints.name].hierarchy.levels[-1].unique == ("year",)
    assert schema.schemas["fielding"].hierarchy.levels[-1].unique == ("position",)
    copy = rewritten(profile)
    assert list(copy) == list(frames)
    for name in ("batting", "fielding"):
        ours, real = (each[name].sort_values(list(each[name])) for each in (copy, frames))
        assert ours.to_numpy().tolist() == real.to_numpy().tolist()
    assert schema.parse(copy)[stints.name].size == profile.linked[stints.name].size


def test_siblings_that_agree_by_chance_or_can_be_told_not_to_share_nothing():
    frames, layout = league()
    options = DatabaseOptions(keys={"batting": DeclaredKeys(find_groups=False)})
    assert "batting" not in str(DatabaseProfile(frames, options, layout).schema.hidden)
    shuffled = frames["batting"].player_id.sample(frac=1, random_state=0).to_numpy()
    frames["batting"] = frames["batting"].assign(player_id=shuffled)
    assert "batting" not in str(DatabaseProfile(frames, OPTIONS, layout).schema.hidden)


def test_a_ledger_is_not_cut_up_by_the_amounts_of_its_standing_orders():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"account_id": np.arange(120) // 2, "amount": rng.permutation(900)[:120]})
    paid = pd.concat(orders.assign(date=DAY + pd.Timedelta(30 * n, "D")) for n in range(6))
    frames = {"accounts": orders[["account_id"]].drop_duplicates(), "orders": orders, "paid": paid}
    links = tuple(link(name, "account_id", "accounts") for name in ("orders", "paid"))
    layout = Layout({"accounts": keyed("account_id"), "orders": keyed(), "paid": keyed()}, links)
    hidden = DatabaseProfile(frames, OPTIONS, layout).schema.hidden
    assert all(len(each.members) == 1 for each in hidden)


def test_flat_lines_have_their_orders_and_what_a_customer_keeps():
    frames, lines = flat_lines()
    frames = {"staff": frames["staff"], "customers": frames["customers"][["customer_id"]]}
    layout = Layout(
        {"staff": keyed("staff_id"), "customers": keyed("customer_id"), "lines": keyed()},
        (
            link("lines", "customer_id", "customers"),
            link("lines", "staff_id", "staff", "reference"),
        ),
    )
    profile = DatabaseProfile({**frames, "lines": lines}, OPTIONS, layout)
    assert [(each.name, each.columns) for each in profile.schema.hidden] == [
        ("lines per customers", ("segment",)),
        ("order", ("order_id", "date", "staff_id")),
    ]
    copy = rewritten(profile)
    assert_sound(copy, layout)
    pd.testing.assert_series_equal(copy["lines"].dtypes, lines.dtypes)
    for key in ("customer_id", "order_id", ["order_id", "date", "staff_id", "segment"]):
        assert sizes_by(copy["lines"], key) == sizes_by(lines, key)


def test_settings_and_rules_go_with_their_columns():
    frames, layout = league()
    asked = Overrides({"year": {"kind": "integer"}}, None, ("year >= 1900", "hits <= year"))
    profile = DatabaseProfile(frames, DatabaseOptions({"batting": asked}), layout)
    stints = "team_id × year"
    assert profile.asked[stints].columns == asked.columns
    assert profile.asked[stints].rules == ("year >= 1900",)
    assert profile.asked["batting"].rules == (f"hits <= `{stints}.year`",)


def test_a_subject_without_a_table_is_one_in_all_that_name_it():
    _, lines = flat_lines()
    visits = lines[["customer_id"]].sample(150, random_state=0).assign(pages=np.arange(150) % 7)
    frames = {"lines": lines.drop(columns="staff_id"), "visits": visits}
    profile, holdout = split(frames, OPTIONS, 0.2, 0)
    assert profile.schema.layout.roots == ["customer"]
    held = {key for frame in holdout.values() for key in frame.customer_id}
    assert held
    assert all(held.isdisjoint(f.customer_id) for f in profile.tables.frames.values())
    copy = rewritten(profile)
    assert set(copy["visits"].customer_id) <= set(copy["lines"].customer_id)
    assert sizes_by(copy["lines"], "customer_id") == sizes_by(
        profile.tables.frames["lines"], "customer_id"
    )
