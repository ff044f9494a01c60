"""Tables that migrations made, what is refused, and what a failure leaves behind."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import sqlalchemy as sa

from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, open_sink
from synthtab.io.sql.url import location
from tests.io.sql.filling import ENGINES, copy, read, rows, sink_for
from tests.servers import PASSWORD, run

SOURCE = """
CREATE TABLE store (id INTEGER PRIMARY KEY, manager INTEGER NOT NULL REFERENCES staff);
CREATE TABLE staff (id INTEGER PRIMARY KEY, store INTEGER NOT NULL REFERENCES store,
    boss INTEGER REFERENCES staff, name TEXT UNIQUE);
INSERT INTO store VALUES (0, 5), (2, 6);
INSERT INTO staff VALUES (5, 0, 6, 'secret'), (6, 2, 7, 'b'), (7, 2, NULL, 'c')
"""
KEYS = {
    "sqlite": "INTEGER PRIMARY KEY AUTOINCREMENT",
    "postgresql": "serial PRIMARY KEY",
    "mysql": "INTEGER PRIMARY KEY AUTO_INCREMENT",
    "duckdb": "INTEGER PRIMARY KEY DEFAULT nextval('ids')",
}
CYCLE = "ALTER TABLE STORE ADD FOREIGN KEY (MANAGER) REFERENCES Staff (id);\n"


def migrations(engine):
    """With names in another case, a column more, and keys that cannot be deferred."""
    return f"""{"CREATE SEQUENCE ids;" * (engine == "duckdb")}
    CREATE TABLE STORE (id {KEYS[engine]},
        MANAGER INTEGER NOT NULL {"REFERENCES Staff (id)" * (engine == "sqlite")});
    CREATE TABLE Staff (id {KEYS[engine]}, store INTEGER NOT NULL, boss INTEGER,
        NAME VARCHAR(9) UNIQUE, extra INTEGER NOT NULL DEFAULT 4, CHECK (NAME <> ''),
        FOREIGN KEY (store) REFERENCES STORE (id), FOREIGN KEY (boss) REFERENCES Staff (id));
    {CYCLE * (engine in ("postgresql", "mysql"))}"""


@pytest.fixture
def tables(new_database):
    return read(new_database("sqlite", SOURCE))


def changed(tables, **columns):
    staff = tables["staff"]
    return tables | {"staff": replace(staff, frame=staff.frame.assign(**columns))}


def as_user(url, name):
    return sa.make_url(url).set(username=name).render_as_string(hide_password=False)


@pytest.mark.parametrize("engine", ENGINES)
def test_migrated_tables_are_filled_and_replaced_only_if_asked(tables, engine, new_database):
    url = new_database(engine, migrations(engine))
    staff = sink_for(tables, url).definitions["staff"]
    assert staff.column("name").type.length == (None if engine == "duckdb" else 9)
    assert {key.parent for key in staff.foreign_keys} == {"store", "staff"}
    copy(tables, url)
    run(url, "INSERT INTO STORE (MANAGER) VALUES (5)")
    with pytest.raises(SynthtabError, match=r"there are rows in .* Give --replace"):
        sink_for(tables, url)
    copy(changed(tables, name=["x", "y", "z"]), url, replace=True)
    run(url, "INSERT INTO Staff (store, NAME) VALUES (0, 'new')")
    found = run(url, "SELECT id, NAME, extra FROM Staff ORDER BY id")
    assert found[:3] == [(5, "x", 4), (6, "y", 4), (7, "z", 4)]
    assert found[3][0] > 7


def state_of(url):
    """The rows, and the next key."""
    sequences = {
        "postgresql": "SELECT sequencename, last_value FROM pg_sequences ORDER BY 1",
        "mysql": "SELECT table_name, auto_increment FROM information_schema.tables "
        "WHERE table_schema = DATABASE() ORDER BY 1",
        "sqlite": "SELECT * FROM sqlite_sequence",
        "duckdb": "SELECT sequence_name, start_value FROM duckdb_sequences()",
    }
    return run(url, sequences[location(url).engine]), rows(read(url))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_broken_constraint_gets_one_message_and_changes_nothing(tables, engine, new_database):
    copy(tables, url := new_database(engine, migrations(engine)))
    before, store = state_of(url), tables["store"]
    renamed = replace(store.dialect.definition, name="new")
    tables["new"] = replace(store, dialect=Dialect(definition=renamed))
    for fault in ({"name": "secret"}, {"boss": [None, None, 99], "id": [5, 6, 70]}):
        with pytest.raises(SynthtabError, match=r"^Table '\w+' of .*\. No row was written\.$") as e:
            copy(changed(tables, **fault), url, replace=True)
        assert "secret" not in str(e.value)
        assert state_of(url) == before


@pytest.mark.parametrize("name", ["new.sqlite", "new.duckdb"])
def test_no_file_is_made_until_all_is_well(tables, name, tmp_path):
    (folder := tmp_path / "out").mkdir()
    with pytest.raises(SynthtabError, match=r"(?i)foreign key"):
        copy(changed(tables, store=99), str(folder / name))
    assert not list(folder.iterdir())
    copy(tables, str(folder / name))
    assert list(folder.iterdir()) == [folder / name]
    with pytest.raises(SynthtabError, match="Cannot write"):
        sink_for(tables, str(folder / "absent" / name))


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_lost_connection_gets_one_message_and_leaves_no_table(tables, engine, new_database):
    """A trigger of the one table that is there ends the session."""
    script = {
        "postgresql": "CREATE FUNCTION quit() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END';\n"
        "CREATE TRIGGER quit BEFORE INSERT ON store FOR EACH ROW EXECUTE FUNCTION quit()",
        "mysql": "CREATE TRIGGER quit BEFORE INSERT ON store FOR EACH ROW KILL CONNECTION_ID()",
    }[engine]
    url = new_database(
        engine, f"CREATE TABLE store (id BIGINT PRIMARY KEY, manager INT);\n{script}"
    )
    with pytest.raises(SynthtabError, match="the connection was lost"):
        copy(tables, url)
    assert rows(read(url)) == {"store": []}


KILLED = """
import os, sys
import sqlalchemy as sa
import synthtab.io.sql.sink
from tests.io.sql.filling import blocks_of, read, sink_for

