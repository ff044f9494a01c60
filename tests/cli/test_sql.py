"""The commands on SQL databases, with a small shop in PostgreSQL that is fitted once."""

import json
import sqlite3
import zipfile
from contextlib import chdir, closing

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from synthtab import DatabaseSynthesizer
from tests.commands import run_command
from tests.servers import PASSWORD, connect
from tests.servers import run as sql

CUSTOMERS = 60
SHOP = """
CREATE TYPE status AS ENUM ('new', 'paid', 'disputed');
CREATE TABLE products (
    product_id serial PRIMARY KEY, title text NOT NULL, price numeric(5, 2) CHECK (price > 0));
CREATE TABLE customers (
    customer_id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    full_name varchar(14) NOT NULL,
    email varchar(24) NOT NULL UNIQUE CHECK (email LIKE '%@%'),
    password_hash char(32) NOT NULL,
    photo bytea,
    settings jsonb NOT NULL,
    age smallint CHECK (age BETWEEN 18 AND 99));
CREATE TABLE orders (
    order_id serial PRIMARY KEY, customer_id integer NOT NULL REFERENCES customers,
    status status NOT NULL, placed date NOT NULL, shipped date CHECK (shipped >= placed),
    total numeric(7, 2) NOT NULL);
CREATE TABLE items (
    order_id integer REFERENCES orders, product_id integer REFERENCES products,
    quantity smallint NOT NULL CHECK (quantity > 0), price numeric(5, 2) NOT NULL,
    PRIMARY KEY (order_id, product_id));
CREATE VIEW open_orders AS SELECT * FROM orders WHERE status = 'new';
CREATE TABLE alembic_version (version_num text PRIMARY KEY);
"""
UNEQUAL_TOTALS = """SELECT count(*) FROM orders o WHERE abs(total -
    (SELECT coalesce(sum(quantity * price), 0) FROM items WHERE order_id = o.order_id)) > 0.005"""


def fill(url):
    rng = np.random.default_rng(0)
    rows = {"products": [], "customers": [], "orders": [], "items": []}
    prices = rng.integers(100, 9000, 8) / 100
    rows["products"] = [{"title": f"Tea {n}", "price": price} for n, price in enumerate(prices)]
    for customer in range(1, CUSTOMERS + 1):
        name = "".join(rng.choice(list("aeklmnorstu"), 6)).title()
        rows["customers"].append(
            {
                "full_name": f"Ann {name}",
                "email": f"{name.lower()}@realmail.org",
                "password_hash": rng.bytes(16).hex(),
                "photo": b"real photo",
                "settings": {"news": bool(rng.integers(2)), "font": int(rng.integers(8, 30))},
                "age": int(rng.integers(18, 100)),
            }
        )
        for _ in range(rng.integers(1, 5)):
            order, total = len(rows["orders"]) + 1, 0
            for product in rng.choice(8, rng.integers(1, 4), replace=False).tolist():
                quantity, price = int(rng.integers(1, 5)), prices[product]
                line = {"product_id": product + 1, "quantity": quantity, "price": price}
                rows["items"].append({"order_id": order, **line})
                total += quantity * price
            placed = np.datetime64("2024-01-01") + rng.integers(300)
            dates = {"placed": placed.item(), "shipped": (placed + rng.integers(9)).item()}
            status = str(rng.choice(["new", "paid"]))
            rows["orders"].append(
                {"customer_id": customer, "status": status, "total": total, **dates}
            )
    with connect(url).connect() as connection:
        for name, each in rows.items():
            connection.execute(
                sa.Table(name, sa.MetaData(), autoload_with=connection).insert(), each
            )


@pytest.fixture(scope="module")
def real(postgresql):
    fill(url := postgresql.create(SHOP))
    return url


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("sql")


@pytest.fixture(scope="module")
def copy(postgresql, real, home):
    """The URL of the copy. Its model and reports, and what `generate` said, are at `home`."""
    url = postgresql.create()
    line = "generate --model m --json r.json --report r.html --seed 0 --max-time 0 --cover-enums"
    run_command(home, *line.split(), "--database", real, "--out", url)
    return url


@pytest.fixture
def run(synthtab, home):
    def at_home(line, *more):
        with chdir(home):
            return synthtab(line, *map(str, more))

    return at_home


def test_the_copy_has_the_constraints_and_its_totals_equal_their_lines(real, copy):
    constraints = """SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE connamespace = 'public'::regnamespace AND convalidated"""
    assert set(sql(copy, constraints)) == {
        each for each in sql(real, constraints) if each[0] != "alembic_version"
    }
    assert sql(copy, "SELECT count(*) FROM customers") == [(CUSTOMERS,)]
    assert sql(copy, UNEQUAL_TOTALS) == [(0,)]
    assert sql(copy, "SELECT DISTINCT jsonb_typeof(settings -> 'font') FROM customers") == [
        ("number",)
    ]


def test_no_real_person_is_in_the_copy(real, copy):
    for column in ("full_name", "email", "password_hash", "photo"):
        cells = f"SELECT {column}::text FROM customers"
        assert not set(sql(real, cells)) & set(sql(copy, cells))


def test_a_status_that_no_real_row_has_is_covered(copy):
    assert set(sql(copy, "SELECT status::text FROM orders")) == {("new",), ("paid",), ("disputed",)}


def test_an_application_can_add_rows_to_the_copy(copy):
    added = "INSERT INTO products (title, price) VALUES ('Mate', 3) RETURNING product_id"
    assert sql(copy, f"BEGIN;\n{added}") == [(9,)]


