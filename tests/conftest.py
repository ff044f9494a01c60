import gc
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from synthtab.cli import main
from tests import servers
from tests.commands import run_command

TESTS = Path(__file__).parent

# One worker takes a whole line, and so makes what its tests share only once. The slowest lines
# start first, and the other files fill the time that is left.
JOBS = [
    ("evaluation",),
    ("privacy", "cli/test_processes.py", "cli/test_commands.py"),
    ("io/sql", "cli/test_sql.py", "database/conforming", "database/declared"),
    ("relational",),
    ("report",),
    ("density",),
    ("test_example.py", "cli/test_manual.py"),
    ("cli/test_architectures.py",),
    ("test_synthesizer.py",),
    ("test_json.py",),
    ("test_tour.py",),
    ("test_static.py",),
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Workers that each took every core would spend their time waiting for one another.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    places = {TESTS / path: place for place, paths in enumerate(JOBS) for path in paths}

    def job_of(item):
        own = (places[path] for path in (item.path, *item.path.parents) if path in places)
        return next(own, len(JOBS))

    items.sort(key=job_of)
    for item in items:
        job = job_of(item)
        name = JOBS[job][0] if job < len(JOBS) else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(name))


def pytest_collection_finish():
    gc.freeze()  # or each search for garbage goes through all that has been imported


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def synthtab(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["synthtab", *line.split(), *more])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Run(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The folder in which the README's first command has run, with its model and its results."""
    folder, table = tmp_path_factory.mktemp("example"), TESTS.parent / "examples/customers.csv"
    more = "--seed 0 --json results.json --model customers.synthtab"
    run_command(folder, "generate", "--table", str(table), *more.split())
    return folder


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with servers.mariadb() as server:
        yield server


@pytest.fixture
def new_database(request, tmp_path):
    """Gives the URL of a new database of an engine, in which a script has run."""

    def create(engine, script=""):
        if engine in ("postgresql", "mysql"):
            return request.getfixturevalue(engine).create(script)
        url = f"{engine}:///{tmp_path}/db{len(list(tmp_path.iterdir()))}.{engine}"
        servers.run(url, script or "SELECT 1")
        return url

    return create
