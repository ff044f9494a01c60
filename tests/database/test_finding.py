"""Finding keys and their roles."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.errors import SynthtabError
from synthtab.database.finding import layout_notices
from synthtab.database.layout import Layout, Link
from synthtab.database.options import DeclaredKeys, ForeignKey
from synthtab.database.tables import RelatedTables
from tests.database import styles
from tests.database.layouts import check_sound, copied, found, links_of
from tests.database.maker import Maker, ids, table

# Each style's copied tables, and all of its links: column, role and parent.
EXPECTED = {
    "northwind": (
        "Categories Shippers",
        """Employees.ReportsTo late Employees; Products.SupplierID owner Suppliers;
        Products.CategoryID reference Categories; Orders.CustomerID owner Customers;
        Orders.EmployeeID reference Employees; Orders.ShipVia reference Shippers;
        Order Details.OrderID owner Orders; Order Details.ProductID reference Products""",
    ),
    "stack_exchange": (
        "",
        """Badges.UserId owner Users; Posts.OwnerUserId owner Users; Posts.ParentId late Posts;
        Posts.AcceptedAnswerId late Posts; Posts.LastEditorUserId reference Users;
        PostLinks.PostId owner Posts; PostLinks.RelatedPostId reference Posts;
        PostHistory.PostId owner Posts; PostHistory.UserId reference Users;
        Votes.PostId owner Posts; Votes.UserId reference Users;
        Comments.UserId owner Users; Comments.PostId reference Posts""",
    ),
    "olist": (
        "products product_category_name_translation",
        """products.product_category_name reference product_category_name_translation;
        orders.customer_id owner customers; order_reviews.order_id owner orders;
        order_payments.order_id owner orders; order_items.order_id owner orders;
        order_items.product_id reference products; order_items.seller_id reference sellers""",
    ),
    "tpch": (
        "region nation part",
        """nation.n_regionkey reference region; supplier.s_nationkey reference nation;
        partsupp.ps_partkey reference part; partsupp.ps_suppkey owner supplier;
        customer.c_nationkey reference nation; orders.o_custkey owner customer;
        lineitem.l_orderkey owner orders; lineitem.l_partkey+l_suppkey reference partsupp;
        lineitem.l_partkey implied part; lineitem.l_suppkey implied supplier""",
    ),
    "instacart": (
        "aisles products",
        """products.aisle_id reference aisles; order_products__prior.order_id owner orders;
        order_products__prior.product_id reference products""",
    ),
    "staff_records": (
        "jobs",
        """departments.manager_id late employees; employees.manager_id late employees;
        employees.position reference jobs; employees.department_id reference departments;
        dependents.employee_id owner employees; salaries.employee_id owner employees""",
    ),
    "web_shop": (
        "",
        """users.default_address_id late addresses; users.referred_by late users;
        warnings.user_id owner users; profiles.user_id owner users; addresses.user_id owner users;
        orders.user_id owner users; orders.shipping_address_id reference addresses;
        payments.order_id owner orders; payments.user_id implied users;
        refunds.payment_id owner payments""",
    ),
    "hospital": (
        "D_LABITEMS",
        """ADMISSIONS.SUBJECT_ID owner PATIENTS; DIAGNOSES.HADM_ID owner ADMISSIONS;
        DIAGNOSES.SUBJECT_ID implied PATIENTS; LABEVENTS.SUBJECT_ID owner PATIENTS;
        LABEVENTS.HADM_ID reference ADMISSIONS; LABEVENTS.ITEMID reference D_LABITEMS""",
    ),
    "bank": (
        "districts",
        """accounts.district_id reference districts; disp.account_id owner accounts;
        disp.client_id reference clients; cards.disp_id owner disp""",
    ),
    "racing": (
        "races teams",
        """results.driverId owner drivers; results.raceId reference races;
        results.teamId reference teams; team_points.raceId reference races;
        team_points.teamId reference teams; stops.raceId+driverId owner results;
        stops.raceId implied races; stops.driverId implied drivers""",
    ),
}
SHOP = styles.web_shop(Maker())


@pytest.mark.parametrize(("style", "as_text"), list(zip(EXPECTED, cycle([True, False]))))
def test_every_link_is_found_and_no_other(style, as_text):
    frames = getattr(styles, style)(Maker())
    if as_text:  # as files hold them, and in another order
        frames = {name: frames[name].astype("string").fillna("") for name in reversed(frames)}
    layout, (tables, links) = found(frames), EXPECTED[style]
    check_sound(layout)
    assert links_of(layout) == {link.strip() for link in links.split(";")}
    assert copied(layout) == set(tables.split())


def test_links_say_how_they_are_filled():
    layout = found(SHOP)
    assert layout.link("payments.user_id").via == ("payments.order_id", "orders.user_id")
    assert layout.link("orders.shipping_address_id").within == "users"
    assert layout.link("users.default_address_id").within == "users"
    assert layout.link("profiles.user_id").one_to_one
    assert not layout.link("warnings.user_id").one_to_one  # three rows prove nothing
    assert [link.name for link in layout.links if link.nullable] == ["users.referred_by"]
    order = "users warnings profiles addresses orders payments refunds"
    assert list(layout.tables) == order.split()


def test_only_sets_that_are_no_accident_are_unique():
    tables = found(styles.racing(Maker())).tables
    assert (tables["results"].key, tables["results"].unique) == (
        ("resultId",),
        (("raceId", "driverId"),),
    )
    assert tables["stops"].key == ("raceId", "driverId", "stop")
    m = Maker()
    visits = table(id=ids(60), user_id=m.numbers(200, 60), page_id=m.numbers(10**4, 60))
    assert found({"users": SHOP["users"], "visits": visits}).tables["visits"].unique == ()


@settings(max_examples=8)
@given(st.integers(3, 400), st.integers(3, 400), st.sampled_from(["id", "Unnamed: 0", "no"]))
def test_numbers_that_merely_fit_are_no_key(size, other, counter):
    m = Maker(size)
    shops = table(id=ids(size), floors=m.numbers(other, size)).rename(columns={"id": counter})
    measures = {name: m.numbers(size, other) for name in ("quantity", "grid", "laps", "number")}
    runs = table(id=ids(other), user_id=m.numbers(size, other), **measures)
    assert found({"shops": shops, "runs": runs.rename(columns={"id": counter})}).links == ()


@pytest.mark.parametrize(
    ("keys", "spell"),
    [
        ([f"{n:05}" for n in ids(30) ** 2], int),
        (ids(30) ** 2, "{:.1f}".format),
        (Maker().hashes(30), str.upper),
        (["NA", "DE", "FR", "IT", "ES"], str),
    ],
)
def test_keys_match_however_they_are_spelled(keys, spell):
    picked = Maker().numbers(len(keys), 200) - 1
    frames = {"zones": table(code=keys), "trips": table(leaves=[spell(keys[n]) for n in picked])}
    layout = found(frames)
    assert np.array_equal(
        RelatedTables(frames, layout).pointers(layout.link("trips.leaves")), picked
    )


def test_a_link_may_point_to_a_unique_column_and_have_orphans():
    buyers = [*Maker().pick(SHOP["users"].email, 95), *["gone@example.org"] * 3, "", "NULL"]
    frames = {"users": SHOP["users"], "orders": table(id=ids(100), buyer=buyers)}
    layout = found(frames)
    link = layout.link("orders.buyer")
    assert (link.keys, link.nullable, layout.tables["users"].unique) == (
        ("email",),
        True,
        (("email",),),
    )
    assert list(layout_notices(RelatedTables(frames, layout))) == [
        "orders.buyer has 3 orphans (3.0% of its rows), with a key that 'users' lacks."
    ]


def test_a_key_that_repeats_is_joined_to_its_first_row():
    frames = {
        "a": table(x=[1, 1, 2, None], y=list("ppqq")),
        "b": table(x=[2, 1, 2, None], y=list("qppq")),
    }
    link, tables = Link("b", ("x", "y"), "a", ("x", "y")), RelatedTables(frames, Layout({}))
    assert tables.pointers(link).tolist() == [2, 0, -1, -1]
    assert tables.orphans(link).tolist() == [False, False, True, False]


def test_composite_keys_may_share_the_column_that_they_stay_within():
    m, firm, number = Maker(), np.repeat(ids(30), 10), np.tile(ids(10), 30)
    frames = {
        "tenants": table(id=ids(30)),
        "accounts": table(tenant_id=firm, account_id=number),
        "products": table(tenant_id=firm, product_id=number),
        "orders": table(
            id=ids(900),
            tenant_id=m.numbers(30, 900),
            account_id=m.numbers(10, 900),
            product_id=m.numbers(10, 900),
        ),
    }
    layout = found(frames)
    check_sound(layout)
    assert layout.owner("orders").parent == "accounts"
    assert layout.link("orders.tenant_id+product_id").within == "tenants"


def test_declared_keys_overrule_those_found():
    removed, owner = ForeignKey(("referred_by",), ""), ForeignKey(("user_id",), "users", owner=True)
    keys = {
        "users": DeclaredKeys(unique=(("email",),), links=(removed,)),
        "payments": DeclaredKeys(key=(), links=(owner,)),
        "warnings": DeclaredKeys(links=(ForeignKey(("level",), "orders"),), find_links=False),
    }
    layout = found(SHOP, keys=keys)
    check_sound(layout)
    assert links_of(layout) - links_of(found(SHOP)) == {
        "payments.user_id owner users",
        "payments.order_id reference orders",
        "warnings.level owner orders",
    }
    assert not {"users.referred_by", "warnings.user_id"} & {link.name for link in layout.links}
    assert layout.link("payments.order_id").within == "users"
    assert (layout.tables["payments"].key, layout.tables["users"].unique) == ((), (("email",),))


def linking(name, *link, **more):
    return {"keys": {name: DeclaredKeys(links=(ForeignKey(*link, **more),))}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"copy": ("user",)}, "no table 'user'. The nearest is 'users'"),
        ({"copy": ("users",), "synthesise": ("users",)}, "both copied and synthesised"),
        ({"copy": ("orders",)}, "cannot be copied: it points to 'users'"),
        ({"keys": {"orders": DeclaredKeys(key=("user_id",))}}, "cannot be a key of 'orders'"),
        (linking("orders", ("user",), "users"), "no column 'user'. The nearest is 'user_id'"),
        (linking("orders", ("id", "user_id"), "users"), "needs as many columns"),
        (linking("orders", ("placed_at",), "users"), "none of its values"),
        (linking("users", ("referred_by",), "users", owner=True), "would then own itself"),
    ],
)
def test_a_mistaken_declaration_is_explained(options, message):
    with pytest.raises(SynthtabError, match=message):
        found(SHOP, **options)


@st.composite
def databases(draw):
    """Few rows of few values under names that invite links, so that all shapes arise."""
    titles = st.sampled_from(["users", "orders", "products", "staff", "t", ""])
    headers = st.sampled_from(["id", "user_id", "order_id", "product_id", "staff_id", "name", 0])
    frames = {}
    for title in draw(st.lists(titles, min_size=1, unique=True)):
        size = draw(st.integers(0, 6))
        cells = st.lists(st.sampled_from([1, 2, 3, 4, None, "x"]), min_size=size, max_size=size)
        either = st.one_of(st.just(ids(size)), cells)
        frames[title] = pd.DataFrame(
            {h: draw(either) for h in draw(st.lists(headers, unique=True))}
        )
    return frames


@settings(max_examples=15)
@given(databases())
def test_any_database_gets_a_sound_layout(frames):
    layout = found(frames)
    check_sound(layout)
    assert layout.roots
    assert layout.tables.keys() == frames.keys()
