"""A private fit of a database: the unit is a subject with all its rows, in all its tables."""

import json
import math
import zipfile
from dataclasses import replace
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
import torch

from synthtab import DatabaseSynthesizer, SynthtabError
from synthtab.codecs import HistoryEncoder
from synthtab.core.cells import Cells
from synthtab.core.records import from_json, to_json
from synthtab.database.finding import find_layout
from synthtab.database.holdout import split
from synthtab.database.options import DatabaseOptions
from synthtab.database.picking import depths
from synthtab.database.planning.planner import Planner
from synthtab.database.planning.steps import Birth
from synthtab.database.profile import DatabaseProfile
from synthtab.database.tables import RelatedTables
from synthtab.nn import Network, sized
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.database.disclosure import DatabaseDisclosure
from synthtab.privacy.database.fields import ThriftyFinder
from synthtab.privacy.database.findings import StatedFindings
from synthtab.privacy.database.stages import PrivateStage
from synthtab.privacy.database.tables import PrivateDatabase
from synthtab.privacy.database.wording import taken_as_public
from synthtab.privacy.dpsgd import ClippedSum
from synthtab.privacy.ledger import Budget, Entry, Ledger
from synthtab.privacy.table import count_column
from synthtab.runtime.pool import WorkerPool
from synthtab.schema import Overrides
from synthtab.schema.domains import Domain
from tests.database.databases import assert_sound
from tests.making import shaken

CPU = torch.device("cpu")
OPTIONS = DatabaseOptions(copy=("products",), is_private=True)
CUSTOMERS = 250
SCHEMA = """
[tables.orders.rules]
keep = ["total = sum(lines.price)", "customers.joined <= placed"]

[tables.lines.rules]
keep = ["price = products.list_price"]
"""


def shop():
    """Each customer has up to two orders, which staff may take. Some orders are of guests."""
    rng = np.random.default_rng(0)
    prices, joined = np.array(["1.25", "3.10", "7.95", "12.40"]), rng.integers(0, 300, CUSTOMERS)
    buyers = np.append(np.arange(CUSTOMERS).repeat(rng.integers(0, 3, CUSTOMERS)), [-1] * 60)
    orders = np.arange(len(buyers)).repeat(rng.integers(1, 3, len(buyers)))
    wares, sellers = rng.integers(4, size=len(orders)), rng.integers(-3, 8, len(buyers))
    days = joined[buyers] + rng.integers(0, 60, len(buyers))
    tables = {
        "customers": {
            "customer_id": [f"C{7000 + n}" for n in range(CUSTOMERS)],
            "segment": rng.choice(["home", "trade"], CUSTOMERS),
            "joined": (np.datetime64("2023-01-01") + joined).astype(str),
        },
        "lines": {
            "order_id": [f"SO{3000 + order}" for order in orders],
            "product_id": [f"P{ware}" for ware in wares],
            "price": prices[wares],
        },
        "orders": {
            "order_id": [f"SO{3000 + n}" for n in range(len(buyers))],
            "customer_id": [f"C{7000 + n}" * int(n >= 0) for n in buyers],
            "staff_id": [f"E{n}" * int(n >= 0) for n in sellers],
            "placed": (np.datetime64("2023-01-01") + days).astype(str),
            "total": [f"{t:.2f}" for t in np.bincount(orders, prices.astype(float)[wares])],
        },
        "products": {"product_id": ["P0", "P1", "P2", "P3"], "list_price": prices},
        "staff": {
            "staff_id": [f"E{n}" for n in range(8)],
            "manager_id": ["", "E0", "E0", "E0", "E1", "E1", "E2", "E2"],
        },
    }
    return {name: pd.DataFrame(columns, dtype=str) for name, columns in tables.items()}


def with_canary(frames):
    """A first customer with a rare label, far dates, 900 orders, a huge total and a lost seller."""
    orders = [f"SO{9000 + n}" for n in range(900)]
    own = {
        "customers": {"customer_id": ["C9973"], "segment": "Platinum", "joined": "1971-03-09"},
        "orders": {
            "order_id": orders,
            "customer_id": "C9973",
            "staff_id": ["E977", *["E7"] * 899],
            "placed": (np.datetime64("1974-03-09") + np.arange(900)).astype(str),
            "total": ["987654321.25", *["1.25"] * 899],
        },
        "lines": {"order_id": orders[:300], "product_id": ["", *["P0"] * 299], "price": "1.25"},
    }
    added = {n: pd.concat([pd.DataFrame(own[n]), frames[n]], ignore_index=True) for n in own}
    return frames | added


