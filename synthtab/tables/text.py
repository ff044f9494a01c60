"""The text of a file, held as UTF-8 bytes because a large `str` can take four times the room."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from synthtab.errors import SynthtabError
from synthtab.tables.compression import read_bytes

# Given every code page to choose from, the detector misreads short Western files.
_DETECTED = ["utf_8", "utf_16_le", "utf_16_be", "utf_16", "utf_32", "cp1252"]
_OTHER_FILES = {
    b"PK\x03\x04": "an Excel workbook or a zip archive. Rename it to .xlsx or .zip",
    b"PAR1\x15": "a Parquet file. Rename it to .parquet",
    b"\x1f\x8b": "compressed with gzip. Add .gz to its name",
    b"\xd0\xcf\x11\xe0": "an old Office file. Save it as .xlsx",
    b"%PDF-": "a PDF document, not a table. Export the table as CSV",
}


@dataclass(frozen=True)
class Text:
    utf8: bytes
    encoding: str
    byte_order_mark: bool
    notices: tuple[str, ...]


def read_text(path: Path, encoding: str | None) -> Text:
    data = read_bytes(path)
    for start, what in _OTHER_FILES.items():
        if data.startswith(start):
            raise SynthtabError(f"it is {what}.")
    codec = _with_byte_order(encoding or _detect(data), data)
    try:
        utf8 = data.decode(codec).encode()
    except UnicodeError as error:
        raise SynthtabError(
            f"it is not {codec} text. Name its encoding with --encoding."
        ) from error
    marked = utf8.startswith(codecs.BOM_UTF8)
    utf8 = utf8.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")  # DOS's end-of-file mark
    if b"\0" in utf8[:4096]:
        raise _not_text()
    if not utf8 or utf8.isspace():
        raise SynthtabError("it is empty. Pass a file that holds a table.")
    guessed = not encoding and not codec.startswith("utf")
    notice = (
        f"The file is not UTF-8 and was read as {codec}. If letters look wrong, use --encoding."
    )
    return Text(utf8, codec, marked, (notice,) if guessed else ())


def _detect(data: bytes) -> str:
    match = from_bytes(data, cp_isolation=_DETECTED, preemptive_behaviour=False).best()
    if match is None:
        raise _not_text()
    return match.encoding


def _not_text() -> SynthtabError:
    return SynthtabError(
        "it is not a table, or not text in UTF-8, UTF-16 or Windows-1252. "
        "If it is a table, name its encoding with --encoding, such as cp1251 or shift_jis."
    )


def _with_byte_order(encoding: str, data: bytes) -> str:
    """The codec that leaves a byte-order mark in the text, so that it can be written back."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError) as error:
        raise SynthtabError(
            f"{encoding!r} is not an encoding. Give --encoding a name such as utf-8 or cp1252."
        ) from error
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        return codec + ("-be" if data.startswith((b"\xfe\xff", b"\0\0\xfe\xff")) else "-le")
    return codec
