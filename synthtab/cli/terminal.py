"""Results go to standard output; progress, notices and errors go to standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from synthtab.api.progress import Bar
from synthtab.core.wording import inert

_WIDTH_OFF_TERMINAL = 100


def text(words: str, style: str = "") -> Text:
    """Words that the terminal shows and does not obey, whoever wrote them."""
    encoding = sys.stdout.encoding or "utf-8"
    return Text(inert(words).encode(encoding, "backslashreplace").decode(encoding), style)


def say(*parts: str | Text, aside: bool = False) -> None:
    line = Text.assemble(*(text(part) if isinstance(part, str) else part for part in parts))
    console = _console(aside)
    console.print(line, soft_wrap=not console.is_terminal)


def grid(rows: Iterable[Sequence[str | Text]], *, aside: bool = False) -> None:
    """Aligned and indented, with long cells wrapped."""
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in row))
    for column in table.columns:
        column.overflow = "fold"
    console = _console(aside)
    for line in console.render_lines(table, console.options.update_width(console.width - 2)):
        shown = Text.assemble("  ", *((piece.text, piece.style or "") for piece in line))
        shown.rstrip()
        console.print(shown, soft_wrap=True)


def wrote(path: object, rest: str) -> None:
    say("Wrote ", text(str(path), "bold"), rest)


class NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(text("Note: ", "yellow"), record.getMessage(), aside=True)


def complain(message: str) -> None:
    say(text("Error: ", "bold red"), message, aside=True)


@contextmanager
def progress(task: str) -> Iterator[Callable[..., None]]:
    """A bar on a terminal; elsewhere, a line as each quarter or named part begins."""
    console = _console(aside=True)
    if not console.is_terminal:
        begun: set[int | str] = {0}

        def print_line(done: int, total: int, part: str = "") -> None:
            if not begun >= (now := {4 * done // total, part or 0}) and done < total:
                begun.update(now)
                say(f"{task}: {done / total:.0%}", f", {part}" * bool(part), aside=True)

        say(f"{task}...", aside=True)
        yield print_line
        return
    with Bar(task, console) as bar:
        yield bar.move


def _console(aside: bool) -> Console:
    console = Console(stderr=aside, highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_OFF_TERMINAL
    return console
