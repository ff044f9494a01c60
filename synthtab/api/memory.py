"""Keeping a copy's rows for a Python caller, whether or not they are written too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from synthtab.io import Sink
from synthtab.io.definition import TableDefinition
from synthtab.io.sinks import Block, Commit
from synthtab.io.values import as_text
from synthtab.schema import Column, Schema
from synthtab.schema.headers import named_columns
from synthtab.schema.texts import choose


def untyped(frame: pd.DataFrame, schema: Schema, others: Iterable[Column] = ()) -> pd.DataFrame:
    """The rows that a sink needed with types, with text again wherever the real table had text."""
    wholes = (each.column for each in schema.json.columns.values())
    columns = {each.name: each for each in (*schema.columns, *wholes, *others)}
    rows, frame = replace(schema, columns=tuple(columns.values())).parse(frame), frame.copy()
    for place, (name, cells) in enumerate(named_columns(frame).items()):
        column = columns.get(name)
        if column and column.storage.is_text and column.storage.categories is None:
            texts = choose(cells.notna().to_numpy(), as_text(cells), None)
            spelled = column.render(rows) if column.measure else column.to_series(texts)
            frame.isetitem(place, spelled)
    return frame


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

    def check_cells(self, columns: Mapping[str, pd.Series]) -> None:
        self._inner.check_cells(columns)

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        return self._inner.write(self._kept(blocks))

    @contextmanager
    def drafted(self, blocks: Iterable[Block]) -> Iterator[Commit]:
        with self._inner.drafted(self._kept(blocks)) as commit:
            yield commit

    def _kept(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            self._blocks.append(block)
            yield block
