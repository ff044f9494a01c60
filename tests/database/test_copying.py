"""Which tables are copied."""

import pandas as pd
import pytest

from synthtab.database.finding import layout_notices
from synthtab.database.tables import RelatedTables
from tests.database import styles
from tests.database.layouts import copied, found, links_of
from tests.database.maker import Maker, ids, table

M = Maker()
PRIVATE = {
    "devices": {"name": M.labels(50)},
    "vessels": {"name": M.labels(50)},
    "members": {"tier": M.pick(["Gold", "Basic"], 50)},
    "probands": {"gender": M.pick(["F", "M"], 50)},
    "teams": {"name": M.fake("name", 50)},
    "stores": {"name": M.labels(50), "manager": M.fake("name", 50)},
    "brands": {"name": M.labels(50), "remarks": [f"Ask {a}" for a in M.fake("email", 50)]},
    "locations": {"name": M.labels(50), "street": M.fake("street_address", 50)},
    "items": {"name": M.labels(50), "order_id": M.numbers(30, 50)},
    "playlists": {"name": M.labels(50), "user_id": M.numbers(30, 50)},
    "companies": {"name": M.labels(50)},
    "channels": {"name": M.labels(50), "url": [f"https://hooks.a.io/{h}" for h in M.hashes(50)]},
    "services": {"name": M.labels(50), "dsn": ["sqlite://"] * 49 + ["mysql://etl:hunter@db/a"]},
    "venues": {"name": M.labels(50), "prefs": [""] * 49 + ["---\n:smtp_password: hunter22\n"]},
    "kinds": {"name": [*M.labels(49), "mail.password"], "value": M.pick(["on", "hunter"], 50)},
}


@pytest.mark.parametrize("name", PRIVATE)
def test_a_table_that_may_be_private_is_not_copied(name):
    codes = M.hashes(50)
    frames = {name: table(id=codes, **PRIVATE[name]), "events": table(about=M.pick(codes, 400))}
    layout = found(frames)
    assert links_of(layout) == {f"events.about owner {name}"}
    assert copied(layout) == set()


def test_a_table_of_settings_that_the_user_copies_is_warned_of():
    settings = table(name=["theme", "smtp_password"], value=["dark", "hunter"])
    frames = {"settings": settings, "users": table(id=ids(30))}
    (notice,) = layout_notices(RelatedTables(frames, found(frames, copy=("settings",))))
    assert "though value may hold secrets" in notice


def test_a_hash_or_a_uuid_does_not_make_a_catalogue_private():
    pictures = [f"https://cdn.a.io/{name}.png" for name in M.hashes(50)]
    guids = [f"{name[:8]}-0000-4000-8000-{name[8:20]}" for name in M.hashes(50)]
    frames = {
        "products": table(id=ids(50), name=M.labels(50), picture=pictures, rowguid=guids),
        "orders": table(id=ids(400), product_id=M.numbers(50, 400)),
    }
    assert copied(found(frames)) == {"products"}


def test_a_table_that_is_only_named_after_people_belongs_to_them():
    m, days = Maker(), pd.date_range("2024-01-01", periods=90)
    keys = days.strftime("%Y%m%d")
    frames = {
        "dim_date": table(date_key=keys, month_name=days.month_name()),
        "drivers": table(id=ids(30)),
        "driver_standings": table(
            id=ids(600), driver_id=m.numbers(30, 600), date_key=m.pick(keys, 600)
        ),
    }
    layout = found(frames)
    assert (layout.roots, copied(layout)) == (["drivers"], {"dim_date"})


def test_the_user_says_what_is_copied():
    frames = styles.northwind(Maker())
    layout = found(frames, copy=("Suppliers",), synthesise=("Shippers",))
    assert copied(layout) == {"Categories", "Suppliers", "Products"}
    notices = " ".join(layout_notices(RelatedTables(frames, layout)))
    assert (
        "'Suppliers' is copied as it is: you asked for that. Its rows seem to be people" in notices
    )
    assert copied(found(frames, copy=("Shippers",), is_private=True)) == {"Shippers"}
    assert notices.count("name it with --synthesise") == 1
    assert all(repr(name) in notices for name in copied(layout))
