"""Writing files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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


def _copy_permissions(source: Path, draft: Path) -> None:
    """The group comes first, as the mode may let it read. Some file systems have neither."""
    with suppress(OSError):
        if draft.stat().st_gid != source.stat().st_gid:
            os.chown(draft, -1, source.stat().st_gid)
        shutil.copymode(source, draft)
