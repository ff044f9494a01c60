"""Whatever the networks have learned, a copy has every shape of the real set, and its rules."""

import numpy as np
import pandas as pd
import pytest
import torch

from synthtab.core.errors import SynthtabError
from synthtab.database.holdout import split
from synthtab.database.layout import Layout
from synthtab.database.options import DatabaseOptions
from synthtab.database.picking import depths
from synthtab.database.profile import DatabaseProfile
from synthtab.database.stages import broken_rules, plan_of, rules_of
from synthtab.database.tables import RelatedTables
from synthtab.model.database import fitted
from synthtab.model.database.fit import fit_database
from synthtab.model.options import FitOptions
from synthtab.schema import Overrides
from tests.database.databases import DAY, assert_sound, keyed, league, link, shop
from tests.database.maker import Maker, ids, table

CPU = torch.device("cpu")


def days(numbers):
    return pd.to_timedelta(numbers, "D")


def market(count=150):
    """A cycle, a tree of replies, a bridge between two roots, totals, and a root on its own."""
    rng = np.random.default_rng(0)
    wares = pd.DataFrame({"ware_id": np.arange(900), "price": rng.integers(100, 9000, 900) / 100})
    users = pd.DataFrame(
        {"user_id": np.arange(count), "joined": DAY + days(rng.integers(300, size=count))}
    )
    homes = users.user_id.repeat(rng.integers(1, 4, count)).to_frame().reset_index(drop=True)
    homes = homes.assign(home_id=homes.index, floor=rng.integers(5, size=len(homes)))
    users["home_id"] = homes.groupby("user_id").home_id.last()
    orders = homes.sample(3 * count, replace=True, random_state=0)[["user_id", "home_id"]]
    orders = orders.reset_index(drop=True).rename_axis("order_id").reset_index()
    orders["date"] = users.joined[orders.user_id].array + days(rng.integers(200, size=len(orders)))
    items = (
        orders.order_id.repeat(rng.integers(1, 4, len(orders))).to_frame().reset_index(drop=True)
    )
    items["ware_id"] = rng.integers(900, size=len(items))
    items = items.drop_duplicates().assign(units=lambda t: rng.integers(1, 5, len(t)))
    items["cost"] = (wares.price[items.ware_id].array * items.units).round(2)
    orders["subtotal"] = items.groupby("order_id").cost.sum().round(2)
    orders["postage"] = rng.choice([0.0, 3.5, 7.0], len(orders))
    orders["total"] = (orders.subtotal + orders.postage).round(2)
    posts = pd.DataFrame({"post_id": np.arange(400), "user_id": rng.integers(count, size=400)})
    posts["at"] = DAY + days(300 + np.sort(rng.integers(600, size=400)))
    earlier = (rng.random(400) * np.arange(400)).astype(int)
    posts["reply_to"] = pd.Series(earlier, dtype="Int64").where(
        (rng.random(400) < 0.5) & (posts.index > 0)
    )
    tutors = pd.DataFrame({"tutor_id": np.arange(70), "age": rng.integers(20, 70, 70)})
    lessons = pd.DataFrame(
        {"user_id": rng.integers(count, size=300), "tutor_id": rng.integers(70, size=300)}
    )
    frames = {
        "wares": wares,
        "weather": pd.DataFrame({"rain": rng.integers(9, size=40)}),
        "tutors": tutors,
        "users": users,
        "homes": homes,
        "orders": orders,
        "items": items.reset_index(drop=True),
        "posts": posts,
        "lessons": lessons.drop_duplicates(ignore_index=True),
    }
    keys = "ware_id", "", "tutor_id", "user_id", "home_id", "order_id", "order_id ware_id"
    keys += "post_id", "user_id tutor_id"
    tables = {n: keyed(key, copied=n == "wares") for n, key in zip(frames, keys, strict=True)}
    links = (
        link("users", "home_id", "homes", "late", within="users", one_to_one=True),
        link("homes", "user_id", "users"),
        link("orders", "user_id", "users"),
        link("orders", "home_id", "homes", "reference", within="users"),
        link("items", "order_id", "orders"),
        link("items", "ware_id", "wares", "reference"),
        link("posts", "user_id", "users"),
        link("posts", "reply_to", "posts", "late", "post_id", nullable=True),
        link("lessons", "user_id", "users"),
        link("lessons", "tutor_id", "tutors", "reference"),
    )
    return frames, Layout(tables, links)


def fit(frames, layout, max_time=0):
    profile = DatabaseProfile(frames, DatabaseOptions(), layout)
    return profile, fit_database(profile, FitOptions(max_time=max_time), 0, CPU)


