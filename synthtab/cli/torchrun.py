"""Commands under `torchrun`, where several processes run the same one."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from synthtab.core.errors import SynthtabError
from synthtab.io.sql.url import Location
from synthtab.runtime.devices import choose_device
from synthtab.runtime.ranks import Ranks, joined


@contextmanager
def together(device: str) -> Iterator[Ranks]:
    """Only the first rank speaks, though any may fail aloud."""
    with joined(choose_device(device)) as ranks:
        if ranks.own == 0:
            yield ranks
            return
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield ranks


def own_part(folder: Location, ranks: Ranks) -> Path:
    """This rank's Parquet file, in a folder that readers take for one table."""
    names = [f"part-{rank:05}-of-{ranks.count:05}.parquet" for rank in range(ranks.count)]
    if not isinstance(folder, Path):
        raise SynthtabError("A SQL database is filled by one process. Start it without torchrun.")
    if folder.suffix.lower() not in ("", ".parquet", ".pq"):
        raise SynthtabError(
            f"Under torchrun, --out is a folder for Parquet parts, so it cannot be {folder}. "
            f"Name it {folder.with_suffix('.parquet')}."
        )
    try:
        folder.mkdir(exist_ok=True)
        others = {path.name for path in folder.glob("[!._]*")} - set(names)
    except OSError as error:
        raise SynthtabError(
            f"Cannot make the folder {folder}: {error.strerror}. Give --out another path."
        ) from error
    if others:
        raise SynthtabError(
            f"{folder} already holds {min(others)}, which would be read along with the new parts. "
            "Empty the folder, or give --out another."
        )
    return folder / names[ranks.own]
