"""The JSON of a run that gave no verdict, so that an earlier run's is never read in its place.

The path is taken from the bare words of the command, since those may be what is refused.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from synthtab import __version__
from synthtab.core.errors import SynthtabError
from synthtab.core.files import written_whole

_UNFINISHED = "The run has not finished: it is still going, was stopped, or met a fault."
_INPUTS = {"--table", "--database", "--real"}
_PASSWORD = re.compile(r"(?i)(?<=\w:/)\S*(?=@)|(?<=password=)\S+|(?<=passwd=)\S+|(?<=pwd=)\S+")
# A message quotes a cell as it does a name, and only the word before tells them apart.
_QUOTED = re.compile(r"""(?is)(\b(?:column|table|subject) )?(?<!\w)(['"“]).*?(?:\2|”)(?!\w)""")


@contextmanager
def recorded(words: Sequence[str]) -> Iterator[None]:
    """An earlier result is withdrawn at once, since a process that is killed can write nothing."""
    if (path := _json_path(words)) is None:
        yield
        return
    if path.exists():
        _write(path, "unfinished", _UNFINISHED)
    try:
        yield
    except SynthtabError as error:
        _write(path, "refused", error.cell_free or _QUOTED.sub(_name_or_gap, str(error)))
        raise
    except SystemExit as stop:
        if describe := getattr(stop.__context__, "format_message", None):  # Typer's own refusal
            _write(path, "refused", describe())
        elif stop.code not in (0, 1):
            _write(path, "unfinished", _UNFINISHED)
        raise
    except Exception:
        _write(path, "unfinished", _UNFINISHED)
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
        is_meant = path.suffix.lower() == ".json" and not _INPUTS.isdisjoint(parts)
        if path.is_file() and (is_meant or _is_result(path)):
            return path
    return None


def _is_same(path: Path, word: str) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(word)
    return os.path.realpath(path) == os.path.realpath(word)


def _is_result(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb'\s*\{\s*"verdict": *\{|$', file.read(100)) is not None


def _name_or_gap(quoted: re.Match[str]) -> str:
    return quoted[0] if quoted[1] else "'...'"


def _write(path: Path, kind: str, message: str) -> None:
    """Every verdict is `fail`, the one word that no reader can take for a pass."""
    document = {
        "verdict": dict.fromkeys(("fidelity", "utility", "privacy"), "fail"),
        "error": {"kind": kind, "message": _PASSWORD.sub("***", message)},
        "version": __version__,
    }
    # A path that cannot be written is refused by the command, in its own words.
    with suppress(SynthtabError), written_whole(path) as draft:
        draft.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
