"""JSON Lines: one object on each line."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.io.compression import packed
from synthtab.io.dialect import Append, Dialect, Table
from synthtab.io.layout import name_columns, written_names
from synthtab.io.limits import ReadLimits, check_width
from synthtab.io.reservoir import Reservoir, joined
from synthtab.io.text import Text, whole_lines
from synthtab.io.values import NESTED, gather, jsonable, spell, to_python

_BATCH_ROWS = 20_000
_INFINITIES = {word: f'"{word}"' for word in ("Infinity", "-Infinity")}  # JSON has no such numbers
_encode = json.JSONEncoder(ensure_ascii=False, separators=("\n", ""), default=jsonable).encode


def read_jsonl(text: Text, limits: ReadLimits) -> Table:
    reservoir = Reservoir(limits)
    keys: dict[str, None] = {}
    for batch in _batches(whole_lines(text, limits.chunk_bytes)):
        present = dict.fromkeys(chain.from_iterable(batch))
        keys |= present
        check_width(len(keys))
        pieces = {
            at: gather([row.get(key) for row in batch])
            for at, key in enumerate(keys)
            if key in present
        }
        reservoir.add(pieces, len(batch), name_columns(list(keys))[0])
    sampled = reservoir.finish()
    names, renamed = name_columns(list(keys))
    dialect = Dialect(written_names=written_names(names, list(keys)))
    return reservoir.table(joined(names), dialect, text.notices + renamed + sampled)


def _batches(chunks: Iterable[bytes]) -> Iterator[list[dict[str, Any]]]:
    number = 1
    for chunk in chunks:
        lines = list(io.TextIOWrapper(io.BytesIO(chunk), "utf-8"))
        objects = _objects(lines, number)
        while batch := list(islice(objects, _BATCH_ROWS)):
            yield batch
        number += len(lines)


def _objects(lines: Iterable[str], first_number: int) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, first_number):
        if line.isspace():
            continue
        try:
            row = json.loads(line)
            if "\\ud" in line.lower():
                json.dumps(row, ensure_ascii=False).encode()  # refuses half of a surrogate pair
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise SynthtabError(
                f"line {number} is not a valid JSON object. JSON Lines has one whole object on "
                "each line, with no commas or brackets around it."
            )
        yield row


@contextmanager
def jsonl_writer(path: Path, dialect: Dialect) -> Iterator[Append]:
    with packed(path) as stream:
        yield lambda chunk: stream.write(_lines(chunk, dialect).encode())


def _lines(chunk: pd.DataFrame, dialect: Dialect) -> str:
    if chunk.empty:
        return ""
    keys = dialect.header_cells(chunk.columns)
    if len(set(keys)) < len(keys):
        keys = list(map(str, chunk.columns))
    members = ", ".join(f"{_encode(key).replace('%', '%%')}: %s" for key in keys)
    line = f"{{{members}}}\n"
    columns = [_encoded(to_python(series)) for _, series in chunk.items()]
    columns = [list(map(_INFINITIES.get, cells, cells)) for cells in columns]
    return "".join(line % row for row in zip(*columns, strict=True))


def _encoded(cells: list[Any]) -> list[str]:
    if not set(map(type, cells)).isdisjoint(NESTED):
        return [spell(cell) if isinstance(cell, NESTED) else _encode(cell) for cell in cells]
    # A whole column is encoded in one call. JSON has no line break of its own to confuse with ours.
    return _encode(cells)[1:-1].split("\n")
