"""The command line."""

import signal
import sys

from synthtab.cli.commands import app
from synthtab.errors import SynthtabError

__all__ = ["main"]


def main() -> None:
    # A scheduler's SIGTERM unwinds like any exit, so that no draft of a file is left behind.
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app(prog_name="synthtab")
    except SynthtabError as error:
        from synthtab.cli.terminal import complain

        complain(str(error))
        sys.exit(2)
    finally:
        signal.signal(signal.SIGTERM, before)
