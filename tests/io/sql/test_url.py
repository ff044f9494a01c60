from pathlib import Path

import pytest

from synthtab import SynthtabError
from synthtab.io.sql.url import location
from tests.servers import PASSWORD, run


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql", "duckdb"])
def test_a_url_names_its_engine_and_hides_its_password(new_database, engine):
    url = new_database(engine, "CREATE TABLE t (a INT);\nINSERT INTO t VALUES (1);\n")
    place = location(url)
    assert run(url, "SELECT a FROM t") == [(1,)]
    assert place.engine == engine
    assert PASSWORD not in f"{place} {place!r} {place.name}"


def test_a_file_is_a_database_by_its_extension():
    assert location("shop.SQLite").file == Path("shop.SQLite")
    assert location("shop.csv") == Path("shop.csv")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:to@psecret@host/shop",
        "mysql://me:topsecret@host:port/shop",
        "oracle://me:topsecret@host/shop",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(SynthtabError) as refusal:
        location(url)
    assert "secret" not in str(refusal.value)
    assert refusal.value.__context__ is None
