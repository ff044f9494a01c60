"""Progress bars. Under a Python call, one shows only if the work is long and someone is there."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, Protocol, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from synthtab.core.notices import LOGGER
from synthtab.core.wording import inert

PATIENCE = 2.0  # seconds before a bar shows
NOTEBOOK_PACE = 0.5  # seconds between its updates there

T = TypeVar("T")


class Advance(Protocol):
    def __call__(self, done: int, total: int, part: str = "", /) -> None:
        """Takes the work done so far and the total, and any table that is being worked on."""


class Bar(Progress):
    """Of one task. It leaves nothing behind."""

    def __init__(self, task: str, console: Console) -> None:
        named = TextColumn("{task.fields[part]}", markup=False)
        columns = TextColumn(task), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), named
        super().__init__(*columns, console=console, transient=True, redirect_stdout=False)
        self._own = self.add_task(task, total=None, part="")

    def move(self, done: int, total: int, part: str = "", /) -> None:
        self.update(self._own, completed=done, total=total, part=inert(part))


class NotebookBar(Bar):
    """It updates an output of the cell, where rich's own display would need ipywidgets."""

    _output: Any = None

    def start(self) -> None:
        self._drawn = time.monotonic()
        self._output = import_module("IPython.display").display(self._shown(), display_id=True)

    def move(self, done: int, total: int, part: str = "", /) -> None:
        super().move(done, total, part)
        if self._output and time.monotonic() - self._drawn > NOTEBOOK_PACE:
            self._drawn = time.monotonic()
            self._output.update(self._shown())

    def stop(self) -> None:
        if self._output:
            self._output.update({"text/plain": "", "text/html": ""}, raw=True)

    def _shown(self) -> Table:
        return self.make_tasks_table(self.tasks)


def tracked(
    task: str, chunks: Iterable[T], total: float, size: Callable[[Any], int] = len
) -> Iterator[T]:
    """The chunks, whose sizes should come to about `total`."""
    done = 0
    with progress_if_long(task) as advance:
        for chunk in chunks:
            advance(done := done + size(chunk), max(round(total), done, 1))
            yield chunk


@contextmanager
def progress_if_long(task: str) -> Iterator[Advance]:
    """Whoever has silenced the notices gets no bar either."""
    console = Console(stderr=True)
    is_watched = console.is_jupyter or (console.is_terminal and sys.stderr and sys.stderr.isatty())
    if not (is_watched and LOGGER.isEnabledFor(logging.WARNING)):
        yield lambda done, total, part="": None
        return
    bar = (NotebookBar if console.is_jupyter else Bar)(task, console)
    due: float | None = time.monotonic() + PATIENCE

    def advance(done: int, total: int, part: str = "", /) -> None:
        nonlocal due
        bar.move(done, total, part)
        if due is not None and time.monotonic() >= due:
            due = None
            shown.enter_context(bar)

    with ExitStack() as shown:
        yield advance