def private(frames, options=OPTIONS):
    return PrivateDatabase(DatabaseProfile(frames, options))


@pytest.fixture(scope="module")
def plain():
    return private(shop())


@pytest.fixture(scope="module")
def planted():
    return private(with_canary(shop()))


@pytest.fixture(scope="module")
def known(planted):
    return DatabaseDisclosure(planted, Budget(30), "trade")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    (folder / "schema.toml").write_text(SCHEMA)
    model = DatabaseSynthesizer(0, epsilon=10, copy="products", schema=folder / "schema.toml")
    model.fit(with_canary(shop())).save(folder / "m")
    return folder / "m"


@pytest.fixture(scope="module")
def made(saved):
    return DatabaseSynthesizer.load(saved).sample(seed=0)


def test_one_ledger_adds_up_for_all_the_tables(known):
    ledger = known.ledger
    assert 29.9 < ledger.epsilon == math.fsum(entry.epsilon for entry in ledger.entries) <= 30
    assert ledger.delta == math.fsum(entry.delta for entry in ledger.entries) <= 1e-6
    used = {(entry.table, entry.column) for entry in ledger.entries[:-1]}
    assert {table for table, _ in used} == {"customers", "orders", "lines", "staff"}
    assert used >= {("orders", "count(lines)"), ("orders", "staff_id"), ("lines", "product_id")}
    assert "one row of each of 'customers' and 'staff'" in ledger.claim


def test_a_ledger_of_one_table_from_before_databases_still_opens():
    entries = (Entry("training", None, 1.0),)
    stored = to_json(ledger := Ledger(1.0, 1e-6, "id", 10, 2, entries, ()))
    del stored["roots"], stored["entries"][0]["table"]
    assert from_json(Ledger, stored) == ledger


def test_neighbours_have_the_same_public_schema_and_plan(plain, planted):
    def public(real):
        births = {name: Birth(name, 100) for name in real.public}
        plan = Planner(StatedFindings(real.schema, real.asked, births, real.numberings)).plan()
        return to_json((real.schema, plan)), list(taken_as_public(real))

    assert public(plain) == public(planted)


def test_a_canary_leaves_no_mark_on_what_is_released(planted, known):
    fits = known, *(DatabaseDisclosure(planted, Budget(30), "trade") for _ in range(4))
    codecs = [{n: c for each in fit.stages for n, c in each.codec.columns.items()} for fit in fits]

    def span(name):
        """A canary would stretch that of every fit, and noise does so in about one in 100."""
        return tuple(np.median([each[name].span for each in codecs], axis=0))

    assert all(set(each["segment"].field.labels) == {"home", "trade"} for each in codecs)
    assert span("count(orders)") == (0, 2)
    assert span("total")[1] < 100
    assert span("placed")[0] > pd.Timestamp("2015").timestamp()
    nullable = {link.name for link in known.schema.layout.links if link.nullable}
    assert nullable == {"orders.customer_id", "orders.staff_id"}
    births = {step.table: step for step in known.plan.steps if isinstance(step, Birth)}
    assert births["orders"].size == pytest.approx(len(shop()["orders"]), rel=0.3)


def test_a_canary_reaches_neither_the_model_file_nor_the_copy(saved, made):
    with zipfile.ZipFile(saved) as archive:
        stored = archive.read("model.json").decode()
    written = "".join(frame.to_csv() for frame in made.values())
    for mark in "Platinum", "C9973", "C70", "SO3", "SO9", "E977", "987654321", "1971-", "1974-":
        assert mark not in stored + written
    assert made["orders"].customer_id.replace("", None).value_counts().max() < 5
    manifest = json.loads(stored)["database"]
    assert manifest["options"] is manifest["fit_options"] is None
    assert manifest["ledger"]["epsilon"] <= 10


def test_keys_are_sound_and_declared_ties_and_rules_are_kept(plain, made):
    assert_sound(made, plain.schema.source)
    assert made["products"].equals(shop()["products"])
    lines = made["lines"].merge(made["products"])
    assert len(lines) == len(made["lines"]) > 50
    assert (lines.price == lines.list_price).all()
    sums = lines.price.astype(float).groupby(lines.order_id).sum()
    orders = made["orders"].set_index("order_id")
    np.testing.assert_allclose(orders.total[sums.index].astype(float), sums)
    orders = orders.merge(made["customers"])
    assert (orders.joined <= orders.placed).all()
    managers = RelatedTables(made, plain.layout).pointers(plain.layout.link("staff.manager_id"))
    assert depths(managers) is not None  # so there are no loops


