"""A database that is too large for memory is sampled by whole subjects."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from synthtab.api.database_reading import DatabaseReader
from synthtab.database.options import DatabaseOptions
from synthtab.io import open_source
from synthtab.io.limits import Room
from synthtab.io.sql.url import location

ROOM = Room(most_rows=8000)


@pytest.fixture(scope="module")
def real():
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"customer_id": [f"C{n}" for n in rng.permutation(3000)]})
    customers["email"] = customers.customer_id + "@corp.com"
    customers["referrer_id"] = customers.customer_id.shift(7).where(rng.random(3000) < 0.4)
    orders = pd.DataFrame({"order_id": range(9000), "total": rng.random(9000).round(2)})
    orders["customer_id"] = np.where(
        rng.random(9000) < 0.1, None, rng.choice(customers.customer_id, 9000)
    )
    products = pd.DataFrame({"product_id": range(500), "price": rng.random(500).round(2)})
    lines = pd.DataFrame(
        {"order_id": rng.integers(9000, size=20_000), "product_id": rng.integers(500, size=20_000)}
    )
    return {"customers": customers, "orders": orders, "lines": lines, "products": products}


def read(frames, folder, room=ROOM):
    for name, frame in frames.items():
        if name == "orders":
            frame.to_parquet(folder / "orders.parquet")
        else:
            frame.to_csv(folder / f"{name}.csv", index=False)
    return DatabaseReader(DatabaseOptions(), room).read(open_source(folder))


def test_a_sample_has_whole_subjects_and_no_orphans(real, tmp_path, caplog):
    database = read(real, tmp_path)
    assert database.rows == {name: len(frame) for name, frame in real.items()}
    customers, orders, lines, products = (database.frames[name] for name in real)
    assert len(products) == 500
    assert 0.8 < (len(customers) + len(orders) + len(lines)) / ROOM.most_rows < 1.2
    theirs = real["orders"].order_id[real["orders"].customer_id.isin(customers.customer_id)]
    assert orders.dropna().order_id.tolist() == theirs.tolist()
    assert 0.07 < orders.customer_id.isna().mean() < 0.13
    assert len(lines) == real["lines"].order_id.isin(orders.order_id).sum()
    assert lines.order_id.astype(int).isin(orders.order_id).all()
    assert set(customers.referrer_id) <= {"", *customers.customer_id}
    assert 0.33 < (customers.referrer_id != "").mean() < 0.47
    assert "of the 3,000 rows of 'customers' stand for them all" in caplog.text
    assert "customers.referrer_id points outside that sample" in caplog.text
    assert "Read all" not in caplog.text


def test_a_subject_who_has_no_table_is_kept_whole_too(real, tmp_path):
    orders = real["orders"].dropna()
    lines = real["lines"][real["lines"].order_id.isin(orders.order_id)]
    kept = read({"orders": orders, "lines": lines}, tmp_path).frames["orders"]
    assert len(kept) == orders.customer_id.isin(kept.customer_id).sum() < len(orders) / 2


def test_a_database_that_fits_is_whole(real, tmp_path, caplog):
    assert not read(real, tmp_path, Room()).is_sample
    assert not caplog.text


def test_tables_that_are_numbered_alike_do_not_own_each_other(tmp_path):
    rng = np.random.default_rng(0)
    frames = {"users": pd.DataFrame({"id": range(1, 5001)})}
    for name, rows in {"bills": 9000, "events": 12_000}.items():
        frames[name] = pd.DataFrame({"id": range(rows), "user_id": rng.integers(1, 5001, rows)})
    kept = read(frames, tmp_path).frames
    for name in ("bills", "events"):
        theirs = frames[name].id[frames[name].user_id.isin(kept["users"].id.astype(int))]
        assert kept[name].id.astype(int).tolist() == theirs.tolist()


def test_subjects_are_whole_under_declared_keys_of_several_columns(new_database):
    counted = "WITH RECURSIVE s(n) AS (SELECT 0 UNION SELECT n + 1 FROM s WHERE n < {}) SELECT"
    url = new_database(
        "sqlite",
        f"""CREATE TABLE users (tenant INT, n INT, PRIMARY KEY (tenant, n));
        CREATE TABLE orders (tenant INT, n INT, buyer INT, PRIMARY KEY (tenant, n),
            FOREIGN KEY (tenant, buyer) REFERENCES users);
        CREATE TABLE lines (tenant INT, sale INT, FOREIGN KEY (tenant, sale) REFERENCES orders);
        INSERT INTO users {counted.format(2999)} n % 5, n / 5 FROM s;
        INSERT INTO orders {counted.format(8999)} n % 5, n / 5, n / 5 % 600 FROM s;
        INSERT INTO lines {counted.format(17_999)} n % 5, n / 10 FROM s""",
    )
    with closing(open_source(location(url))) as source:
        kept = DatabaseReader(DatabaseOptions(), ROOM).read(source).frames
    users, orders, lines = (len(kept[name]) for name in ("users", "orders", "lines"))
    assert (orders, lines) == (3 * users, 6 * users) < (9000, 18_000)
