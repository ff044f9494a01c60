"""A new database file, which is built elsewhere and shows in its folder only when it is whole."""

import os
import shutil
from pathlib import Path

from synthtab.core.files import written_whole

_JOURNALS = ("-journal", "-wal", "-shm", ".wal")


def is_absent(file: Path) -> bool:
    return not file.exists() or (file.is_file() and not file.stat().st_size)


def publish(draft: Path, file: Path) -> None:
    """The journal of a deleted database would be played back into the new one."""
    target = Path(os.path.realpath(file))
    for ending in _JOURNALS:
        target.with_name(target.name + ending).unlink(missing_ok=True)
    try:
        _link_copy(draft, target)
    except (OSError, AttributeError):
        with written_whole(file) as beside:
            shutil.copyfile(draft, beside)


def _link_copy(draft: Path, target: Path) -> None:
    """On Linux a file can be written with no name, so that even a kill leaves nothing behind."""
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        with os.fdopen(os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as copy:
            shutil.copyfile(draft, unnamed := f"/proc/self/fd/{copy.fileno()}")
            os.fsync(copy.fileno())
            os.link(unnamed, target.name, dst_dir_fd=folder)
    finally:
        os.close(folder)