tables = read(sys.argv[1])
for url in sys.argv[2:]:
    if child := os.fork():
        print(os.waitpid(child, 0)[1], flush=True)
        continue
    sink, steps = sink_for(tables, url, replace=True), []
    sa.event.listen(sa.Engine, "after_cursor_execute", lambda *step: steps.append(step))
    sa.event.listen(sa.Engine, "commit", lambda _: len(steps) > 3 and os.kill(os.getpid(), 9))
    sink.write(blocks_of(tables))
    os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no kill -9")
def test_a_kill_just_before_the_commit_changes_nothing(tables, new_database, tmp_path):
    urls = [new_database(engine, migrations(engine)) for engine in ENGINES]
    for url in urls:
        copy(tables, url)
    before = [state_of(url) for url in urls]
    source = new_database("sqlite", SOURCE + ";\nINSERT INTO staff VALUES (99, 0, 5, 'd')")
    (folder := tmp_path / "out").mkdir()
    command = [sys.executable, "-c", KILLED, source, *urls, folder / "a.db", folder / "a.duckdb"]
    options = {"cwd": Path(__file__).parents[3], "env": os.environ | {"TMPDIR": str(tmp_path)}}
    done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    assert done.stdout.split() == [str(signal.SIGKILL.value)] * 6, done.stderr
    for engine, url, (counters, held) in zip(ENGINES, urls, before, strict=True):
        assert state_of(url)[1] == held
        if engine == "mysql":
            assert "AUTO_INCREMENT higher" in " ".join(sink_for(tables, url, replace=True).notices)
        else:
            assert state_of(url)[0] == counters
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("staff", "cause"),
    [
        ("id, store, boss", "lacks the column 'name'"),
        ("id, store, boss, name, pay NOT NULL", "'pay', which the source lacks"),
        ("id, store NOT NULL REFERENCES shop (id), boss, name", "must refer to rows of 'shop'"),
    ],
)
def test_a_table_that_cannot_take_the_rows_is_refused_on_opening(
    tables, staff, cause, new_database
):
    url = new_database(
        "sqlite", f"CREATE TABLE shop (id PRIMARY KEY);\nCREATE TABLE staff ({staff})"
    )
    with pytest.raises(SynthtabError, match=cause):
        sink_for(tables, url)