def sample(model, scale=1.0, seed=0):
    blocks = list(model.frames(scale, np.random.default_rng(seed)))
    return {
        name: pd.concat([block[name] for block in blocks if name in block], ignore_index=True)
        for name in blocks[0]
    }


@pytest.fixture(scope="module")
def fitted_market():
    return fit(*market())


@pytest.fixture(scope="module", params=["whole", "in blocks"])
def copy(request, fitted_market):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "in blocks":
            patch.setattr(fitted, "BLOCK_ROWS", 2000)
        return sample(fitted_market[1], 1 if request.param == "whole" else 2)


def test_keys_are_sound_and_no_rule_is_broken(fitted_market, copy):
    profile = fitted_market[0]
    assert_sound(copy, profile.tables.layout)
    assert all(len(copy[name]) > len(real) / 2 for name, real in profile.tables.frames.items())
    assert [each for each in broken_rules(profile, profile.schema.parse(copy)) if each[2]] == []
    assert copy["wares"].equals(profile.tables.frames["wares"])


def test_an_order_follows_its_user_and_adds_up(copy):
    orders = copy["orders"].merge(copy["users"], on="user_id")
    assert (orders.date >= orders.joined).all()
    items = copy["items"].merge(copy["wares"])
    assert np.allclose(items.cost, items.units * items.price)
    assert np.allclose(orders.subtotal, orders.order_id.map(items.groupby("order_id").cost.sum()))
    assert np.allclose(orders.total, orders.subtotal + orders.postage)


def test_a_link_within_a_subject_stays_there_even_in_a_cycle(copy):
    owners = copy["homes"].set_index("home_id").user_id
    for name in "users", "orders":
        assert (copy[name].home_id.map(owners) == copy[name].user_id).all()


def test_replies_form_trees_and_follow_what_they_answer(fitted_market, copy):
    layout, posts = fitted_market[0].tables.layout, copy["posts"]
    pointers = RelatedTables(copy, layout).pointers(layout.link("posts.reply_to"))
    assert depths(pointers).max() > 1
    replies = pointers >= 0
    assert 0.25 < replies.mean() < 0.6
    assert (posts["at"][replies].array >= posts["at"][pointers[replies]].array).all()


def test_a_seed_repeats_a_copy_and_scale_counts_subjects(fitted_market):
    first, again = (sample(fitted_market[1], 0.2) for _ in range(2))
    assert all(first[name].equals(again[name]) for name in first)
    assert [len(first[name]) for name in ("users", "tutors", "wares")] == [30, 14, 900]
    with pytest.raises(SynthtabError, match="above 0"):
        sample(fitted_market[1], 0)


@pytest.mark.parametrize("database", [shop, league])
def test_tiny_empty_and_hidden_tables_are_drawn(database):
    frames, layout = database()
    profile, model = fit(frames, layout)
    assert rules_of(profile).keys() <= frames.keys()
    for scale in 0.001, 1:
        drawn = sample(model, scale)
        assert_sound(drawn, layout)
        assert all(drawn[name].dtypes.equals(real.dtypes) for name, real in frames.items())
    assert all(bool(len(drawn[name])) == bool(len(real)) for name, real in frames.items())


def service():
    """Three tenants number their own customers, wares and orders, and have their own clerks."""
    m, firm = Maker(), np.repeat(ids(3), 40)
    ware = m.numbers(10, 200)
    frames = {
        "tenants": table(tenant_id=ids(3)),
        "customers": table(
            tenant_id=firm,
            customer_id=np.tile(ids(40), 3),
            first_name=m.pick(["Anna", "Peter", "Maria", "John", "Susan", "David"], 120),
            last_name=[m.faker.unique.last_name() for _ in firm],
        ),
        "products": table(tenant_id=np.repeat(ids(3), 10), product_id=np.tile(ids(10), 3)),
        "clerks": table(clerk_id=ids(24), tenant_id=np.repeat(ids(3), 8)),
    }
    orders = frames["customers"].sample(200, replace=True, random_state=0, ignore_index=True)
    orders = orders[["tenant_id", "customer_id"]]
    orders.insert(1, "order_id", orders.groupby("tenant_id").cumcount() + 1)
    desk, first = m.numbers(8, 200), 8 * (orders.tenant_id - 1)
    frames["orders"] = orders.assign(
        product_id=ware,
        clerk_id=first + desk,
        checking_clerk_id=first + (desk + m.numbers(7, 200) - 1) % 8 + 1,
    )
    return frames


