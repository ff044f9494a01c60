"""Running the command for a fixture that several tests share."""

import sys
from contextlib import chdir

import pytest

from synthtab.cli import main


def run_command(home, *words):
    """It must succeed. All that it says goes to the file `said`."""
    with (
        chdir(home),
        (home / "said").open("w", encoding="utf-8") as said,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in {"argv": ["synthtab", *words], "stdout": said, "stderr": said}.items():
            patch.setattr(sys, name, value)
        with pytest.raises(SystemExit) as stopped:
            main()
    assert stopped.value.code == 0, (home / "said").read_text("utf-8")
