import pandas as pd
import pytest

from synthtab.io import Dialect, read_table, write_table


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def copied(tmp_path):
    """Read a file and write it again in two chunks, returning the new path."""

    def copy(path, name=None):
        table = read_table(path)
        out = tmp_path / (name or f"copy-{path.name}")
        write_table([table.frame[:1], table.frame[1:]], out, table.dialect)
        return out

    return copy


@pytest.fixture(params=["csv", "xlsx"])
def sheet(request, tmp_path):
    """Save rows as a spreadsheet would, in either format."""

    def save(rows):
        path = tmp_path / f"sheet.{request.param}"
        rows = [[*row, *[None] * (len(rows[0]) - len(row))] for row in rows]
        write_table([pd.DataFrame(rows, dtype=object)], path, Dialect(header=False))
        return path

    return save
