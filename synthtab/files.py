"""Writing files whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from synthtab.errors import SynthtabError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft path with the same file name, and move it onto `path` if all goes well."""
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".synthtab-") as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(target)
    except OSError as error:
        raise SynthtabError(
            f"Cannot write {path}: {error.strerror or error}. Choose another path."
        ) from error