def test_triggers_and_blanks_are_told_of(tables, new_database):
    script = """CREATE TABLE shop (id PRIMARY KEY);
    CREATE TABLE staff (id PRIMARY KEY, store, boss REFERENCES shop, name);
    CREATE TRIGGER hello AFTER INSERT ON staff BEGIN SELECT 1; END;
    CREATE TRIGGER quiet AFTER UPDATE ON staff BEGIN SELECT 1; END"""
    notices = copy(tables, url := new_database("sqlite", script))
    assert "the trigger 'hello' will fire" in notices
    assert "quiet" not in notices
    assert "'boss' stays blank" in notices
    assert run(url, "SELECT DISTINCT boss FROM staff") == [(None,)]


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_replacing_never_reaches_another_table(tables, engine, new_database):
    badge = "CREATE TABLE badge (n INT, FOREIGN KEY (n) REFERENCES Staff (id) ON DELETE CASCADE)"
    copy(tables, url := new_database(engine, migrations(engine) + badge))
    run(url, "INSERT INTO badge VALUES (NULL)")
    opened = sink_for(tables, url, replace=True)
    copy(tables, url, replace=True)
    run(url, "INSERT INTO badge VALUES (5)")
    for attempt in (lambda: sink_for(tables, url, replace=True), lambda: opened.write([])):
        with pytest.raises(SynthtabError, match=r"badge.? refers to 'staff'"):
            attempt()
    assert run(url, "SELECT count(*) FROM badge") == [(2,)]


def test_postgresql_needs_no_more_than_plain_rights(tables, new_database):
    user = f"CREATE ROLE filler LOGIN PASSWORD '{PASSWORD}'"
    url = new_database("postgresql", migrations("postgresql") + user)
    for grant in (
        "SELECT ON ALL TABLES",
        "INSERT ON ALL TABLES",
        "SELECT, UPDATE ON ALL SEQUENCES",
    ):
        with pytest.raises(SynthtabError, match="lacks a right"):
            sink_for(tables, as_user(url, "filler"))
        run(url, f"GRANT {grant} IN SCHEMA public TO filler")
    assert "does not own" in copy(tables, as_user(url, "filler"))
    assert run(url, "SELECT nextval('staff_id_seq')") == [(8,)]
    with pytest.raises(SynthtabError, match="lacks a right"):
        sink_for(tables, as_user(url, "filler"), replace=True)
    run(url, "GRANT DELETE ON ALL TABLES IN SCHEMA public TO filler")
    copy(tables, as_user(url, "filler"), replace=True)
    closed = new_database("postgresql", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(SynthtabError, match="lacks a right"):
        sink_for(tables, as_user(closed, "filler"))


def test_mysql_says_what_it_cannot_take_back_and_leaves_no_rehearsal(tables, new_database):
    url = new_database("mysql", "CREATE TABLE store (id INT, manager INT) ENGINE=MyISAM")
    notices = " ".join(sink_for(tables, url).notices)
    assert "cannot take a CREATE TABLE back" in notices
    assert "'store' has no transactions" in notices
    user, empty = f"maker@localhost IDENTIFIED BY '{PASSWORD}'", new_database("mysql")
    run(empty, f"CREATE USER {user};\nGRANT CREATE, INSERT, SELECT ON * TO maker@localhost")
    with pytest.raises(SynthtabError, match="lacks a right"):
        sink_for(tables, as_user(empty, "maker"))
    assert (run(url, "SHOW TABLES"), run(empty, "SHOW TABLES")) == ([("store",)], [])


def assert_refused(source, *aliases):
    """As a live source, and as that of a saved model."""
    tables = read(source)
    for alias in aliases:
        with pytest.raises(SynthtabError, match="it is the source"):
            open_sink(location(alias), {"t": Dialect()}, replace=True, source=location(source))
        with pytest.raises(SynthtabError, match="it is the source"):
            sink_for(tables, alias, replace=True)


def test_a_source_file_is_refused_by_any_name(new_database, tmp_path, monkeypatch):
    file = location(source := new_database("sqlite", SOURCE)).file
    (tmp_path / "soft.db").symlink_to(file)
    (tmp_path / "hard.db").hardlink_to(file)
    monkeypatch.chdir(tmp_path)
    assert_refused(source, source, "soft.db", "sqlite+pysqlite:///hard.db", f"./{file.name}")


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_source_server_is_asked_who_it_is(engine, new_database, tmp_path):
    url = sa.make_url(source := new_database(engine, "CREATE TABLE t (a INT)"))
    ((option, socket),) = url.query.items()
    (tmp_path / "alias").symlink_to(socket)
    alias = url.set(drivername=f"{engine}+other", query={option: str(tmp_path / "alias")})
    assert_refused(source, alias.render_as_string(hide_password=False))
    copy(read(source), new_database(engine), source=location(source))