def test_tenants_keep_their_rows_together_and_are_no_subjects():
    profile, model = fit(service(), None)
    layout, drawn = profile.tables.layout, sample(model, 3)
    assert "customers" in layout.roots
    assert layout.link("orders.tenant_id+product_id").parent == "products"
    assert_sound(drawn, layout)
    customers, orders = drawn["customers"], drawn["orders"]
    assert (len(customers), len(drawn["products"])) == (360, 90)
    assert len(orders) == pytest.approx(600, rel=0.2)
    tenants = drawn["clerks"].set_index("clerk_id").tenant_id
    assert (orders.clerk_id.map(tenants) == orders.tenant_id).mean() > 0.85
    assert (orders.clerk_id != orders.checking_clerk_id).all()
    assert customers.duplicated(["first_name", "last_name"]).mean() < 0.05


def test_three_subjects_keep_their_rows_and_a_unique_code_never_runs_out():
    m = Maker()
    frames = {
        "users": table(user_id=ids(3)),
        "visits": table(
            user_id=np.repeat(ids(3), [9, 20, 31]), ticket_id=m.rng.permutation(90)[:60] + 10
        ),
    }
    layout = Layout(
        {"users": keyed("user_id"), "visits": keyed()}, (link("visits", "user_id", "users"),)
    )
    visits = sample(fit(frames, layout)[1], 2)["visits"]
    assert (len(visits), visits.user_id.nunique(), visits.ticket_id.nunique()) == (120, 6, 120)


def test_a_few_shops_keep_their_sizes_their_own_names_and_their_dates_in_order():
    m = Maker()
    shops = table(shop_id=ids(8), label=m.labels(8), opened=DAY + days(m.numbers(90, 8)))
    shops["refitted"] = shops.opened + days(30)
    users = table(user_id=ids(200), shop_id=np.append(np.full(130, 3), np.tile(ids(7), 10)))
    tables = {"shops": keyed("shop_id"), "users": keyed("user_id", people=True)}
    layout = Layout(tables, (link("users", "shop_id", "shops", "reference"),))
    drawn = sample(fit({"shops": shops, "users": users}, layout)[1])
    assert drawn["users"].shop_id.value_counts().max() == pytest.approx(140, abs=15)
    assert drawn["shops"].label.is_unique
    assert (drawn["shops"].opened < drawn["shops"].refitted).all()


def test_a_late_link_picks_among_the_rows_that_point_back():
    m, asked = Maker(), pd.Series(ids(100))
    posts = table(id=ids(300), parent_id=pd.concat([asked * np.nan, m.pick(asked, 200)]))
    posts.insert(1, "accepted_id", posts.id.map(posts.groupby("parent_id").id.first()))
    posts["answers"] = posts.id.map(posts.parent_id.value_counts()).fillna(0)
    drawn = sample(fit({"posts": posts}, None)[1])["posts"].set_index("id")
    accepted = drawn.accepted_id.dropna()
    assert len(accepted) > 10
    assert (accepted.map(drawn.parent_id) == accepted.index).all()


def test_held_out_subjects_neither_hide_a_count_nor_turn_links_blank():
    m = Maker()
    posts = table(post_id=ids(150), user_id=m.numbers(80, 150))
    votes = table(user_id=m.numbers(80, 500), post_id=m.pick(ids(150), 500, 0.1))
    posts["votes"] = posts.post_id.map(votes.post_id.value_counts()).fillna(0)
    frames = {"users": table(user_id=ids(80)), "posts": posts, "votes": votes}
    profile = split(frames, DatabaseOptions(), 0.2, 0)[0]
    assert profile.orphans["votes.post_id"].any()
    assert "votes = count(votes)" in rules_of(profile)["posts"]
    learned = plan_of(profile).completed(profile.linked, profile.schema.layout)["votes"]
    assert (
        learned.rows["flag(post_id)"].blank.sum()
        == profile.tables.frames["votes"].post_id.isna().sum()
    )


def test_a_row_learns_from_its_parent_and_from_what_it_refers_to():
    rng = np.random.default_rng(0)
    wares = pd.DataFrame({"ware_id": np.arange(2000), "weight": rng.random(2000).round(3)})
    users = pd.DataFrame({"user_id": np.arange(600), "kind": rng.choice(["home", "trade"], 600)})
    sales = users.sample(frac=0.8, random_state=0).assign(ware_id=rng.integers(2000, size=480))
    is_heavy = wares.weight[sales.ware_id].array > 0.5
    sales["van"] = np.where(is_heavy, "large", "small")
    sales["pays"] = np.where(
        (sales.pop("kind") == "trade") ^ (rng.random(480) < 0.1), "later", "now"
    )
    tables = {"wares": keyed("ware_id", copied=True), "users": keyed("user_id"), "sales": keyed()}
    links = link("sales", "user_id", "users"), link("sales", "ware_id", "wares", "reference")
    frames = {"wares": wares, "users": users, "sales": sales}
    drawn = sample(fit(frames, Layout(tables, links), None)[1])
    joined = drawn["sales"].merge(drawn["users"]).merge(wares)
    assert len(joined) == pytest.approx(480, rel=0.1)
    assert ((joined.weight > 0.5) == (joined.van == "large")).mean() > 0.85
    assert ((joined.kind == "trade") == (joined.pays == "later")).mean() == pytest.approx(
        0.9, abs=0.07
    )


