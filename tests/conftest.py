import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from synthtab.cli import main
from tests import servers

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
