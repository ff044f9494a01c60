"""The tree of a database's tables."""

from synthtab.cli.tree import show_tree
from synthtab.database.layout import Layout, Link, TableLayout

ODD = "[red]\x1b[2J"
LAYOUT = Layout(
    {
        "shops": TableLayout(("id",), copied=True, reason="it lists things"),
        "users": TableLayout(("id",), reason="its rows are people"),
        "orders": TableLayout(("id",)),
        "lines": TableLayout(("order", "line")),
        ODD: TableLayout(),
    },
    (
        Link("orders", ("buyer",), "users", ("id",), "owner", reason="all values match"),
        Link("orders", ("shop",), "shops", ("id",), nullable=True, reason="named for it"),
        Link("lines", ("order",), "orders", ("id",), "owner"),
        Link(ODD, ("user",), "users", ("id",), "owner"),
    ),
)
ROWS = dict.fromkeys(LAYOUT.tables, 1200)


def test_each_table_is_under_its_owner_and_its_name_stays_text(capsys):
    show_tree(LAYOUT, ROWS, {}, brief=True)
    assert capsys.readouterr().out.splitlines() == [
        "  users            subjects     1,200 rows",
        "  ├─ orders        synthesised  1,200 rows",
        "  │  └─ lines      synthesised  1,200 rows",
        r"  └─ [red]\x1b[2J  synthesised  1,200 rows",
        "  shops            copied       1,200 rows",
    ]


def test_links_have_their_reasons_and_orphans(capsys):
    show_tree(LAYOUT, ROWS, {"orders.shop": 3})
    shown = capsys.readouterr().out
    assert "buyer -> users.id: all values match" in shown
    assert "shop -> shops.id (may be blank, 3 orphans): named for it" in shown
