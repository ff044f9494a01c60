import pytest

from synthtab.tables import read_table, write_table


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
