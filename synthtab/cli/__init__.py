"""The command line."""

import sys

from synthtab.cli.commands import app
from synthtab.errors import SynthtabError

__all__ = ["main"]


def main() -> None:
    try:
        app(prog_name="synthtab")
    except SynthtabError as error:
        from synthtab.cli.terminal import complain

        complain(str(error))
        sys.exit(2)
