import contextlib
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.core.cells import DAY, Cells
from synthtab.core.records import from_json, to_json
from synthtab.database.layout import Layout, Link, TableLayout
from synthtab.database.linked import LinkedTable
from synthtab.database.ties import AnyTie, find_ties, is_tie, parse_tie, stated_ties
from tests.making import table

LAYOUT = Layout(
    {"products": TableLayout(copied=True)}
    | dict.fromkeys(["customers", "orders", "lines", "payments"], TableLayout()),
    (
        Link("orders", ("customer_id",), "customers", ("id",), "owner"),
        Link("lines", ("order_id",), "orders", ("id",), "owner"),
        Link("lines", ("product_id",), "products", ("id",)),
        Link("payments", ("order_id",), "orders", ("id",), "owner"),
        Link("customers", ("referrer",), "customers", ("id",), "late", nullable=True),
        Link("customers", ("payer",), "customers", ("id",), "late", nullable=True),
    ),
)
TIMES = ("placed", "last", "first_day")


class Shop:
    """Tables with no tie between them, until a test adds one."""

    def __init__(self, customers=150, orders=400):
        rng = self.rng = np.random.default_rng(0)
        self.sizes = {"products": 30, "customers": customers, "orders": orders}
        self.customer = np.sort(rng.integers(customers, size=orders))
        self.order, self.paid = (np.repeat(range(orders), rng.integers(1, 4, orders)) for _ in "ab")
        lines = len(self.order)
        self.sizes |= {"lines": lines, "payments": len(self.paid)}
        self.product, self.referrer = (
            rng.integers(30, size=lines),
            rng.integers(-1, customers // 3, customers),
        )
        self.list_price, self.price, self.freight = map(self.money, (30, lines, lines))
        self.quantity, self.discount = rng.integers(1, 6, lines), rng.choice([0, 0.05, 0.15], lines)
        self.placed = 1.6e9 + rng.integers(10**8, size=orders)
        self.currency = rng.choice(["EUR", "USD", "CHF"], customers)
        self.columns = {
            "products": {"price": self.list_price},
            "customers": {"currency": self.currency, "age": rng.integers(18, 80, customers)},
            "orders": {"placed": self.placed, "shipping": self.money(orders), "tax": [0] * orders},
            "lines": {n: getattr(self, n) for n in ("price", "freight", "quantity", "discount")},
            "payments": {"amount": self.money(len(self.paid)), "fee": [0] * len(self.paid)},
        }

    def money(self, count):
        return self.rng.integers(100, 9000, count) / 100

    def per_order(self, amounts):
        return np.bincount(self.order, amounts).round(2)

    def per_customer(self, amounts):
        return np.bincount(self.customer, amounts, self.sizes["customers"]).round(2)

    def extreme(self, function):
        values = np.full(self.sizes["customers"], np.nan)
        function.at(values, self.customer, self.placed)
        return values

    def pay(self, totals):
        amounts = (totals[self.paid] * self.rng.uniform(0.1, 0.4, len(self.paid))).round(2)
        lasts = np.flatnonzero(np.diff(self.paid, append=-1))
        amounts[lasts] += totals - np.bincount(self.paid, amounts)
        return self.add("payments", amount=amounts.round(2))

    def add(self, name, **columns):
        self.columns[name] |= columns
        return self

    def build(self):
        nobody = np.full(len(self.referrer), -1)
        pointers = [self.customer, self.order, self.product, self.paid, self.referrer, nobody]
        linked, measures = {}, {}
        for name, columns in self.columns.items():
            rows, measures[name] = table(TIMES, **columns)
            own = zip(LAYOUT.links, pointers, strict=True)
            linked[name] = LinkedTable(
                self.sizes[name], rows, {k.name: p for k, p in own if k.table == name}
            )
        return linked, measures

    def ties(self, **options):
        linked, measures = self.build()
        return find_ties(linked, LAYOUT, measures, 5, **options)

    def texts(self, **options):
        return [str(tie) for tie in self.ties(**options)]


S = Shop()
NET = S.price * S.quantity * (1 - S.discount)
COUNTS = np.bincount(S.customer, minlength=150)
PLANTED = {
    "x = products.price": ("lines", S.list_price[S.product]),
    "x = customers.currency": ("lines", S.currency[S.customer[S.order]]),
    "x = count(orders)": ("customers", COUNTS),
    "x = count(orders) or blank": ("customers", np.where(COUNTS, COUNTS, np.nan)),
    "x = count(customers) via customers.referrer": (
        "customers",
        np.bincount(S.referrer + 1, minlength=151)[1:],
    ),
    "x = sum(lines.quantity)": ("orders", S.per_order(S.quantity)),
    "x = sum(lines.price * lines.quantity)": ("orders", S.per_order(S.price * S.quantity)),
    "x = sum(lines.freight + lines.price)": ("orders", S.per_order(S.price + S.freight)),
    "x = sum(lines.price * lines.quantity - lines.freight)": (
        "orders",
        S.per_order(S.price * S.quantity - S.freight),
    ),
    "x = sum(lines.price * lines.quantity * (1 - lines.discount))": ("orders", S.per_order(NET)),
    "x = sum(round(lines.price * lines.quantity * (1 - lines.discount), 2))": (
        "orders",
        S.per_order(NET.round(2)),
    ),
    "x = sum(lines.product_id.price * lines.quantity)": (
        "orders",
        S.per_order(S.list_price[S.product] * S.quantity),
    ),
    "x = sum(lines.price)": ("customers", S.per_customer(S.per_order(S.price))),
    "x = mean(lines.price)": ("orders", (S.per_order(S.price) / np.bincount(S.order)).round(2)),
    "last = max(orders.placed)": ("customers", S.extreme(np.fmax)),
    "first_day = date(min(orders.placed))": ("customers", S.extreme(np.fmin) // DAY * DAY),
}


@pytest.mark.parametrize("text", PLANTED)
def test_a_planted_tie_is_found_read_back_stored_and_kept(text):
    (name, values), column = PLANTED[text], text.split()[0]
    shop = Shop().add(name, **{column: values})
    linked, measures = shop.build()
    (tie,) = shop.ties()
    assert (str(tie), tie.table, tie.column, tie.is_learned) == (text, name, column, False)
    assert shop.ties(declared={name: [text, "age > 0"]}) == (tie,)
    assert shop.ties(off={name: [text]}) == ()
    assert from_json(AnyTie, to_json(tie)) == tie

    needed = deepcopy(linked)
    for each, rows in needed.items():
        for kept in (rows.rows, rows.pointers):
            for key in [key for key in kept if (each, key) not in tie.inputs(LAYOUT)]:
                del kept[key]
    real, cells = linked[name].rows[column], tie.cells(needed, LAYOUT)
    np.testing.assert_allclose(cells.numbers, real.numbers, atol=0.0301)
    linked[name].rows[column] = cells
    assert not tie.broken(linked, LAYOUT).any()
    linked[name].rows[column] = cells[np.roll(np.arange(len(cells)), 75)]
    assert tie.broken(linked, LAYOUT).mean() > 0.3
    assert str(stated_ties(LAYOUT, measures, {name: [text]})[0]) == text


def test_accidents_are_no_ties():
    assert Shop().texts() == []
    tiny = Shop(customers=3, orders=4)
    assert tiny.add("orders", x=tiny.per_order(tiny.price)).texts() == []
    firsts = S.price[np.flatnonzero(np.diff(S.order, prepend=-1))]
    assert Shop().add("orders", x=firsts).texts() == []


def test_a_few_subjects_with_many_products_are_evidence_enough():
    shop = Shop(customers=6)
    prices = shop.list_price // 30
    assert shop.add("products", price=prices).add("lines", x=prices[shop.product]).texts() == [
        "x = products.price"
    ]


def test_empty_tables_have_no_ties():
    linked, measures = Shop().build()
    for name in ("lines", "payments"):
        old = linked[name]
        parts = (
            {key: value[:0] for key, value in each.items()} for each in (old.rows, old.pointers)
        )
        linked[name] = LinkedTable(0, *parts)
    assert find_ties(linked, LAYOUT, measures) == ()
    (tie,) = stated_ties(LAYOUT, measures, {"orders": ["shipping = sum(lines.price)"]})
    assert not tie.cells(linked, LAYOUT).numbers.any()
    (tie,) = stated_ties(LAYOUT, measures, {"payments": ["sum(payments.amount) = shipping"]})
    assert len(tie.cells(linked, LAYOUT)) == 0


@pytest.mark.parametrize(("dirty", "found"), [(3, 1), (12, 0)])
def test_only_a_few_exceptions_are_allowed(dirty, found):
    totals = S.per_order(S.price)
    totals[:dirty] += 1
    assert len(Shop().add("orders", x=totals).ties()) == found


def test_a_copy_is_not_taken_for_a_mean_and_ties_come_after_what_they_need():
    totals = S.per_order(S.list_price[S.product] * S.quantity)
    shop = Shop().add("customers", worth=S.per_customer(totals)).add("orders", total=totals)
    shop.add(
        "lines", price=S.list_price[S.product], fee=shop.columns["orders"]["shipping"][S.order]
    )
    assert shop.pay(totals).texts() == [
        "fee = orders.shipping",
        "price = products.price",
        "total = sum(lines.price * lines.quantity)",
        "worth = sum(orders.total)",
        "sum(payments.amount) = orders.total",
    ]


def test_siblings_add_up_alike_without_a_column_of_the_parent():
    shop = Shop().pay(S.per_order(S.price + S.freight))
    assert shop.texts() == ["sum(payments.amount) = sum(lines.freight + lines.price)"]
    assert shop.ties(declared={"payments": shop.texts()}) == shop.ties()


def test_of_two_plain_sums_the_earlier_table_gives_the_total():
    totals = S.per_order(S.price)
    texts = Shop().add("orders", total=totals).pay(totals).texts()
    assert texts == ["total = sum(lines.price)", "sum(payments.amount) = orders.total"]


@pytest.mark.parametrize("has_total", [True, False])
def test_a_column_with_a_formula_is_never_adjusted_though_its_table_comes_later(has_total):
    amounts = (S.price * S.quantity).round(2)
    shop = Shop().add("lines", amount=amounts).pay(S.per_order(amounts))
    linked, measures = shop.add(
        "orders", **{"total": S.per_order(amounts)} if has_total else {}
    ).build()
    order = ["products", "customers", "orders", "payments", "lines"]
    layout = replace(LAYOUT, tables={name: LAYOUT.tables[name] for name in order})
    ties = find_ties(linked, layout, measures)
    assert [str(tie) for tie in ties] == (
        ["total = sum(lines.amount)", "sum(payments.amount) = orders.total"]
        if has_total
        else ["sum(payments.amount) = sum(lines.amount)"]
    )


def test_payments_follow_a_total_that_follows_from_a_subtotal():
    shop, subtotals = Shop(), S.per_order(S.price * S.quantity)
    totals = (subtotals + shop.columns["orders"]["shipping"]).round(2)
    assert shop.add("orders", subtotal=subtotals, total=totals).pay(totals).texts() == [
        "subtotal = sum(lines.price * lines.quantity)",
        "sum(payments.amount) = orders.total",
    ]


@pytest.mark.parametrize("amount", ["orders.total", "sum(lines.price * lines.quantity)"])
def test_payments_add_up_to_their_order_through_a_table_between(amount):
    totals = S.per_order(S.price * S.quantity)
    columns = {"total": totals} if amount == "orders.total" else {}
    linked, measures = Shop().add("orders", **columns).pay(totals).build()
    linked["bills"] = LinkedTable(400, {}, {"bills.order_id": np.arange(400)})
    between = Link("bills", ("order_id",), "orders", ("id",), "owner")
    links = [replace(k, parent="bills") if k.table == "payments" else k for k in LAYOUT.links]
    layout = Layout(LAYOUT.tables | {"bills": TableLayout()}, (*links, between))
    tie = find_ties(linked, layout, measures)[-1]
    assert str(tie) == f"sum(payments.amount) = {amount}"
    assert replace(parse_tie(str(tie), "payments", layout, measures), decimals=2) == tie


CENTS = st.integers(0, 10**6)
LINKED, MEASURES = Shop().add("orders", total=S.per_order(S.price)).build()


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(CENTS, st.lists(st.none() | CENTS, max_size=6)), min_size=1, max_size=5))
def test_a_balance_adds_up_exactly_and_turns_nothing_negative(orders):
    tie = parse_tie("sum(payments.amount) = orders.total", "payments", LAYOUT, MEASURES)
    tie = replace(tie, decimals=2)
    totals = np.array([total for total, _ in orders])
    parents = np.repeat(range(len(orders)), [len(drawn) for _, drawn in orders])
    drawn = np.array([cents for _, each in orders for cents in each], dtype=float)
    linked = {
        "orders": LinkedTable(len(orders), {"total": Cells.of_numbers(totals / 100)}),
        "payments": LinkedTable(
            len(drawn), {"amount": Cells.of_numbers(drawn / 100)}, {"payments.order_id": parents}
        ),
    }
    assert (tie.target(linked, LAYOUT).numbers == totals[parents] / 100).all()
    cells = linked["payments"].rows["amount"] = tie.cells(linked, LAYOUT)
    cents = np.nan_to_num(cells.numbers * 100).round()
    assert (np.nan_to_num(cells.numbers) == cents / 100).all()
    assert (cents >= 0).all()
    assert (np.bincount(parents, cents)[parents] == totals[parents]).all()
    assert not tie.broken(linked, LAYOUT).any()


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("lines", "price = product_id.price", True),
        ("lines", "price = products.prise", True),
        ("orders", "total = sum(oops", True),
        ("lines", "price = product_id.price * 2", False),
        ("orders", "customers.signup <= placed", False),
        ("orders", "n = count(lines) + 1", False),
        ("orders", "sum = min + max", False),
        ("lines", "price = Sepal.Length", False),
        ("lines", "", False),
    ],
)
def test_ties_are_told_from_ordinary_rules(name, text, expected):
    assert is_tie(text, name, LAYOUT) == expected


