"""Where a command's failure is recorded. Its bare words say, since those may be what is refused."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from synthtab.api.failures import is_result, recorded_at, write_failure

_INPUTS = {"--table", "--database", "--real"}
_JUDGING = {"generate", "evaluate"}  # the commands that take --json


@contextmanager
def recorded(words: Sequence[str]) -> Iterator[None]:
    with recorded_at(path := _json_path(words)):
        try:
            yield
        except SystemExit as stop:
            describe = getattr(stop.__context__, "format_message", None)  # Typer's own refusal
            if path and (describe or stop.code not in (0, 1)):
                write_failure(path, describe and describe())
            raise


def _json_path(words: Sequence[str]) -> Path | None:
    """None if there is none, or if the file there may be anything but an earlier result."""
    parts = [p for word in words for p in (word.split("=", 1) if word[:2] == "--" else [word])]
    places = [place + 1 for place, part in enumerate(parts[:-1]) if part == "--json"]
    if not places or parts[places[-1]].startswith("-") or {"--help", "-h", "--version"} & {*words}:
        return None
    path = Path(parts[places[-1]])
    others = (re.sub(r"^[\w+]+:///", "", p) for at, p in enumerate(parts) if at not in places)
    with suppress(OSError, ValueError):
        if any(_is_same(path, other) for other in others):
            return None
        if not path.exists():
            return path
        # With no input named, --json may have been taken for the way to name one.
        is_meant = parts[0] in _JUDGING and not _INPUTS.isdisjoint(parts)
        if (is_meant and path.suffix.lower() == ".json" and path.is_file()) or is_result(path):
            return path
    return None


def _is_same(path: Path, word: str) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(word)
    return os.path.realpath(path) == os.path.realpath(word)
