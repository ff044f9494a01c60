"""A copy keeps a database's keys and checks, whatever its networks have learned."""

import sqlite3
import uuid
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from synthtab.database.declared import declared_keys, with_declarations, with_table_declarations
from synthtab.database.file import read_database_options
from synthtab.database.finding import find_layout
from synthtab.database.options import DatabaseOptions, DeclaredKeys, ForeignKey
from synthtab.database.profile import DatabaseProfile
from synthtab.database.stages import rules_of
from synthtab.io.sql.source import SqlSource
from synthtab.io.sql.url import location
from synthtab.model.database.fit import fit_database
from synthtab.model.options import FitOptions
from synthtab.privacy.table import PrivateTable
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.database.layouts import check_sound, copied, links_of
from tests.schema.files import write_database_schema


@pytest.fixture
def read(tmp_path):
    """The frames and definitions of a database that does not enforce its foreign keys."""

    def filled(script, **rows):
        with closing(sqlite3.connect(path := tmp_path / "real.sqlite")) as database, database:
            database.executescript(script)
            for name, each in rows.items():
                marks = ", ".join("?" * len(each[0]))
                database.executemany(f"INSERT INTO {name} VALUES ({marks})", each)
        with closing(SqlSource(location(path))) as source:
            tables = {name: source.read(name) for name in source.tables}
        frames = {name: table.frame for name, table in tables.items()}
        return frames, {name: table.dialect.definition for name, table in tables.items()}

    return filled


def copy_of(script, frames, definitions):
    """Of untrained networks. SQLite takes it with all constraints on, and with nothing mended."""
    profile = DatabaseProfile(frames, with_declarations(DatabaseOptions(), frames, definitions)[0])
    check_sound(profile.tables.layout)
    model = fit_database(profile, FitOptions(max_time=0), 0, torch.device("cpu"))
    (made,) = model.frames(1, np.random.default_rng(0))
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(script)
        for name, frame in made.items():
            frame.to_sql(name, database, if_exists="append", index=False)
            assert len(frame) > len(frames[name]) / 2
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    return made


TENANTS = """
CREATE TABLE customers (tenant_id INT NOT NULL {0}, no INT NOT NULL, PRIMARY KEY (tenant_id, no));
CREATE TABLE products (tenant_id INT NOT NULL {0}, code TEXT, PRIMARY KEY (tenant_id, code));
CREATE TABLE orders (
    tenant_id INT NOT NULL, no INT NOT NULL, buyer INT NOT NULL, code TEXT NOT NULL,
    PRIMARY KEY (tenant_id, no), UNIQUE (tenant_id, buyer, code),
    FOREIGN KEY (tenant_id, buyer) REFERENCES customers,
    FOREIGN KEY (tenant_id, code) REFERENCES products
);"""


