"""Refusing output paths that could not be written or would destroy something, before any work."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from synthtab.core.errors import SynthtabError


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """`outputs` maps each option's name to its path, if it has one."""
    taken = {path: f"the input {path}" for path in inputs if path}
    for option, path in outputs.items():
        if path is None:
            continue
        try:
            cause = _obstacle(path, taken)
        except (OSError, RuntimeError) as error:  # the second is a loop of links
            cause = (getattr(error, "strerror", None) or str(error)).lower()
        if cause:
            raise SynthtabError(f"Cannot write {path}: {cause}. Give {option} another path.")
        taken[path] = f"the {option} file"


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