def test_a_referred_row_is_named_by_its_table_or_its_key():
    for name, first, second in [
        ("lines", "price = product_id.price", "lines.price = products.price"),
        ("orders", "tax = sum(lines.product_id.price * lines.quantity)", None),
    ]:
        second = second or first.replace("lines.product_id", "products")
        assert parse_tie(first, name, LAYOUT, MEASURES) == parse_tie(second, name, LAYOUT, MEASURES)


@pytest.mark.parametrize(
    ("name", "texts", "cause"),
    [
        ("orders", ["total = sum(lines.prise)"], "The nearest is 'lines.price'"),
        ("orders", ["total = sum(line.price)"], "The nearest is 'lines'"),
        ("orders", ["total = sum(lines.price + 1)"], "needs a column"),
        ("orders", ["total = customers.currency"], "its right side a category"),
        ("orders", ["total = sum(lines.freight)"], "400 of 400 rows break it"),
        ("orders", ["total = sum(lines.price)", "total = count(lines)"], "already gives"),
        ("orders", ["total = sum(lines.price)", "sum(lines.price) = total"], "from itself"),
        ("lines", ["sum(lines.price) = sum(lines.freight)"], "known before 'lines'"),
        ("lines", ["sum(lines.price) = max(payments.amount)"], "expected 'sum'"),
        ("customers", ["age = sum(orders.placed)"], "only a min and a max"),
        ("customers", ["age = count(customers)"], "end with 'via customers.referrer' or"),
        ("products", ["price = mean(lines.price)"], "is copied"),
    ],
)
def test_a_declared_tie_that_cannot_be_kept_is_refused(name, texts, cause):
    with pytest.raises(SynthtabError, match=cause):
        find_ties(LINKED, LAYOUT, MEASURES, 5, {name: texts})


WORDS = "total = sum count max date round ( ) lines lines.price orders . * - , 2 via or blank `"


@settings(deadline=None)
@given(
    st.sampled_from(["", "total = ", "total = sum(", "sum("]),
    st.lists(st.sampled_from(WORDS.split())),
)
def test_any_text_is_read_or_refused(start, words):
    with contextlib.suppress(SynthtabError):
        stated_ties(LAYOUT, MEASURES, {"orders": [start + " ".join(words)]})


def test_a_time_is_copied_down_where_nearly_every_parent_has_one_child():
    shop = Shop()
    shop.paid = np.r_[0, 0, np.arange(400)]
    shop.sizes["payments"] = 402
    shop.columns["payments"] = {"last": shop.placed[shop.paid] + np.r_[0, 5, 9, np.zeros(399)]}
    assert shop.texts() == ["last = orders.placed"]
