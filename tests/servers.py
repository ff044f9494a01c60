"""Database servers of the tests' own. Each lives in a temporary folder, and has no open port."""

import itertools
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

PASSWORD = "s3cret-Pa55"
_DRIVERS = {"postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
_MEMORY = Path("/dev/shm")
_numbers = itertools.count()


def connect(url):
    """An engine that commits each statement."""
    url = sa.make_url(url)
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    return sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)


def run(url, script):
    """Runs statements that end in a semicolon and a line break. Returns the last one's rows."""
    with connect(url).connect() as connection:
        cursor = connection.connection.cursor()
        for statement in filter(str.strip, script.split(";\n")):
            cursor.execute(statement)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


class Server:
    def __init__(self, url):
        self.url = url

    def create(self, script=""):
        """The URL of a new database."""
        name = f"db{next(_numbers)}"
        run(self.url, f"CREATE DATABASE {name}")
        url = sa.make_url(self.url).set(database=name).render_as_string(hide_password=False)
        if script:
            run(url, script)
        return url


@contextmanager
def postgresql():
    programs = _folder_of("initdb", "PostgreSQL", *Path("/usr/lib/postgresql").glob("*/bin"))
    with _home() as (home, user):
        (secret := home / "password").write_text(PASSWORD)
        made = ["-D", home / "data", "-U", "owner", "--pwfile", secret, "-A", "password"]
        _call([programs / "initdb", *made, "--no-sync", "--no-locale", "-E", "UTF8"], home, user)
        start = [programs / "postgres", "-D", home / "data", "-k", home, "-h", "", "-F"]
        url = f"postgresql://owner:{PASSWORD}@/postgres?host={home}"
        with _running(start, home, user, url, stop=3):  # SIGQUIT waits for no client
            yield Server(url)


@contextmanager
def mariadb():
    programs = _folder_of("mariadbd", "MariaDB", Path("/usr/sbin"))
    with _home() as (home, user):
        data = ["--no-defaults", f"--datadir={home / 'data'}", "--innodb-log-file-size=16M"]
        _call(["mariadb-install-db", *data, "--skip-test-db"], home, user)
        (first := home / "first.sql").write_text(
            f"CREATE USER owner@localhost IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO owner@localhost WITH GRANT OPTION;\n"
        )
        start = [programs / "mariadbd", *data, f"--socket={home / 'socket'}", "--skip-networking"]
        start += [f"--init-file={first}", "--character-set-server=utf8mb4"]
        start += ["--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        url = f"mysql://owner:{PASSWORD}@localhost/mysql?unix_socket={home / 'socket'}"
        with _running(start, home, user, url, stop=9):
            yield Server(url)


def _folder_of(program, title, *usual):
    found = shutil.which(program, path=os.pathsep.join([*map(str, usual), os.environ["PATH"]]))
    if not found:
        if os.environ.get("SYNTHTAB_NEEDS_SERVERS"):
            pytest.fail(f"{title} is not installed")
        pytest.skip(f"{title} is not installed")
    return Path(found).resolve().parent


@contextmanager
def _home():
    """Neither server runs as root."""
    user = "nobody" if os.geteuid() == 0 else None
    # A disk that is told of each freed block takes many seconds to remove a server's files.
    has_room = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > 4e9
    with tempfile.TemporaryDirectory(prefix="synthtab-", dir=_MEMORY if has_room else None) as home:
        if user:
            shutil.chown(home, user)
        yield Path(home), user


def _call(command, home, user):
    subprocess.run(command, cwd=home, user=user, check=True, capture_output=True)


@contextmanager
def _running(command, home, user, url, stop):
    with (home / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=home, user=user, stdout=log, stderr=log)
    try:
        while not _answers(url):
            assert server.poll() is None, (home / "log").read_text()
            time.sleep(0.05)
        yield
    finally:
        server.send_signal(stop)
        server.wait()


def _answers(url):
    try:
        return bool(run(url, "SELECT 1"))
    except sa.exc.OperationalError:
        return False
