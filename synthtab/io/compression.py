"""Compressed files, chosen by extension. What is written holds no timestamp."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from synthtab.core.errors import SynthtabError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
BLOCK_BYTES = 2**20
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def unpacked(path: Path) -> Iterator[Iterator[bytes]]:
    """Yield the blocks of bytes that `path` holds, unpacked if its name says so."""
    with closing(_blocks(path)) as blocks:
        try:
            yield blocks
        except SynthtabError:
            if path.suffix.lower() in COMPRESSIONS:
                deque(blocks, maxlen=0)  # damage looks like bad rows until the checksum at the end
            raise


def _blocks(path: Path) -> Generator[bytes, None, None]:
    kind = path.suffix.lower()
    with path.open("rb") as file:
        if kind not in COMPRESSIONS:
            yield from iter(lambda: file.read(BLOCK_BYTES), b"")
            return
        try:
            with _unpacker(file, kind) as stream:
                yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
        except _DAMAGE as error:
            raise SynthtabError(
                f"it is damaged, locked with a password, or not a {kind} file. "
                "Copy it again, or unpack it and pass the table inside."
            ) from error


def _unpacker(file: IO[bytes], kind: str) -> IO[bytes]:
    if kind != ".zip":
        opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}[kind]
        return opener(file)
    with zipfile.ZipFile(file) as archive:
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not Path(name).name.startswith(".")
        ]
        if len(names) != 1:
            raise SynthtabError(
                f"the archive holds {len(names)} files, not one. Unpack it and pass the table."
            )
        return archive.open(names[0])


@contextmanager
def packed(path: Path) -> Iterator[Any]:
    """Yield a binary stream that writes `path`, compressed if its name says so."""
    kind = path.suffix.lower()
    with path.open("wb") as file:
        if kind == ".zip":
            member = zipfile.ZipInfo(path.stem if Path(path.stem).suffix else f"{path.stem}.csv")
            member.compress_type = zipfile.ZIP_DEFLATED
            with (
                zipfile.ZipFile(file, "w") as archive,
                archive.open(member, "w", force_zip64=True) as stream,
            ):
                yield stream
        elif kind == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as zipped:
                yield zipped
        elif kind in COMPRESSIONS:
            with bz2.open(file, "wb") if kind == ".bz2" else lzma.open(file, "wb", preset=3) as out:
                yield out
        else:
            yield file
