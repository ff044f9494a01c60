"""The file that carries a position from one process to the next."""

import json
from pathlib import Path

from synthtab.core.errors import SynthtabError
from synthtab.core.files import written_whole
from synthtab.core.position import Position

FORMAT = 1
_TAG = "synthtab position"


def read_position(path: Path) -> Position:
    """A file that is not there yet stands for the start."""
    try:
        document = json.loads(path.read_bytes())
        if document[_TAG] != FORMAT:
            raise ValueError(document[_TAG])
        return Position.from_json(document)
    except FileNotFoundError:
        return Position()
    except OSError as error:
        raise SynthtabError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise SynthtabError(
            f"{path} is not a position file of this release. Name the one that the last batch "
            "wrote, or a new file for a first batch."
        ) from error


def write_position(position: Position, path: Path) -> None:
    with written_whole(path) as draft:
        draft.write_text(json.dumps({_TAG: FORMAT, **position.to_json()}, indent=1), "utf-8")
