"""The command line: arguments and messages. The work is in `synthtab.api`."""

import atexit
import gc
import signal
import sys

from synthtab.cli.app import app
from synthtab.cli.failures import recorded
from synthtab.cli.terminal import NoteHandler, complain
from synthtab.cli.urls import refuse_stray_urls
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import LOGGER


def main() -> None:
    atexit.register(gc.freeze)  # or Python ends by searching all of PyTorch's objects for garbage
    # A scheduler's SIGTERM unwinds like any exit, so that no draft of a file is left behind.
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    LOGGER.addHandler(handler := NoteHandler())
    try:
        with recorded(sys.argv[1:]):
            refuse_stray_urls(sys.argv[1:])
            app(prog_name="synthtab")
    except SynthtabError as error:
        complain(str(error))
        sys.exit(2)
    finally:
        LOGGER.removeHandler(handler)
        signal.signal(signal.SIGTERM, before)
