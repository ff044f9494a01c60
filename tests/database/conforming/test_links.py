import pandas as pd
import pytest

from synthtab.database.conforming import Kept
from synthtab.database.layout import Layout, Link, TableLayout
from tests.database.conforming.loading import conform, definitions_in, load

SHOP = """CREATE TABLE products (id INT PRIMARY KEY);
CREATE TABLE orders (id INT PRIMARY KEY, total INT);
CREATE TABLE items (order_id INT NOT NULL REFERENCES orders (id),
    product_id INT NOT NULL REFERENCES products (id), price INT, UNIQUE (order_id, product_id));
CREATE TABLE notes (order_id INT REFERENCES orders (id))"""
LAYOUT = Layout(
    dict.fromkeys(["products", "orders", "items", "notes"], TableLayout()),
    (
        Link("items", ("order_id",), "orders", ("id",), "owner"),
        Link("items", ("product_id",), "products", ("id",)),
    ),
)
BLOCK = {
    "products": {"id": [1, 2]},
    "orders": {"id": [1, 2], "total": [5, 8]},
    "items": {"order_id": [1, 2, 2], "product_id": [1, 1, 1], "price": [5, 4, 4]},
}


@pytest.mark.parametrize("engine", ["postgresql", "duckdb"])
def test_rows_follow_a_key_that_changed_in_their_block_or_an_earlier_one(new_database, engine):
    url = new_database(
        engine,
        """CREATE TABLE a (id VARCHAR(5) PRIMARY KEY, n INT);
        CREATE TABLE b (id VARCHAR(5) PRIMARY KEY, n INT, FOREIGN KEY (id) REFERENCES a (id));
        CREATE TABLE c (b_id VARCHAR(5), n INT, FOREIGN KEY (b_id) REFERENCES b (id))""",
    )
    ids, numbers = ["K-100", "K-1001", "K-1002"], [1, 2, 3]
    first = {name: {"id": ids, "n": numbers} for name in "ab"}
    second = {"c": {"b_id": ids, "n": numbers}}
    third = {
        name: {key: ["K-100"], "n": [4]}
        for name, key in zip("abc", ("id", "id", "b_id"), strict=True)
    }
    loaded = load(url, first, second, third)
    assert loaded["a"]["id"].tolist() == loaded["b"]["id"].tolist() == loaded["c"]["b_id"].tolist()
    assert loaded["c"]["n"].tolist() == [1, 2, 3, 4]


def test_keys_follow_round_a_cycle_and_within_a_table(new_database):
    url = new_database(
        "sqlite",
        """CREATE TABLE stores (id INT PRIMARY KEY, head INT NOT NULL UNIQUE REFERENCES staff
            DEFERRABLE INITIALLY DEFERRED);
        CREATE TABLE staff (id INT PRIMARY KEY CHECK (id > 100),
            store INT NOT NULL REFERENCES stores, boss INT REFERENCES staff CHECK (boss > 100))""",
    )
    staff = {"id": [1, 2, 3], "store": [1, 1, 2], "boss": pd.array([None, 1, 2], "Int64")}
    loaded = load(url, {"stores": {"id": [1, 2], "head": [1, 3]}, "staff": staff})
    first, second, third = loaded["staff"]["id"]
    assert loaded["stores"]["head"].tolist() == [first, third]
    assert loaded["staff"]["boss"].tolist() == [pd.NA, first, second]


def test_a_repeated_pair_picks_another_row_if_no_tie_minds(new_database):
    loaded = load(new_database("sqlite", SHOP), BLOCK, layout=LAYOUT)
    assert loaded["items"]["product_id"].tolist() == [1, 1, 2]


def test_a_line_that_is_left_out_takes_the_order_that_adds_it_up(new_database):
    kept = {"items": Kept(tied={"order_id", "product_id", "price"}, totalled_in={"orders"})}
    later = {"notes": {"order_id": [1, 2]}}
    loaded = load(new_database("sqlite", SHOP), BLOCK, later, layout=LAYOUT, kept=kept)
    assert loaded["orders"].to_dict("list") == {"id": [1], "total": [5]}
    assert loaded["items"]["price"].tolist() == [5]
    assert loaded["notes"]["order_id"].tolist() == [1, pd.NA]
    assert loaded.notices == [
        "Table 'orders': left out 1 row for a row of 'items' that they add up.",
        "Table 'items': left out 1 row for the unique key (order_id, product_id) and 1 row for "
        "a row that they point to.",
    ]


def test_a_repeated_address_follows_its_source(new_database):
    url = new_database(
        "sqlite",
        """CREATE TABLE people (id INT PRIMARY KEY, email VARCHAR(18));
        CREATE TABLE orders (person INT REFERENCES people, email TEXT)""",
    )
    email = ["annabel.lee@example.com"]
    block = {"people": {"id": [1], "email": email}, "orders": {"person": [1], "email": email}}
    loaded = load(url, block, kept={"orders": Kept(repeats={"orders.person": {"email": "email"}})})
    assert loaded["orders"]["email"][0] == loaded["people"]["email"][0] == "a.lee@example.com"


def test_an_orphan_finds_a_parent_of_its_own_tenant(new_database):
    url = new_database(
        "postgresql",
        """CREATE TABLE tenants (id int PRIMARY KEY);
        CREATE TABLE users (tenant int REFERENCES tenants, id int, PRIMARY KEY (tenant, id));
        CREATE TABLE tasks (tenant int NOT NULL REFERENCES tenants, who int NOT NULL,
            FOREIGN KEY (tenant, who) REFERENCES users)""",
    )
    users = {"tenant": [1, 2], "id": [10, 20]}
    tasks = {"tenant": [1, 2, 2], "who": pd.array([99, 10, None], "Int64")}
    loaded = load(url, {"tenants": {"id": [1, 2]}, "users": users, "tasks": tasks})
    assert loaded["tasks"].to_dict("list") == {"tenant": [1, 2, 2], "who": [10, 20, 20]}


def test_a_key_in_another_case_keeps_its_parent(new_database):
    script = "CREATE TABLE a (id TEXT PRIMARY KEY);\nCREATE TABLE b (id TEXT REFERENCES a)"
    block = {"a": {"id": list("ABCD")}, "b": {"id": list("dcba")}}
    assert load(new_database("sqlite", script), block)["b"]["id"].tolist() == list("DCBA")


def test_a_key_to_a_table_outside_the_copy_stays_as_it_was_drawn(new_database):
    notes = {"notes": definitions_in(new_database("sqlite", SHOP))["notes"]}
    assert conform([notes], {"notes": {"order_id": [7]}})["notes"]["order_id"][0] == 7


def test_a_zero_that_stands_for_no_row_becomes_null_where_the_key_is_declared(new_database):
    script = "CREATE TABLE p (id int PRIMARY KEY);\nCREATE TABLE c (p int REFERENCES p)"
    copy = load(new_database("sqlite", script), {"p": {"id": [1, 2]}, "c": {"p": [0, 2, 9]}})
    assert copy["c"]["p"].isna().tolist() == [True, False, False]
