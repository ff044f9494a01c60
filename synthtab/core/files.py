"""Writing files whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from synthtab.core.errors import SynthtabError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft path with the same file name, and move it onto `path` if all goes well.

    A file that is replaced passes on its permissions, and its draft is never more open than it.
    """
    target = Path(os.path.realpath(path))
    # On Windows, a file made in a `TemporaryDirectory` would stay closed to all but its owner.
    draft = target.parent / f".synthtab-{secrets.token_hex(4)}" / path.name
    try:
        draft.parent.mkdir()
        if target.exists():
            draft.touch(0o600)
        yield draft
        if target.exists():
            _copy_permissions(target, draft)
        draft.replace(target)
    except OSError as error:
        raise SynthtabError(
            f"Cannot write {path}: {error.strerror or error}. Choose another path."
        ) from error
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


@contextmanager
def folder_beside(path: Path) -> Iterator[Path]:
    """A hidden folder for drafts, which goes with all that is left in it. It is not in `path`."""
    parent = Path(os.path.realpath(path)).parent
    home = parent if os.access(parent, os.W_OK) else Path(tempfile.gettempdir())
    folder = home / f".synthtab-{secrets.token_hex(4)}"
    try:
        folder.mkdir(0o777 if os.name == "nt" else 0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def move_whole(folder: Path, files: Iterable[Path]) -> None:
    """Replace each of the files with its namesake in the folder, once all are at hand."""
    with ExitStack() as stack:
        for file in files:
            shutil.move(folder / file.name, stack.enter_context(written_whole(file)))


def _copy_permissions(source: Path, draft: Path) -> None:
    """The group comes first, as the mode may let it read. Some file systems have neither."""
    with suppress(OSError):
        if draft.stat().st_gid != source.stat().st_gid:
            os.chown(draft, -1, source.stat().st_gid)
        shutil.copymode(source, draft)
