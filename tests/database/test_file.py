"""The schema file of a database."""

from dataclasses import replace

import pytest

from synthtab.core.errors import SynthtabError
from synthtab.database.file import read_database_options
from synthtab.database.finding import find_layout
from synthtab.database.options import DatabaseOptions, DeclaredKeys, ForeignKey
from synthtab.database.profile import DatabaseProfile
from synthtab.schema import read_overrides
from tests.database.maker import Maker
from tests.database.styles import bank
from tests.schema.files import write_database_schema

ODD = 'cards"\n[tables.accounts]\ncopy = true\x1b'
FRAMES = {ODD if name == "cards" else name: frame for name, frame in bank(Maker()).items()}
DECLARED = """
[tables.districts]
copy = false
[tables.accounts]
key = "account_id"
order = ""
columns.date.drop = true
rules.off = ["a <= b"]
links = [{ columns = "district_id", parent = "" }]
[tables.disp]
find_links = false
unique = [["client_id", "account_id"]]
links = [
    { columns = ["client_id"], parent = "clients", owner = true },
    { columns = ["account_id"], parent = "accounts", keys = ["account_id"], owner = false },
]
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "schema.toml"


def decided(options):
    layout = find_layout(FRAMES, options)
    return layout.tables, [replace(link, reason="") for link in layout.links]


def saved(options, path):
    schema = DatabaseProfile(FRAMES, options, find_layout(FRAMES, options)).schema
    write_database_schema(schema, path, options, {"disp": [("a <= b", "holds in every real row")]})
    return read_database_options(path)


def test_an_unedited_file_changes_nothing_and_declares_no_table_public(path):
    options = saved(DatabaseOptions(), path)
    assert decided(options) == decided(DatabaseOptions())
    assert options.copy == options.synthesise == ()
    assert options.tables["accounts"].columns == {"date": {"kind": "date"}}


def test_what_was_declared_is_read_and_written_again(path):
    path.write_text(DECLARED)
    options = read_database_options(path)
    removed = ForeignKey(("district_id",), "")
    assert options.keys["accounts"] == DeclaredKeys(("account_id",), links=(removed,), order="")
    assert find_layout(FRAMES, options).owner("disp").parent == "clients"
    again = saved(options, path)
    assert decided(again) == decided(options)
    assert again.tables["accounts"].columns["date"] == {"drop": True}
    assert again.tables["accounts"].rules_off == ("a <= b",)
    assert again.keys["disp"].links[1].owner is False


def test_flags_overrule_the_file(path):
    path.write_text("tables.a.copy = true\ntables.b.copy = false\ntables.c.copy = true")
    options = read_database_options(path, copy="b", synthesise=["a"])
    assert (options.copy, options.synthesise) == (("b", "c"), ("a",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('columns.age.kind = "number"', "columns is out of place"),
        ("tables.a = 1", "needs a section of its own"),
        ('tables.a.keys = ["x"]', "Table 'a': .* unknown key 'keys'. The nearest is 'key'"),
        ('tables.a.copy = "yes"', "copy must be true or false"),
        ('tables.a.subject = "x"', "owner = true"),
        ('tables.a.unique = ["x", "y"]', "list of lists"),
        ('[tables.a.links]\nparent = "b"', r'\[\[tables."a".links\]\]'),
        ('[[tables.a.links]]\nparent = "b"', "needs its columns"),
        ('tables.a.rules = ["x < y"]', r'\[tables."a".rules\]'),
        ('tables.a.columns.x.kind = "float"', "Table 'a': Column 'x' has an unknown kind"),
    ],
)
def test_a_mistake_is_explained(path, text, message):
    path.write_text(text)
    with pytest.raises(SynthtabError, match=message):
        read_database_options(path)


def test_it_is_refused_for_one_table(path):
    path.write_text(DECLARED)
    with pytest.raises(SynthtabError, match="describes a database"):
        read_overrides(path)
