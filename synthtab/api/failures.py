"""The JSON of a run that gave no verdict, so that an earlier run's is never read in its place."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from synthtab import __version__
from synthtab.core.errors import SynthtabError
from synthtab.core.files import written_whole

_UNFINISHED = "The run has not finished: it is still going, was stopped, or met a fault."
_PASSWORD = re.compile(r"(?i)(\w:/+|password=|passwd=|pwd=)(?:(?<=/)\S*(?=@)|(?<==)\S+)")
# A message quotes a cell as it does a name, and only the word before tells them apart.
_QUOTED = re.compile(r"""(?is)(\b(?:column|table|subject|kind) )?(?<!\w)(['"“]).*?(?:\2|”)(?!\w)""")


@contextmanager
def recorded_at(path: Path | None) -> Iterator[None]:
    """An earlier result is withdrawn at once, since a process that is killed can write nothing."""
    if path is None:
        yield
        return
    if path.exists():
        write_failure(path)
    try:
        yield
    except SynthtabError as error:
        write_failure(path, error.cell_free or _QUOTED.sub(_name_or_gap, str(error)))
        raise
    except Exception:
        write_failure(path)
        raise


def is_result(path: Path) -> bool:
    """Whether the file is empty, or is what an earlier run wrote."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return re.match(rb'\s*\{\s*"verdict": *\{|$', file.read(100)) is not None
    return False


def write_failure(path: Path, refusal: str | None = None) -> None:
    """Every verdict is `fail`, the one word that no reader can take for a pass."""
    document = {
        "verdict": dict.fromkeys(("fidelity", "utility", "privacy"), "fail"),
        "error": {
            "kind": "refused" if refusal else "unfinished",
            "message": _PASSWORD.sub(r"\1***", refusal or _UNFINISHED),
        },
        "version": __version__,
    }
    # A path that cannot be written is refused by the run, in its own words.
    with suppress(SynthtabError), written_whole(path) as draft:
        draft.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def _name_or_gap(quoted: re.Match[str]) -> str:
    return quoted[0] if quoted[1] else "'...'"
