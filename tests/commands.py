"""Running the command for a fixture that several tests share, or in a process of its own."""

import multiprocessing
import os
import sys
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest

from synthtab.cli import main


def run_command(home, *words):
    """It must succeed. All that it says is added to the file `said`."""
    with (
        chdir(home),
        (home / "said").open("a", encoding="utf-8") as said,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in {"argv": ["synthtab", *words], "stdout": said, "stderr": said}.items():
            patch.setattr(sys, name, value)
        with pytest.raises(SystemExit) as stopped:
            main()
    assert stopped.value.code == 0, (home / "said").read_text("utf-8")


@contextmanager
def started(line, said, **environment):
    """A process that runs the command in this folder, and adds all that it says to a file.

    On Linux it is forked from one that has spent the seconds that the imports take.
    """
    context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    context.set_forkserver_preload([__name__, "synthtab.api.pipeline"])
    said.touch()
    process = context.Process(target=_run, args=(line, Path.cwd(), said, environment))
    process.start()
    try:
        yield process
        process.join(300)
    finally:
        process.kill()
        process.join()


def _run(line, home, said, environment):
    with said.open("a") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    os.chdir(home)
    os.environ.update(environment)
    sys.argv = ["synthtab", *line.split()]
    main()
