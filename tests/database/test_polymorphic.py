"""Keys whose table another column names."""

import numpy as np
import pandas as pd
import pytest

from synthtab.database.layout import Layout
from synthtab.database.polymorphic import with_targets
from tests.database.databases import keyed
from tests.database.layouts import found, links_of

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("kinds", "is_link"), [(["User", "Post"], False), (["a", "b"], True)])
def test_it_is_no_link_to_the_table_that_it_happens_to_fit(kinds, is_link):
    likes = {"user_type": RNG.choice(kinds, 200), "user_id": RNG.integers(1, 50, 200)}
    frames = {name: pd.DataFrame({"id": np.arange(1, 50)}) for name in ("users", "posts")}
    layout = found(frames | {"likes": pd.DataFrame(likes)})
    assert bool(links_of(layout)) == is_link


def pointed(parents, rows):
    """The rows come in a later block than their targets."""
    layout = Layout({name: keyed("id") for name in (*parents, "notes")})
    frames = {name: pd.DataFrame(cells) for name, cells in parents.items()}
    _, block = with_targets([frames, {"notes": pd.DataFrame(rows)}], layout, RNG)
    return block["notes"]


def test_each_row_points_to_the_table_that_its_type_names():
    parents = {"billing.line_items": {"id": [101, 102]}, "users": {"id": [7]}}
    kinds = ["LineItem", "Billing::LineItem", "LineItem", "App\\Models\\User", "Gone", "User"]
    rows = {"about_type": kinds, "about_id": pd.array([1, 2, 1, 1, 1, None], "Int64")}
    first, second, third, *rest = pointed(parents, rows).about_id
    assert ({first, second}, third, rest) == ({101, 102}, first, [7, 1, pd.NA])


def test_django_names_the_table_by_a_content_type():
    types = {"id": [1, 2], "app_label": ["auth", "shop"], "model": ["user", "lineitem"]}
    parents = {"auth_user": {"id": [7]}, "shop_lineitem": {"id": [8]}, "django_content_type": types}
    rows = {"content_type_id": [2, 1], "object_id": ["55", "55"]}
    assert pointed(parents, rows).object_id.tolist() == ["8", "7"]
