"""Somewhere to put columns until they are needed: in memory while they are few, then on disk."""

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from synthtab.core.errors import SynthtabError
from synthtab.io.values import Piece, jsonable, to_python, to_series

HELD_CELLS = 3_000_000


class Spool:
    """Putting something in gives the function that fetches it. Close it when that is done.

    Its file is in `folder`, since the system's own may be memory. It has no name, and is the
    user's alone. With no folder, everything stays in memory.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._cells = folder, 0
        self._file: IO[bytes] | None = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def put(self, pieces: Sequence[Piece]) -> Callable[[], Sequence[Piece]]:
        """They are of one length. Any that Arrow does not hold are kept as JSON."""
        return (lambda: pieces) if self._holds(sum(map(len, pieces))) else self._write(pieces)

    def put_frame(self, frame: pd.DataFrame) -> Callable[[], pd.DataFrame]:
        """Its index is of row numbers."""
        if self._holds(frame.size):
            return lambda: frame
        pieces = [to_python(c) if c.dtype == object else pa.array(c) for _, c in frame.items()]
        return partial(_framed, self._write([pa.array(frame.index), *pieces]), frame.dtypes)

    def _holds(self, cells: int) -> bool:
        self._cells += cells
        return self._folder is None or self._cells <= HELD_CELLS or not cells

    def _write(self, pieces: Sequence[Piece]) -> Callable[[], Sequence[Piece]]:
        is_arrow = [isinstance(piece, pa.Array | pa.ChunkedArray) for piece in pieces]
        encode = json.JSONEncoder(default=jsonable).encode
        columns = [
            piece if is_ready else pa.array(map(encode, piece), pa.large_string())
            for piece, is_ready in zip(pieces, is_arrow, strict=True)
        ]
        table = pa.table(columns, names=[str(place) for place in range(len(columns))])
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(
            data := pa.BufferOutputStream(), table.schema, options=options
        ) as out:
            out.write_table(table)
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            start, left = self._file.seek(0, os.SEEK_END), memoryview(data.getvalue())
            size = len(left)
            while left:
                left = left[self._file.write(left) :]
        except OSError as error:
            raise SynthtabError(
                f"There is no room to work in {self._folder}: {error.strerror}. Give --out a path "
                "on a disk that can hold the table four times."
            ) from error
        return partial(self._read, start, size, is_arrow)

    def _read(self, start: int, size: int, is_arrow: Sequence[bool]) -> Sequence[Piece]:
        assert self._file
        self._file.seek(start)
        table = pa.ipc.open_stream(self._file.read(size)).read_all()
        return [
            cells.combine_chunks() if is_ready else list(map(json.loads, cells.to_pylist()))
            for cells, is_ready in zip(table.columns, is_arrow, strict=True)
        ]


def _framed(fetch: Callable[[], Sequence[Piece]], dtypes: pd.Series) -> pd.DataFrame:
    index, *pieces = fetch()
    columns = {
        name: to_series(piece).astype(dtype)
        if isinstance(piece, pa.Array)
        else pd.Series(piece, dtype=object)
        for (name, dtype), piece in zip(dtypes.items(), pieces, strict=True)
    }
    return pd.DataFrame(columns, copy=False).set_axis(pd.Index(pa.array(index).to_numpy()))
