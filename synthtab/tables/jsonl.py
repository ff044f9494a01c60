"""JSON Lines: one flat object on each line."""

import datetime as dt
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from synthtab.errors import SynthtabError
from synthtab.tables.compression import packed
from synthtab.tables.dialect import Dialect, Table
from synthtab.tables.layout import name_columns, written_names
from synthtab.tables.limits import check_width
from synthtab.tables.text import read_text
from synthtab.tables.values import gather, join, spell, to_python

_BATCH_ROWS = 20_000


def read_jsonl(path: Path, encoding: str | None) -> Table:
    text = read_text(path, encoding)
    objects = _objects(text.utf8)
    pieces: dict[str, list[Any]] = {}
    rows = 0
    while batch := list(islice(objects, _BATCH_ROWS)):
        keys = dict.fromkeys(chain(pieces, chain.from_iterable(batch)))
        check_width(len(keys))
        for key in keys:
            values = gather([row.get(key) for row in batch])
            pieces.setdefault(key, [pa.nulls(rows)]).append(values)
        rows += len(batch)
    names, notices = name_columns(list(pieces))
    columns = {name: join(name, pieces[key]) for name, key in zip(names, pieces, strict=True)}
    dialect = Dialect(written_names=written_names(names, list(pieces)))
    return Table(pd.DataFrame(columns, copy=False), dialect, text.notices + notices)


def _objects(data: bytes) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(data), "utf-8"), 1):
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
        if not {dict, list}.isdisjoint(map(type, row.values())):
            key = next(key for key, value in row.items() if isinstance(value, dict | list))
            raise SynthtabError(
                f"on line {number}, {key!r} holds a list or an object. Remove it, or turn it "
                "into plain columns, as pandas.json_normalize does."
            )
        yield row


def write_jsonl(chunks: Iterable[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=_jsonable).encode
    with packed(path) as stream:
        for chunk in chunks:
            keys = dialect.header_cells(chunk.columns)
            if len(set(keys)) < len(keys):
                keys = list(map(str, chunk.columns))
            columns = [to_python(series) for _, series in chunk.items()]
            rows = (dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True))
            stream.write("".join(f"{encode(row)}\n" for row in rows).encode())


def _jsonable(value: Any) -> str:
    return value.isoformat() if isinstance(value, dt.datetime) else spell(value)
