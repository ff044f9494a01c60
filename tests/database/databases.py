"""Small databases, and their way through a profile and back out."""

import json

import numpy as np
import pandas as pd

from synthtab.core.records import from_json, to_json
from synthtab.database.layout import Layout, Link, TableLayout
from synthtab.database.schema import DatabaseSchema
from synthtab.database.tables import RelatedTables
from synthtab.database.writing import DatabaseWriter

DAY = pd.Timestamp("2022-01-01")


def link(table, columns, parent, role="owner", keys=None, **more):
    return Link(
        table, tuple(columns.split()), parent, tuple((keys or columns).split()), role, **more
    )


def keyed(key="", **more):
    return TableLayout(tuple(key.split()), **more)


def reopened(schema):
    return from_json(DatabaseSchema, json.loads(json.dumps(to_json(schema))))


def rewritten(profile, *, typed=False):
    """The real cells and pointers, as the writer of a saved model spells them."""
    totals = {name: table.size for name, table in profile.linked.items()}
    writer = DatabaseWriter(reopened(profile.schema), totals, np.random.default_rng(0), typed)
    return writer.render(profile.linked)


def assert_sound(frames, layout):
    tables = RelatedTables(frames, layout)
    for name, table in layout.tables.items():
        assert not (table.key and frames[name].duplicated(list(table.key)).any()), name
    for each in layout.links:
        assert not tables.orphans(each).any(), each.name


def shop(customers=60, seed=0):
    """Three staff, a list of products, and customers with orders and lines. Some are guests."""
    rng = np.random.default_rng(seed)
    staff = pd.DataFrame(
        {
            "staff_id": [1, 2, 3],
            "name": ["Zbigniew Quartey", "Oyelaran Vuorinen", "Thessaly Okonjo"],
            "title": ["Quartermaster", "Purser", "Boatswain"],
            "salary": [48213, 51877, 93401],
            "hired": ["2019-03-17", "2018-11-02", "2016-07-29"],
            "boss_id": pd.array([None, 1, 1], "Int32"),
        }
    )
    products = pd.DataFrame(
        {
            "product_id": [f"P{n}" for n in range(12)],
            "product": pd.Categorical([f"Ware {n}" for n in range(12)]),
            "price": np.arange(12) + 0.25,
            "added": DAY + pd.to_timedelta(np.arange(12) % 3, "D"),
        }
    )
    people = pd.DataFrame(
        {
            "customer_id": rng.choice(np.arange(100, 1000), customers, replace=False),
            "email": [f"real{n}@private.org" for n in range(customers)],
            "segment": rng.choice(["home", "trade"], customers),
        }
    )
    buyers = rng.integers(customers, size=4 * customers)
    is_guest = rng.random(len(buyers)) < 0.08
    orders = pd.DataFrame(
        {
            "order_id": 5000 + np.arange(len(buyers)),
            "customer_id": np.where(is_guest, np.nan, people.customer_id[buyers]),
            "email": np.where(is_guest, "guest." + people.email[buyers], people.email[buyers]),
            "staff_id": rng.integers(1, 4, len(buyers)),
            "date": DAY + pd.to_timedelta(np.sort(rng.integers(700, size=len(buyers))), "D"),
        }
    )
    lines = (
        orders.order_id.repeat(rng.integers(1, 4, len(orders))).to_frame().reset_index(drop=True)
    )
    wares = rng.integers(12, size=len(lines))
    lines["line_id"] = lines.groupby("order_id").cumcount() + 1
    lines["product_id"] = products.product_id.to_numpy()[wares]
    lines["product"] = products["product"].astype(str).to_numpy()[wares]
    lines["quantity"] = rng.integers(1, 30, len(lines))
    returns = lines.sample(frac=0.1, random_state=0)[["order_id", "line_id"]]
    notes = pd.DataFrame({"note_id": [], "order_id": [], "text": []})
    frames = {
        "products": products,
        "staff": staff,
        "customers": people,
        "orders": orders,
        "lines": lines,
        "returns": returns.reset_index(drop=True),
        "notes": notes.astype({"note_id": int, "order_id": int, "text": str}),
    }
    tables = {
        "products": keyed("product_id", copied=True),
        "staff": keyed("staff_id", people=True),
        "customers": keyed("customer_id", people=True),
        "orders": keyed("order_id"),
        "lines": keyed("order_id line_id"),
        "returns": keyed("order_id line_id"),
        "notes": keyed("note_id"),
    }
    links = (
        link("staff", "boss_id", "staff", "late", "staff_id"),
        link("orders", "customer_id", "customers", nullable=True),
        link("orders", "staff_id", "staff", "reference"),
        link("lines", "order_id", "orders"),
        link("lines", "product_id", "products", "reference"),
        link("returns", "order_id line_id", "lines", one_to_one=True),
        link(
            "returns",
            "order_id",
            "orders",
            "implied",
            via=("returns.order_id+line_id", "lines.order_id"),
        ),
        link("notes", "order_id", "orders"),
    )
    return frames, Layout(tables, links)


def league(players=80):
    """Batting and fielding share a player's years and teams. Some stints lack either."""
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(players) + 1, rng.integers(1, 7, players))
    stints = pd.DataFrame({"player_id": ids, "team_id": rng.integers(1, 9, len(ids))})
    stints["year"] = 1990 + ids % 20 + stints.groupby("player_id").cumcount()
    batting = stints.assign(
        hits=rng.integers(200, size=len(ids)), errors=rng.poisson(0.05, len(ids))
    )
    fielding = pd.concat(
        stints.sample(frac=share, random_state=seed).assign(position=position)
        for seed, (position, share) in enumerate([("catcher", 0.8), ("pitcher", 0.4)])
    )
    fielding["errors"] = rng.poisson(0.05, len(fielding))
    frames = {
        "teams": pd.DataFrame({"team_id": np.arange(1, 9), "city": list("ABCDEFGH")}),
        "players": pd.DataFrame({"player_id": np.arange(players) + 1}),
        "batting": batting.sample(frac=0.97, random_state=0).sort_index().reset_index(drop=True),
        "fielding": fielding.sort_index()
        .reset_index(drop=True)
        .rename(columns={"player_id": "who"}),
    }
    tables = {
        "teams": keyed("team_id", copied=True),
        "players": keyed("player_id", people=True),
        "batting": keyed("player_id year"),
        "fielding": keyed("who year position"),
    }
    links = (
        link("batting", "player_id", "players"),
        link("batting", "team_id", "teams", "reference"),
        link("fielding", "who", "players", keys="player_id"),
        link("fielding", "team_id", "teams", "reference"),
    )
    return frames, Layout(tables, links)