def test_where_one_to_one_targets_run_short_no_parent_loses_its_only_row():
    rng = np.random.default_rng(0)
    holders = pd.DataFrame({"account_id": np.arange(100).repeat(rng.integers(1, 3, 100))})
    clients = pd.DataFrame({"client_id": holders.index})
    frames = {"clients": clients, "accounts": holders.drop_duplicates()}
    frames["holders"] = holders.assign(client_id=rng.permutation(len(holders)))
    tables = {"clients": keyed("client_id"), "accounts": keyed("account_id"), "holders": keyed()}
    bridge = link("holders", "client_id", "clients", "reference", one_to_one=True)
    model = fit(frames, Layout(tables, (link("holders", "account_id", "accounts"), bridge)))[1]
    for seed in range(6):
        drawn = sample(model, seed=seed)
        assert drawn["holders"].client_id.is_unique
        assert drawn["accounts"].account_id.isin(drawn["holders"].account_id).all()


def test_a_rule_across_tables_can_be_declared_switched_off_or_refused():
    frames, layout = market()
    frames = {name: frames[name] for name in ("users", "orders")}
    layout = Layout(
        {name: layout.tables[name] for name in frames}, (layout.link("orders.user_id"),)
    )

    def rules(**said):
        options = DatabaseOptions({"orders": Overrides(**said)})
        return rules_of(DatabaseProfile(frames, options, layout))["orders"]

    assert "users.joined <= date" in rules()
    few = {name: frame[frame.user_id < 40] for name, frame in frames.items()}
    assert (
        "users.joined <= date"
        in rules_of(DatabaseProfile(few, DatabaseOptions(), layout))["orders"]
    )
    assert "users.joined <= date" not in rules(rules_off=("users.joined <= date",))
    assert "postage <= 7" in rules(rules=("postage <= 7",))
    with pytest.raises(SynthtabError, match=r"Table 'orders'.*users\.joined"):
        rules(rules=("users.joned <= date",))
    with pytest.raises(SynthtabError, match="contradicts"):
        rules(rules=("date <= users.joined",))


@pytest.mark.parametrize("has_total", [True, False])
def test_a_number_of_children_is_drawn_after_the_total_that_it_follows(has_total):
    rng, orders = np.random.default_rng(0), pd.DataFrame({"order_id": np.arange(300)})
    orders["channel"] = rng.choice(["web", "shop"], 300)

    def children(counts):
        return orders[["order_id"]].loc[orders.index.repeat(counts)].reset_index(drop=True)

    lines, notes = children(rng.integers(1, 4, 300)), children(rng.integers(1, 4, 300))
    lines["price"] = rng.integers(500, 9000, len(lines)) / 100
    lines["units"] = rng.integers(1, 3, len(lines))
    notes["mood"] = rng.choice(["glad", "sad"], len(notes))
    total = (lines.price * lines.units).groupby(lines.order_id).sum().round(2)
    payments = children(1 + (total > 100))
    is_second, owed = payments.order_id.duplicated(), total[payments.order_id].to_numpy()
    payments["amount"] = np.where(owed > 100, np.where(is_second, owed - 50, 50), owed).round(2)
    orders = orders.assign(total=total) if has_total else orders
    frames = {"orders": orders, "payments": payments, "notes": notes, "lines": lines}
    profile = split(frames, DatabaseOptions(), 0, 0)[0]

    first, *others = (stage for stage in plan_of(profile).stages if stage.table == "orders")
    assert {"count(lines)", "count(notes)"} <= first.own.keys()
    assert [list(stage.own) for stage in others] == [["count(payments)"]]
    assert any(cue.startswith("total" if has_total else "sum(lines.") for cue in others[0].gains)
    copy = sample(fit_database(profile, FitOptions(max_time=0), 0, CPU))
    assert [each for each in broken_rules(profile, profile.schema.parse(copy)) if each[2]] == []
