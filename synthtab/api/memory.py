"""Keeping a copy's rows for a Python caller, whether or not they are written too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from synthtab.io import Sink
from synthtab.io.definition import TableDefinition
from synthtab.io.sinks import Block


class Nowhere(Sink):
    needs_types = False

    def __init__(self, title: str) -> None:
        self.path, self.files = Path(title), ()  # a report takes its title from the path

    def check_room(self, rows: Mapping[str, int]) -> None:
        pass

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        for _ in blocks:
            pass
        return ()


class KeepingSink(Sink):
    """Passes everything on to another, and adds what is written to `blocks`."""

    def __init__(self, inner: Sink, blocks: list[Block]) -> None:
        self.path, self.files, self.needs_types = inner.path, inner.files, inner.needs_types
        self.notices, self.definitions = inner.notices, inner.definitions
        self._inner, self._blocks = inner, blocks

    def declare(self, definitions: Mapping[str, TableDefinition]) -> Sequence[str]:
        notices = self._inner.declare(definitions)
        self.definitions = self._inner.definitions
        return notices

    def check_room(self, rows: Mapping[str, int]) -> None:
        self._inner.check_room(rows)

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        return self._inner.write(self._kept(blocks))

    def _kept(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            self._blocks.append(block)
            yield block
