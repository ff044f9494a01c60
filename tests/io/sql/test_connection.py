import sqlite3
import sys
import traceback
from contextlib import closing

import pytest
import sqlalchemy as sa

from synthtab.core.errors import SynthtabError
from synthtab.io import open_query, open_source
from synthtab.io.limits import RowFilter
from synthtab.io.sql.connection import connected
from synthtab.io.sql.url import location
from tests.servers import PASSWORD, run

SERVERS, FILES = ["postgresql", "mysql"], ["sqlite", "duckdb"]
TABLE = "CREATE TABLE t (a int, b text);\nINSERT INTO t VALUES (1, 'Ann Lee')"


def changed(url, **parts):
    return sa.make_url(url)._replace(**parts).render_as_string(hide_password=False)


def refusal(url, read=lambda url: open_source(url).close()):
    """The message. No traceback shows a password, a cell or another error."""
    with pytest.raises(SynthtabError) as raised:
        read(location(url))
    shown = "".join(traceback.format_exception(raised.value, limit=0))
    assert not any(secret in shown for secret in (PASSWORD, "Ann Lee", "During handling"))
    assert "\n" not in str(raised.value)
    return str(raised.value)


def read_all(source):
    with closing(source):
        return [source.read(table) for table in source.tables]


@pytest.mark.parametrize("engine", SERVERS)
def test_each_failure_to_connect_names_its_cause(engine, new_database, tmp_path):
    url = new_database(engine)
    assert "password was refused" in refusal(changed(url, password=f"{PASSWORD}-old"))
    assert "no such database" in refusal(changed(url, database="absent"))
    query = sa.make_url(url).query
    assert "cannot connect" in refusal(changed(url, query=dict.fromkeys(query, str(tmp_path))))
    assert "option" in refusal(changed(url, query={**query, "passwort": PASSWORD}))
    assert "holds no table" in refusal(url)


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb_sqlalchemy", None)
    assert "pip install 'synthtab[duckdb]'" in refusal("shop.duckdb")


def test_passwords_come_from_the_usual_places(new_database, monkeypatch, tmp_path):
    urls = [changed(new_database(engine, TABLE), password=None) for engine in SERVERS]
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".pgpass").write_text(f"*:*:*:owner:{PASSWORD}")
    (tmp_path / ".pgpass").chmod(0o600)
    (tmp_path / ".my.cnf").write_text(f"[client]\nsocket={tmp_path}\npassword='{PASSWORD}'")
    assert all(read_all(open_source(location(url))) for url in urls)
    (tmp_path / ".my.cnf").write_text(f"password={PASSWORD}")
    assert "~/.my.cnf" in refusal(urls[1])


@pytest.mark.parametrize("engine", SERVERS)
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_dropped_connection_is_one_message(engine, new_database):
    url = new_database(engine)
    name, is_mysql = sa.make_url(url).database, engine == "mysql"

    def drop(columns):
        if is_mysql:
            others = f"information_schema.processlist WHERE db = '{name}' AND id <> connection_id()"
            run(url, ";\n".join(f"KILL {id}" for (id,) in run(url, f"SELECT id FROM {others}")))
        else:
            others = f"pg_stat_activity WHERE datname = '{name}' AND pid <> pg_backend_pid()"
            run(url, f"SELECT pg_terminate_backend(pid) FROM {others}")
        return columns[0].notna().to_numpy()

    def read(url):
        rows = "seq_1_to_9999" if is_mysql else "generate_series(1, 9999)"
        with closing(open_query(url, f"SELECT repeat('a', 9999) AS a FROM {rows}")) as source:
            source.read("query", keep=RowFilter(("a",), drop))

    assert "connection was lost" in refusal(url, read)


def test_a_missing_right_names_the_table_and_hidden_rows_are_told_of(new_database):
    url = new_database(
        "postgresql",
        f"""{TABLE}; CREATE TABLE pay (a int); CREATE USER clerk PASSWORD '{PASSWORD}';
        GRANT SELECT ON t TO clerk; ALTER TABLE t ENABLE ROW LEVEL SECURITY""",
    )
    url = changed(url, username="clerk")
    message = refusal(url, lambda url: read_all(open_source(url)))
    assert message.startswith("Table 'pay' of")
    assert "lacks a right" in message
    (table,) = read_all(open_source(location(url), exclude=["pay"]))
    assert "Row-level security" in table.notices[0]


def test_a_mysql_user_who_may_only_select_sees_the_constraints(new_database):
    url = new_database(
        "mysql",
        f"""CREATE TABLE t (a int PRIMARY KEY CHECK (a > 0), b int REFERENCES t (a));
        CREATE TABLE pay (a int, b int);
        CREATE USER clerk@localhost IDENTIFIED BY '{PASSWORD}';
        GRANT SELECT ON t TO clerk@localhost;
        GRANT SELECT (a) ON pay TO clerk@localhost""",
    )
    source = open_source(location(changed(url, username="clerk")))
    (table,) = [table.dialect.definition for table in read_all(source)]
    assert (len(table.checks), len(table.foreign_keys), source.passed_over) == (1, 1, ["pay"])


@pytest.mark.parametrize("engine", FILES)
def test_reading_makes_no_file_and_takes_no_other_for_a_database(engine, tmp_path):
    file = tmp_path / f"shop.{engine}"
    assert "no such file" in refusal(file)
    assert "must name a file" in refusal(f"{engine}:///:memory:")
    assert not list(tmp_path.iterdir())
    file.write_text("name,age\n" * 5000)
    assert "damaged" in refusal(file)


def test_a_locked_file_is_told_of(new_database, monkeypatch):
    monkeypatch.setattr("synthtab.io.sql.connection.LOCK_SECONDS", 0)
    url = new_database("sqlite", TABLE)
    with closing(sqlite3.connect(location(url).file)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert "locked" in refusal(url)


def test_duckdb_reaches_nothing_but_its_file(new_database, tmp_path):
    url = new_database("duckdb", TABLE)
    (other := tmp_path / "other.csv").write_text("a\n1\n")
    assert "disabled" in refusal(url, lambda url: open_query(url, f"FROM read_csv('{other}')"))
    with connected(location(url), read_only=True) as connection:
        setting = "SELECT current_setting('autoinstall_known_extensions')"
        assert connection.scalar(sa.text(setting)) is False


@pytest.mark.parametrize("engine", [*SERVERS, *FILES])
def test_a_reader_cannot_write(engine, new_database):
    def write(url):
        with connected(url, read_only=True) as connection:
            connection.execute(sa.text("DELETE FROM t"))

    assert "only be read" in refusal(new_database(engine, TABLE), write)


@pytest.mark.parametrize("engine", ["postgresql", "duckdb"])
def test_an_error_quotes_no_cell(engine, new_database):
    url, query = new_database(engine, TABLE), "SELECT CAST(b AS int) FROM t"
    assert "int" in refusal(url, lambda url: read_all(open_query(url, query))).lower()
