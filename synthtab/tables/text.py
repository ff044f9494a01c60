"""The text of a file, held as UTF-8 bytes because a large `str` can take four times the room."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from synthtab.errors import SynthtabError
from synthtab.tables.compression import read_bytes

# Given every code page to choose from, the library misreads short Western files.
_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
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
    notices: tuple[str, ...]


def read_text(path: Path, encoding: str | None) -> Text:
    data = read_bytes(path)
    for start, what in _OTHER_FILES.items():
        if data.startswith(start):
            raise SynthtabError(f"it is {what}.")
    allowed = [re.sub("(?i).sig$", "", encoding)] if encoding else _USUAL_ENCODINGS
    # The library's scores are made for prose and reject cells such as "£3;½". With a sample of one
    # byte it goes by the byte-order mark and by which encodings decode the whole file.
    match = from_bytes(
        data, cp_isolation=allowed, steps=1, chunk_size=1, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None or re.match(r"[^\r\n\0]*\0", str(match)):
        raise SynthtabError(
            f"it is not a table, or not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name a table's encoding with --encoding, such as latin1, shift_jis or utf-16-le."
        )
    utf8 = str(match).replace("\0", "").encode()  # fixed-width exports fill their cells with NUL
    if not utf8.strip():
        raise SynthtabError("it is empty. Pass a file that holds a table.")
    codec = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else codecs.lookup(match.encoding).name
    notice = f"Read the text as {codec}. If letters look wrong, use --encoding."
    return Text(utf8, codec, () if encoding or codec.startswith("utf") else (notice,))
