"""The text of a file, as blocks of UTF-8 because a large `str` can take four times the room."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from charset_normalizer import from_bytes

from synthtab.core.errors import SynthtabError
from synthtab.io.compression import BLOCK_BYTES
from synthtab.io.limits import LONGEST_LINE_MB

# Given every code page to choose from, the library misreads short Western files.
_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_OTHER_FILES = {
    b"PK\x03\x04": "an Excel workbook or a zip archive. Rename it to .xlsx or .zip",
    b"PAR1\x15": "a Parquet file. Rename it to .parquet",
    b"\x1f\x8b": "compressed with gzip. Add .gz to its name",
    b"\xd0\xcf\x11\xe0": "an old Office file. Save it as .xlsx",
    b"%PDF-": "a PDF document, not a table. Export the table as CSV",
}
_LINE_END = re.compile(rb"\n|\r(?=[^\r\n])")


class Text:
    """To be read once. `encoding` and `notices` are final when the last block has been read."""

    def __init__(self, blocks: Iterator[bytes], encoding: str | None) -> None:
        self.encoding = "utf-8"
        self._named = encoding
        self._blocks = blocks

    @property
    def notices(self) -> tuple[str, ...]:
        notice = f"Read the text as {self.encoding}. If letters look wrong, use --encoding."
        return () if self._named or self.encoding.startswith("utf") else (notice,)

    def __iter__(self) -> Iterator[bytes]:
        first = next(self._blocks, b"")
        for start, what in _OTHER_FILES.items():
            if first.startswith(start):
                raise SynthtabError(f"it is {what}.")
        blank = True
        try:
            for number, text in enumerate(self._decoded(chain([first], self._blocks))):
                if number == 0:
                    text = text.removeprefix("\ufeff")
                    if re.match(r"[^\r\n\0]*\0", text):
                        raise self._not_text()
                utf8 = text.replace("\0", "").encode()  # fixed-width exports fill cells with NUL
                blank = blank and not utf8.strip()
                yield utf8
        except UnicodeError as error:
            raise SynthtabError(
                f"it starts as text in {self.encoding}, but holds bytes that are not. "
                "Name its encoding with --encoding, such as cp1252 or latin1."
            ) from error
        if blank:
            raise SynthtabError("it is empty. Pass a file that holds a table.")

    def _decoded(self, blocks: Iterator[bytes]) -> Iterator[str]:
        for block in blocks:
            if self._named or not block.isascii():  # ASCII says nothing about the encoding
                self.encoding = self._detect(block)
                yield from codecs.iterdecode(chain([block], blocks), self.encoding)
            else:
                yield block.decode()

    def _detect(self, block: bytes) -> str:
        end = len(block)
        while len(block) == BLOCK_BYTES and not block[end - 2 : end].isascii():
            end -= 4  # to the end of a whole character, in any encoding
        allowed = [re.sub("(?i).sig$", "", self._named)] if self._named else _USUAL_ENCODINGS
        # The library's scores are made for prose and reject cells such as "£3;½". With a sample of
        # one byte it goes by the byte-order mark and by which encodings decode the whole block.
        match = from_bytes(
            block[: end or None],
            cp_isolation=allowed,
            steps=1,
            chunk_size=1,
            threshold=100,
            preemptive_behaviour=False,
        ).best()
        if match is None:
            raise self._not_text()
        return codecs.lookup("utf-8-sig" if block[:3] == codecs.BOM_UTF8 else match.encoding).name

    def _not_text(self) -> SynthtabError:
        return SynthtabError(
            f"it is not a table, or not text in {self._named or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name a table's encoding with --encoding, such as latin1, shift_jis or utf-16-le."
        )


def whole_lines(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """The same bytes in chunks of whole lines. All but the last have at least `size` bytes."""
    held = bytearray()
    for block in blocks:
        start = max(size, len(held)) - 1
        held += block
        while found := _LINE_END.search(held, start):
            yield bytes(held[: found.end()])
            del held[: found.end()]
            start = size - 1
        if len(held) - size > LONGEST_LINE_MB * 10**6:
            raise SynthtabError(
                f"it has a line of over {LONGEST_LINE_MB} MB. Put each row on a line of its own."
            )
    if held:
        yield bytes(held)
