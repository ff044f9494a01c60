"""A simulated shop, and copies of it that are wrong in known ways."""

from functools import cache

import numpy as np
import pandas as pd

from synthtab.database.layout import Layout
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.evaluation.database.databases import Databases
from tests.database.databases import keyed, link

START = pd.Timestamp("2021-01-04")
PRODUCTS = pd.DataFrame(
    {"product_id": np.arange(40), "kind": ["tool", "seed"] * 20, "price": np.arange(40) + 2.5}
)
LAYOUT = Layout(
    {
        "products": keyed("product_id", copied=True),
        "staff": keyed("staff_id", people=True),
        "customers": keyed("customer_id", people=True),
        "orders": keyed("order_id"),
        "lines": keyed("line_id", unique=(("order_id", "product_id"),)),
        "loans": keyed("loan_id"),
        "notes": keyed("note_id"),
    },
    (
        link("staff", "boss_id", "staff", "late", "staff_id", nullable=True),
        link("orders", "customer_id", "customers"),
        link("orders", "staff_id", "staff", "reference", nullable=True),
        link("lines", "order_id", "orders"),
        link("lines", "product_id", "products", "reference"),
        link("loans", "customer_id", "customers", one_to_one=True),
        link("notes", "order_id", "orders"),
    ),
)


def shop(customers, seed):
    """Traders order more often and in bulk, and each customer has a thirst of their own."""
    rng = np.random.default_rng(seed)

    def keys(count):
        return 1_000_000 * (seed + 1) + np.arange(count)

    def days(count, most):
        return pd.to_timedelta(rng.integers(most, size=count), "D")

    is_trade, thirst = rng.random(customers) < 0.3, rng.normal(size=customers)
    people = pd.DataFrame(
        {
            "customer_id": keys(customers),
            "email": [f"buyer{seed}.{n}@private.org" for n in range(customers)],
            "segment": np.where(is_trade, "trade", "home"),
            "income": rng.lognormal(10 + thirst / 2, 0.2).round(),
            "joined": START + days(customers, 700),
        }
    )
    staff = pd.DataFrame(
        {
            "staff_id": keys(3),
            "email": [f"clerk{seed}.{n}@private.org" for n in range(3)],
            "salary": rng.integers(30_000, 90_000, 3),
            "boss_id": pd.array([None, *keys(1).repeat(2)], "Int64"),
        }
    )
    buyer = np.repeat(np.arange(customers), rng.poisson(np.where(is_trade, 4, 1.2)))
    clerks = pd.Series(rng.choice(keys(3), len(buyer)), dtype="Int64")
    orders = pd.DataFrame(
        {
            "order_id": keys(len(buyer)),
            "customer_id": keys(customers)[buyer],
            "staff_id": clerks.mask(rng.random(len(buyer)) < 0.4),
            "date": people.joined.to_numpy()[buyer] + days(len(buyer), 300),
        }
    )
    order = np.repeat(np.arange(len(buyer)), rng.integers(1, 4, len(buyer)))
    product = rng.geometric(0.1, len(order)).clip(max=39)
    quantity = 1 + rng.poisson(np.exp(thirst + is_trade + 0.5)[buyer[order]])
    lines = pd.DataFrame(
        {
            "line_id": keys(len(order)),
            "order_id": keys(len(buyer))[order],
            "product_id": product,
            "quantity": quantity,
            "amount": quantity * (product + 2.5),
        }
    ).drop_duplicates(["order_id", "product_id"], ignore_index=True)
    orders["total"] = lines.groupby("order_id").amount.sum().to_numpy()
    borrower = np.flatnonzero(rng.random(customers) < 0.25)
    loans = pd.DataFrame(
        {
            "loan_id": keys(len(borrower)),
            "customer_id": keys(customers)[borrower],
            "owed": rng.lognormal(7 + thirst[borrower], 0.3).round(),
        }
    )
    notes = pd.DataFrame({"note_id": keys(0), "order_id": keys(0)})
    tables = PRODUCTS, staff, people, orders, lines, loans, notes
    return dict(zip(LAYOUT.tables, tables, strict=True))


REAL, FRESH, HOLDOUT = shop(300, 0), shop(300, 1), shop(100, 2)


@cache
def profile():
    return DatabaseProfile(REAL, DatabaseOptions(), LAYOUT)


def beside(synthetic, holdout=HOLDOUT):
    return Databases(profile(), synthetic, holdout, seed=0)


def changed(frames, table, **columns):
    return frames | {table: frames[table].assign(**columns)}


def shuffled(frames, table, *columns):
    """These columns together, against the table's others."""
    rows = np.random.default_rng(0).permutation(len(frames[table]))
    return changed(frames, table, **{name: frames[table][name].array[rows] for name in columns})


def rekeyed(frames):
    """The same subjects under new keys and addresses."""

    def new(column):
        is_key = column.name.endswith("_id") and column.name != "product_id"
        return 90_000_000 - column if is_key else "x" + column if column.name == "email" else column

    return {name: frame.apply(new) if len(frame) else frame for name, frame in frames.items()}


def disguised(frames):
    """Under new keys, with all dates shifted and 2% noise on the sums."""
    rng, frames = np.random.default_rng(0), rekeyed(frames)
    for table, name in (("customers", "joined"), ("orders", "date")):
        frames = changed(frames, table, **{name: frames[table][name] + pd.Timedelta(days=40)})
    sums = {"customers": "income", "orders": "total", "lines": "amount", "loans": "owed"}
    for table, name in sums.items():
        noise = rng.normal(1, 0.02, len(frames[table]))
        frames = changed(frames, table, **{name: (frames[table][name] * noise).round(2)})
    return frames


def mixed(leaked, count):
    """Fresh customers, and the first few of these with all that they own."""
    customers = leaked["customers"][:count]
    orders, loans = (
        leaked[name][leaked[name].customer_id.isin(customers.customer_id)]
        for name in ("orders", "loans")
    )
    lines = leaked["lines"][leaked["lines"].order_id.isin(orders.order_id)]
    orders = orders.assign(staff_id=orders.staff_id * 0 + FRESH["staff"].staff_id[0])
    added = {"customers": customers, "orders": orders, "lines": lines, "loans": loans}
    return FRESH | {n: pd.concat([FRESH[n], rows], ignore_index=True) for n, rows in added.items()}
