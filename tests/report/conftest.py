"""Real evaluations of small simulated tables, each made once."""

from dataclasses import dataclass, field, replace
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from synthtab.database.layout import Layout
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.evaluation.database.run import evaluate_database
from synthtab.report import (
    DatabaseProvenance,
    NetworkFit,
    Provenance,
    TrainingPoint,
    Treatment,
    render_html,
)
from synthtab.rules import parse_rules
from synthtab.schema import infer_schema
from tests.evaluation.database import shop as store
from tests.evaluation.people import judged
from tests.evaluation.relational.shop import SHOP, judged_as, scrambled, shop

HOSTILE = (
    "<script>document.title='run'</script>",
    '"><img src=planted.png>',
    "</style></title>&amp;",
    "$x^{2}$ and $\\broken{$",
    "{{ 7 * 7 }} {% raw %}",
    "顧客の名前 🙂",
    "מחיר",
    "W" * 150,
)

PROVENANCE = Provenance(
    seed=987654,
    device="cpu",
    fit_seconds=12.34,
    training_rows=270,
    validation_rows=30,
    steps=300,
    ending="converged",
    memorisation=0.54,
    memorisation_limit=0.63,
    kept_step=200,
    curve=(
        TrainingPoint(100, 9.5, 9.6, 0.51),
        TrainingPoint(200, 8.1, 8.4, 0.54),
        TrainingPoint(300, 7.9, 8.5, 0.58),
    ),
    columns=(Treatment("plan", "category", "modelled; rare categories replaced", 0.012),),
    notices=("The fit had few rows.",),
)
DATABASE_PROVENANCE = DatabaseProvenance(
    seed=7,
    device="cpu",
    fit_seconds=12.34,
    networks=(
        NetworkFit("orders", 500, 300, "converged", 0.54, 0.63),
        NetworkFit("staff", 3, 0, "planned"),
    ),
)


def orders(seed, rows=300):
    rng = np.random.default_rng(seed)
    plan = rng.choice(["Basic", "Plus", "Pro"], rows)
    price = np.round(rng.lognormal(2 + 2 * (plan == "Pro"), 0.5), 2)
    return pd.DataFrame(
        {
            "email": [f"buyer{seed}.{row}@example.com" for row in range(rows)],
            "ordered": pd.Timestamp("2021-01-01")
            + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "price": price,
            "total": price + np.where(rng.random(rows) < 0.4, 0, rng.integers(1, 60, rows)),
            "plan": plan,
        }
    )


def hostile(seed, rows=200):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, len(HOSTILE), rows)
    table = pd.DataFrame({name: codes + rng.normal(size=rows).round(2) for name in HOSTILE})
    table[HOSTILE[-1]] = np.take(HOSTILE, codes)
    table[HOSTILE[-2]] *= 1.234e15
    return table


def wide(seed, rows=60):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, 80)).round(2)
    table = pd.DataFrame(numbers).add_prefix("measurement ")
    for name in table.columns[::2]:
        table[name] = rng.choice([f"grade {letter}" for letter in "ABCDEF"], rows)
    return table


def shuffled(table):
    rng = np.random.default_rng(0)
    return table.apply(lambda column: rng.permutation(column.to_numpy()))


def _three(make, change=lambda table: table):
    return make(0), change(make(1)), make(2)


CASES = {
    "fresh": lambda: _three(orders),
    "copy": lambda: (orders(0), orders(0), orders(2)),
    "shuffled": lambda: _three(orders, shuffled),
    "no holdout": lambda: (orders(0), orders(1), None),
    "few rows": lambda: _three(lambda seed: orders(seed, 25)),
    "no rows": lambda: _three(orders, lambda table: table.head(0)),
    "one column": lambda: _three(lambda seed: orders(seed)[["price"]]),
    "only identifiers": lambda: _three(lambda seed: orders(seed)[["email"]]),
    "broken": lambda: _three(
        orders,
        lambda table: table.drop(columns="ordered").assign(price=None, total="n/k", plan="Gold"),
    ),
    "hostile": lambda: _three(hostile, shuffled),
    "wide": lambda: _three(wide),
}
HISTORY_CASES = {
    "scrambled": (SHOP, scrambled),
    "no key": (SHOP, lambda table: table.drop(columns="customer_id")),
    "independent rows": (None, pd.DataFrame.copy),
}


def _ruined_shop():
    """Its staff go by a hostile name and are the real ones, and much else is missing."""

    def renamed(tables):
        return {HOSTILE[0] if name == "staff" else name: each for name, each in tables.items()}

    def relinked(link):
        names = {end: getattr(link, end) for end in ("table", "parent")}
        return replace(link, **{end: HOSTILE[0] for end in names if names[end] == "staff"})

    layout = Layout(renamed(store.LAYOUT.tables), tuple(map(relinked, store.LAYOUT.links)))
    real, copy = store.shop(60, 0), store.shuffled(store.shop(60, 1), "orders", "customer_id")
    copy |= {"staff": real["staff"], "lines": copy["lines"].drop(columns="amount")}
    copy["audit"] = copy.pop("loans")
    return evaluate_database(
        DatabaseProfile(renamed(real), DatabaseOptions(), layout), renamed(copy)
    )


@cache
def _evaluation(case):
    if case == "shop":
        return evaluate_database(store.profile(), store.FRESH, store.HOLDOUT)
    if case == "ruined shop":
        return _ruined_shop()
    if case in HISTORY_CASES:
        hierarchy, change = HISTORY_CASES[case]
        return judged_as(hierarchy, shop(60, 0), change(shop(60, 1)), shop(20, 2))
    real, synthetic, holdout = CASES[case]()
    schema = infer_schema(real)
    rules = parse_rules("price <= total", schema.measures) if "total" in real else ()
    targets = real.columns[-1:].tolist() if len(schema.measures) > 1 else ()
    return judged(real, synthetic, holdout, schema=schema, rules=rules, targets=targets)


@cache
def _html(case):
    title = HOSTILE[2] + HOSTILE[-1] if case == "hostile" else "orders.csv"
    provenance = DATABASE_PROVENANCE if case.endswith("shop") else PROVENANCE
    return render_html(_evaluation(case), provenance, title=title)


@dataclass
class Page(HTMLParser):
    """A page's tags with their attributes, and the text that a reader sees."""

    tags: list = field(default_factory=list)
    pieces: list = field(default_factory=list)

    def __post_init__(self):
        super().__init__()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem != "style":
            self.pieces.append(data)

    @property
    def text(self):
        return " ".join(" ".join(self.pieces).split())

    def attributes(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def _parse(html):
    page = Page()
    page.feed(html)
    return page


@pytest.fixture(params=[*CASES, *HISTORY_CASES])
def case(request):
    return request.param


@pytest.fixture(scope="session")
def evaluation_of():
    return _evaluation


@pytest.fixture(scope="session")
def html_of():
    return _html


@pytest.fixture
def parse():
    return _parse


@pytest.fixture
def provenance():
    return PROVENANCE


@pytest.fixture
def hostile_texts():
    return HOSTILE
