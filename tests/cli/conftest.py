import sys
from dataclasses import dataclass

import pytest

from synthtab.cli import main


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