@pytest.mark.parametrize(("count", "has_table"), [(4, True), (4, False), (20, False)])
def test_composite_keys_that_share_a_tenant(read, count, has_table):
    rng, tenants = np.random.default_rng(0), range(1, count + 1)
    codes = {t: [f"P{n:02}" for n in rng.choice(40, 8, replace=False)] for t in tenants}
    rows = {
        "customers": [(t, n) for t in tenants for n in range(1, 9)],
        "products": [(t, code) for t in tenants for code in codes[t]],
        "orders": [
            (t, n + 1, pair // 8 + 1, codes[t][pair % 8])
            for t in tenants
            for n, pair in enumerate(rng.choice(64, 10, replace=False).tolist())
        ],
    }
    script = TENANTS.format("REFERENCES tenants" * has_table)
    if has_table:
        script += "CREATE TABLE tenants (tenant_id INTEGER PRIMARY KEY);"
        rows["tenants"] = [(t,) for t in tenants]
    copy_of(script, *read(script, **rows))


FIRM = """
CREATE TABLE teams (id INTEGER PRIMARY KEY, head INT NOT NULL UNIQUE REFERENCES staff);
CREATE TABLE staff (
    id INTEGER PRIMARY KEY, team INT NOT NULL REFERENCES teams, boss INT NOT NULL REFERENCES staff,
    relief INT NOT NULL UNIQUE REFERENCES staff, age INT NOT NULL, bonus INT NOT NULL, photo BLOB,
    CHECK (age BETWEEN 16 AND 70), CHECK (age >= 18 OR bonus = 0), CHECK (id > 0)
);
CREATE TABLE desks (
    sitter INT PRIMARY KEY REFERENCES staff, floor INT NOT NULL, seat INT NOT NULL,
    UNIQUE (floor, seat)
);"""


def test_cycles_that_may_not_be_null_and_links_that_are_one_to_one(read):
    rng = np.random.default_rng(0)
    ages = rng.integers(16, 71, 60).tolist()
    made = copy_of(
        FIRM,
        *read(
            FIRM,
            teams=[(n, n) for n in range(1, 21)],
            staff=[
                (n, n % 20 + 1, max(n // 2, 1), n % 60 + 1, age, n * (age >= 18), b"\x89PNG")
                for n, age in enumerate(ages, 1)
            ],
            desks=[(n + 1, n // 9, n % 9) for n in range(40)],
        ),
    )
    assert made["staff"].photo.isna().all()


def test_keys_that_are_uuids_or_bytes_are_invented_as_such_in_a_tiny_table(read):
    script = """CREATE TABLE kinds (id BLOB PRIMARY KEY, name TEXT);
        CREATE TABLE staff (id UUID PRIMARY KEY, kind BLOB REFERENCES kinds);"""
    rng = np.random.default_rng(0)
    kinds = [(rng.bytes(16), name) for name in ("Temp", "Intern")]
    staff = [(str(uuid.UUID(bytes=rng.bytes(16))), kinds[n % 2][0]) for n in range(4)]
    made = copy_of(script, *read(script, kinds=kinds, staff=staff))
    assert {key for key, _ in kinds}.isdisjoint(map(bytes.fromhex, made["kinds"].id))
    assert {uuid.UUID(key).version for key in made["staff"].id} == {4}


SHOP = """
CREATE TABLE countries (iso CHAR(2) PRIMARY KEY, name TEXT, zone INT);
CREATE TABLE users (
    login TEXT PRIMARY KEY, home CHAR(2) REFERENCES countries, born CHAR(2) REFERENCES countries,
    depot INT REFERENCES depots (id), zone INT REFERENCES countries (zone),
    branch VARCHAR(4), phone VARCHAR(10), password CHAR(32),
    first_name TEXT CHECK (length(first_name) < 9),
    plan TEXT CHECK (plan IN ('free', 'paid', 'vip')), age INT CHECK (age BETWEEN 0 AND 120)
);
CREATE TABLE notes (id INTEGER PRIMARY KEY, author TEXT REFERENCES users, iso CHAR(2));"""


@pytest.fixture
def shop(read):
    rng, codes = np.random.default_rng(0), ["NA", "US", "DE", "FR", "NO", "IT", "GB", "ES"]
    users = pd.DataFrame(
        {
            "login": [f"user{n}x" for n in range(100)],
            "home": rng.choice(codes, 100),
            "born": rng.choice(codes, 100),
            "depot": rng.choice([7, 14, 90], 100),
            "zone": rng.integers(2, size=100),
            "branch": rng.choice(["1200", "3405", "7781"], 100),
            "phone": rng.integers(2 * 10**9, 9 * 10**9, 100).astype(str),
            "password": rng.choice([rng.bytes(16).hex() for _ in range(3)], 100),
            "first_name": rng.choice(["Mary", "John", "Linda"], 100),
            "plan": rng.choice(["free", "paid", None], 100),
            "age": rng.integers(18, 80, 100),
        }
    )
    return read(
        SHOP,
        countries=[(code, f"Land of {code}", n % 2) for n, code in enumerate(codes)],
        users=users.astype(object).to_numpy().tolist(),
        notes=[(n, f"nobody{n}", codes[n % 8]) for n in range(40)],
    )


def test_types_settle_kinds_and_broken_keys_are_notices(shop):
    options, notices = with_declarations(DatabaseOptions(), *shop)
    schema = DatabaseProfile(shop[0], options).schema
    assert links_of(schema.source) == {
        "users.home reference countries",
        "users.born reference countries",
        "notes.author reference users",
        "notes.iso reference countries",
    }
    assert copied(schema.source) == {"countries"}
    assert {column.name: column.kind for column in schema.schemas["users"].columns} == {
        **dict.fromkeys(["depot", "zone", "password"], "key"),
        **{"login": "username", "branch": "code", "phone": "phone", "first_name": "first_name"},
        **{"plan": "category", "age": "integer"},
    }
    said = " ".join([*notices, *schema.notices])
    assert all(each in said for each in ("“zone”, but 6 rows", "40 orphans", "length(first_name)"))
    assert "schema file" not in " ".join(notices)


def test_min_and_max_hold_in_a_table_of_a_database(shop):
    asked = DatabaseOptions({"users": Overrides({"age": {"max": 60}})})
    profile = DatabaseProfile(shop[0], with_declarations(asked, *shop)[0])
    assert {"age >= 0", "age <= 60"} <= set(rules_of(profile)["users"])


def test_a_few_rows_that_match_nothing_are_not_refused(shop):
    frames, definitions = shop
    few = {name: frame.head(2) for name, frame in frames.items()}
    layout = find_layout(few, declared_keys(DatabaseOptions(), definitions))
    assert {"users.home", "notes.author"} <= {link.name for link in layout.links}


def test_the_schema_file_overrules_and_can_be_read_back(shop, tmp_path):
    asked = DatabaseOptions(
        {"users": Overrides({"branch": {"kind": "integer"}})},
        keys={"users": DeclaredKeys(links=(ForeignKey(("born",), ""),))},
    )
    options = with_declarations(asked, *shop)[0]
    assert with_declarations(options, *shop)[0].keys == options.keys
    schema = DatabaseProfile(shop[0], options).schema
    assert "users.born" not in {link.name for link in schema.source.links}
    assert schema.schemas["users"].measures["branch"] == "number"
    write_database_schema(schema, tmp_path / "schema.toml", options)
    again = with_declarations(read_database_options(tmp_path / "schema.toml"), *shop)[0]
    assert DatabaseProfile(shop[0], again).schema.source.links == tuple(
        replace(link, reason="it was declared so") for link in schema.source.links
    )


def test_a_private_fit_takes_lists_and_bounds_as_public(shop):
    frame, definition = (each["users"] for each in shop)
    options, _ = with_table_declarations(SchemaOptions(subject=""), frame, definition, True)
    domains = PrivateTable(TableProfile(frame, options)).domains
    assert domains["plan"].values == ("free", "paid", "vip", None)
    assert (domains["age"].low, domains["age"].high) == (0, 120)


def test_a_boolean_key_is_no_identifier(read):
    frames, definitions = read("CREATE TABLE one (id BOOLEAN PRIMARY KEY, n INT)", one=[(1, 5)])
    options, _ = with_declarations(DatabaseOptions(), frames, definitions)
    assert not DatabaseProfile(frames, options).schema.schemas["one"].identifiers