def examples(real, known):
    """For each stage of the customers' tables: all its rows, encoded, and the stage."""
    linked = known.plan.completed(real.linked, known.schema.layout)
    flags = {table: dict.fromkeys(real.flags(table), ()) for table in real.public}
    for each in (each for each in known.stages if each.rows.stage.table != "staff"):
        stage = PrivateStage(each.rows.stage, known.plan, real, linked, flags)
        encoder = HistoryEncoder(each.codec, stage.nesting, stage.rows, WorkerPool(CPU))
        yield encoder.encode(np.arange(len(stage.nesting))), stage, each.codec


def test_no_subject_changes_the_examples_of_another(plain, planted, known):
    frames = shop()
    fewer_staff = private(frames | {"staff": frames["staff"][:-1]})
    found = (examples(real, known) for real in (plain, planted, fewer_staff))
    for (one, _, _), (more, stage, _), (other, _, _) in zip(*found, strict=True):
        torch.testing.assert_close(one, more.take(torch.tensor(stage.owners != 0)))
        torch.testing.assert_close(one, other)


def test_one_subject_changes_a_clipped_sum_by_at_most_the_bound(planted, known):
    for batch, stage, codec in examples(planted, known):
        rows, generator = stage.units.batch(1), torch.Generator().manual_seed(0)
        assert (stage.owners[rows] == np.unique(stage.owners)).all()
        network = shaken(Network(codec.slots, sized("trade", 8), generator, codec.cues), generator)
        whole, without = (
            ClippedSum(network, 0.5).of(batch.take(torch.tensor(each)), 8)
            for each in (rows[:8], rows[1:8])
        )
        assert 0 < (whole - without).norm() <= 0.5


def test_orphans_are_not_used_and_a_row_with_a_blank_owner_is_a_subject(plain):
    frames = shop()
    is_lost = frames["orders"].customer_id == frames["orders"].customer_id[0]
    lost = frames["orders"].assign(customer_id=frames["orders"].customer_id.mask(is_lost, "C1"))
    real = private(frames | {"orders": lost})
    assert len(plain.units("orders")) == lost.customer_id.nunique() - 1 + 60
    assert len(real.units("lines")) == len(plain.units("lines")) - 1
    assert (
        real.linked["lines"].size == (~frames["lines"].order_id.isin(lost.order_id[is_lost])).sum()
    )


def test_no_subject_changes_which_others_are_held_out():
    held = [split(frames, OPTIONS, 0.3, 0)[1] for frames in (shop(), with_canary(shop()))]
    one, other = ({*each["customers"].customer_id} - {"C9973"} for each in held)
    assert one == other != set()


def test_a_list_that_is_not_copied_is_no_subject():
    towns = pd.DataFrame(
        {"town_id": np.arange(1, 27), "name": [f"{c}ton" for c in ascii_uppercase]}
    )
    accounts = pd.DataFrame({"account_id": np.arange(500, 760), "town_id": [*towns.town_id] * 10})
    layout = find_layout({"towns": towns, "accounts": accounts}, DatabaseOptions(is_private=True))
    assert layout.roots == ["towns", "accounts"]
    assert layout.links_from("accounts", "reference")


def test_a_thin_share_still_finds_numbers_that_are_spread_widely():
    numbers = np.random.default_rng(0).lognormal(5, 1.5, 4000).round()
    finder = ThriftyFinder(Accountant(Budget(1), 100), count_column("x"), 0.008)
    cells, scores = Cells.of_numbers(np.append(numbers, 1e12)), np.array([-0.674, 0, 0.674])
    fields = [finder.codec(cells, Domain()).field for _ in range(3)]
    quartiles = np.median([field.quantile_map.number(scores) for field in fields], axis=0)
    assert (numbers[:, None] < quartiles).mean(0) == pytest.approx([0.25, 0.5, 0.75], abs=0.2)
    assert max(field.span[1] for field in fields) < 1e7


def test_a_lookup_is_refused_and_so_is_copying_everything():
    with pytest.raises(SynthtabError, match="would protect nothing"):
        private({"products": shop()["products"]})
    options = replace(OPTIONS, tables={"lines": Overrides(rules=("product_id -> price",))})
    with pytest.raises(SynthtabError, match="pairs would be read from the rows"):
        DatabaseDisclosure(private(shop(), options), Budget(1), "trade")
