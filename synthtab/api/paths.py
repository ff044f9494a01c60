"""Refusing output paths that could not be written or would destroy something, before any work."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.io import Sink
    from synthtab.io.sql.url import Location


def check_outputs(
    outputs: Mapping[str, "Path | Sink | None"], inputs: Iterable[Path | None]
) -> None:
    """`outputs` maps each option's name to its file or database, if it has one."""
    taken = {path: f"the input {path}" for path in inputs if path}
    for option, output in outputs.items():
        for path in _files(output):
            try:
                cause = _obstacle(path, taken)
            except (OSError, RuntimeError) as error:  # the second is a loop of links
                cause = (getattr(error, "strerror", None) or str(error)).lower()
            if cause:
                raise SynthtabError(f"Cannot write {path}: {cause}. Give {option} another path.")
            taken[path] = f"the {option} file"


def name_of(place: "Location") -> str:
    """A folder that was given as `.` has a name too."""
    return (
        place.resolve().name if isinstance(place, Path) and place.name in ("", "..") else place.name
    )


def stem_of(place: "Location") -> str:
    """What the outputs of a table or a database are named after."""
    from synthtab.io import split_name

    if not isinstance(place, Path):
        return place.file.stem if place.file else place.name.replace("/", "_")
    return name_of(place) if place.is_dir() else split_name(place)[0]


def _files(output: "Path | Sink | None") -> Iterable[Path]:
    """A folder that is yet to be made needs what a new file does."""
    if output is None or isinstance(output, Path):
        return [output] if output else []
    path = output.path  # Path.is_dir would raise where the name is too long
    return [path] if isinstance(path, Path) and not os.path.isdir(path) else output.files  # noqa: PTH112


def _obstacle(path: Path, taken: Mapping[Path, str]) -> str | None:
    for other, role in taken.items():
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            return f"that would overwrite {role}"
    if path.exists() and not path.is_file():
        return "it is a folder" if path.is_dir() else "it is no ordinary file"
    if not path.resolve().parent.is_dir():
        return f"there is no folder {path.parent}"
    tempfile.TemporaryFile(dir=path.resolve().parent).close()
    return None