def test_what_is_left_behind_is_named_and_the_password_is_nowhere(copy, home):
    said = (home / "said").read_text("utf-8")
    assert "open_orders" in said
    assert "alembic_version" in said
    with zipfile.ZipFile(home / "m") as archive:
        model = archive.read("model.json").decode()
    written = [said, model, *((home / name).read_text("utf-8") for name in ("r.json", "r.html"))]
    assert not any(PASSWORD in text for text in written)
    assert b"real photo".hex() not in model


@pytest.mark.parametrize("engine", ["sqlite", "mysql", "duckdb"])
def test_a_saved_model_fills_any_engine_and_refills_it_only_if_told(
    run, copy, new_database, engine
):
    url = new_database(engine)
    assert run("sample --model m --scale 2 --seed 1 --out", url).status == 0
    assert sql(url, UNEQUAL_TOTALS) == [(0,)]
    refused = run("sample --model m --out", url)
    assert refused.status == 2
    assert "--replace" in refused.err
    assert sql(url, "SELECT count(*) FROM customers") == [(2 * CUSTOMERS,)]
    assert run("sample --model m --scale 0.5 --seed 1 --replace --out", url).status == 0
    assert sql(url, "SELECT count(*) FROM customers") == [(CUSTOMERS // 2,)]


def test_files_and_dataframes_meet_the_declarations_too(run, copy, home):
    assert run("sample --model m --seed 1 --out files").status == 0
    drawn = DatabaseSynthesizer.load(home / "m").sample(seed=1)
    for customers in (pd.read_csv(home / "files/customers.csv"), drawn["customers"]):
        assert customers.full_name.str.len().max() <= 14
        assert customers.email.is_unique
        assert all("font" in json.loads(cell) for cell in customers.settings)


def test_two_databases_are_compared_by_their_urls(run, real, copy, home):
    line = "evaluate --no-report --json e.json --exclude items --real"
    assert run(line, real, "--synthetic", copy).status == 0
    results = (home / "e.json").read_text("utf-8")
    assert '"orders"' in results
    assert '"quantity"' not in results


def test_one_table_or_one_query_is_a_plain_table(run, real, home):
    quick = "generate --no-report --max-time 0 --seed 0 --database"
    assert run(quick, real, "--table", "customers").status == 0
    assert pd.read_csv(home / "customers.synthetic.csv").full_name.str.len().max() <= 14
    query = "SELECT age, total FROM orders JOIN customers USING (customer_id)"
    assert run(quick, real, "--query", query, "--table", "sales", "--out", "sales.db").status == 0
    with closing(sqlite3.connect(home / "sales.db")) as made:
        assert list(pd.read_sql("SELECT * FROM sales", made)) == ["age", "total"]


def test_a_dropped_column_is_made_up_where_it_is_needed_and_may_be_absent(
    synthtab, new_database, tmp_path
):
    table = "CREATE TABLE t (id INTEGER PRIMARY KEY, n INT CHECK (n > 0), {})"
    columns = "code TEXT NOT NULL UNIQUE, doc TEXT CHECK (json_valid(doc)), pin INT DEFAULT 7"
    rows = ", ".join(f"({n}, {n % 3 + 1}, 'real{n}', '[1]', 1234)" for n in range(30))
    real = new_database("sqlite", f"{table.format(columns)};\nINSERT INTO t VALUES {rows}")
    drops = (f"[tables.t.columns.{name}]\ndrop = true\n" for name in ("code", "doc", "pin"))
    (tmp_path / "s.toml").write_text("".join(drops))
    inspected = synthtab("inspect --schema s.toml --out all.toml --database", real)
    assert (inspected.status, "is replaced" in inspected.err) == (0, False)
    assert '"n > 0",  # declared by the database' in (tmp_path / "all.toml").read_text()
    assert synthtab("fit --schema s.toml --max-time 0 --model m --database", real).status == 0
    for script in ("", table.format(columns)):
        assert synthtab("sample --model m --out", url := new_database("sqlite", script)).status == 0
        assert sql(url, "SELECT count(*), max(pin) FROM t WHERE code NOT LIKE 'real%'") == [(30, 7)]
    url = new_database("sqlite", table.format("more TEXT"))
    assert synthtab("sample --model m --out", url).status == 0


def test_the_source_is_never_the_destination(run, real):
    respelled = real.replace("postgresql:", "postgresql+psycopg:")
    refused = run("generate --replace --database", real, "--out", respelled)
    assert refused.status == 2
    assert "Training" not in refused.err
    assert sql(real, "SELECT count(*) FROM customers WHERE email LIKE '%realmail%'") == [
        (CUSTOMERS,)
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate URL", "goes after --database"),
        ("generate --table=URL", "goes after --database"),
        ("inspect --database URL --out URL", "goes after --database"),
        ("generate --database URL --table custmers", "The nearest is 'customers'"),
        ("generate --database URL --table customers --copy orders", "for a whole database"),
        ("generate --database URL --exclude nothing", "nothing"),
        ("generate --database URL --out folder --replace", "--replace is for"),
        ("generate --database URL --save-holdout held.db", "Give --save-holdout a folder"),
        ("generate --table shop.sqlite", "Give it as --database"),
        ("generate --database . --query SELECT", "runs on a SQL database"),
    ],
)
def test_a_mistake_is_named_without_the_password(run, real, line, cause):
    refused = run(line.replace("URL", real))
    assert refused.status == 2
    assert cause in refused.err
    assert PASSWORD not in refused.out + refused.err
