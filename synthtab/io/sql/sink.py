"""A SQL database as a sink. It is checked on opening, and filled in one transaction."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import TableDefinition
from synthtab.io.dialect import Dialect
from synthtab.io.sinks import Block, Commit, Sink
from synthtab.io.sql.connection import connected, database_file
from synthtab.io.sql.filling.drafts import is_absent, publish
from synthtab.io.sql.filling.loaders import LOADERS, Loader
from synthtab.io.sql.filling.plan import Plan
from synthtab.io.sql.filling.spool import Spool
from synthtab.io.sql.identity import file_marks, marks_of
from synthtab.io.sql.url import DatabaseUrl, Location, location
from synthtab.io.tables import explained


class SqlSink(Sink):
    """It holds a connection only while it checks, and while it loads rows that are all drawn."""

    path: DatabaseUrl

    def __init__(
        self,
        url: DatabaseUrl,
        dialects: Mapping[str, Dialect],
        *,
        replace: bool,
        source: Location | None,
    ) -> None:
        self.path, self.files = url, [url.file] if url.file else []
        self._wanted = {name: dialect.definition for name, dialect in dialects.items()}
        self._may_replace = replace
        self.needs_types = not all(self._wanted.values())
        if url.file:
            with explained(f"Cannot write {url}"):
                if is_absent(file := database_file(url, read_only=False)):
                    tempfile.TemporaryFile(dir=file.resolve().parent).close()
        self._refuse_source(location(source) if source else None)
        self._make_plan()

    def declare(self, definitions: Mapping[str, TableDefinition]) -> Sequence[str]:
        if all(self._wanted.values()):
            return ()
        self._wanted = {name: own or definitions[name] for name, own in self._wanted.items()}
        earlier = self.notices
        self._make_plan()
        return [notice for notice in self.notices if notice not in earlier]

    def check_room(self, rows: Mapping[str, int]) -> None:
        """A database has no limit that is known beforehand."""

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        with self.drafted(blocks) as commit:
            return commit()

    @contextmanager
    def drafted(self, blocks: Iterable[Block]) -> Iterator[Commit]:
        assert all(self._wanted.values()), "tables from files must be declared first"
        with tempfile.TemporaryFile() as file:
            spool = Spool(file)
            for block in blocks:
                with explained(f"Cannot write {self.path}"):
                    for name, frame in block.items():
                        spool.add(self._plan.targets[name], frame)
            yield partial(self._load, spool)

    def _load(self, spool: Spool) -> tuple[str, ...]:
        plan = self._plan
        with self._loader(keeps=True) as loader:
            emptied = plan.emptied(loader)
            try:
                loader.fill(plan.targets, plan.others, spool, emptied)
            except SynthtabError as error:
                raise SynthtabError(f"{error} {loader.aftermath}") from None
            loader.commit()
        return tuple(loader.notices)

    def _make_plan(self) -> None:
        with self._loader() as loader:
            self._plan = Plan(loader, self._wanted, self._may_replace)
            targets = self._plan.targets
            self.definitions = {name: loader.binding(targets[name].definition) for name in targets}
        self.notices = self._plan.notices

    def _refuse_source(self, source: Location | None) -> None:
        """A saved model has its source's marks in its definitions."""
        url = self.path
        marks = {mark for table in self._wanted.values() if table for mark in table.origin}
        if file := source.file if isinstance(source, DatabaseUrl) else source:
            marks.update(file_marks(file))
        elif isinstance(source, DatabaseUrl) and source.engine == url.engine:
            marks.update(_marks(source))
        if marks and marks.intersection(_marks(url)):
            raise SynthtabError(
                f"Cannot write {url}: it is the source, or cannot be told from it, and the source "
                "is only ever read. Name another database."
            )

    @contextmanager
    def _loader(self, *, keeps: bool = False) -> Iterator[Loader]:
        """A file that is yet to be made has a draft in its stead, which is published if `keeps`."""
        url, draft, loader = self.path, None, None
        with ExitStack() as stack:
            if url.file and is_absent(url.file):
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="synthtab-"))
                draft = Path(folder, f"synthtab_draft.{url.engine}")
                url = replace(url, url=url.url.set(database=str(draft)))
            try:
                with connected(url, read_only=False) as connection:
                    loader = LOADERS[url.engine](connection, self.path)
                    yield loader
            finally:
                if loader and loader.undo:
                    self._undo(loader.undo)
            if keeps and draft and self.path.file:
                with explained(f"Cannot write {self.path}"):
                    publish(draft, self.path.file)

    def _undo(self, statements: list[str]) -> None:
        """On a connection of its own, since the failure may have been the loss of the other."""
        with suppress(SynthtabError), connected(self.path, read_only=False) as connection:
            loader = LOADERS[self.path.engine](connection, self.path)
            loader.undo = statements
            loader.roll_back()


def _marks(url: DatabaseUrl) -> tuple[str, ...]:
    if url.file:
        return file_marks(url.file)
    with connected(url, read_only=True) as connection:
        return marks_of(url, connection)
