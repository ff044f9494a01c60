"""Keeping a copy and its model from their places until the report's check has passed."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from synthtab.core.files import folder_beside, move_whole
from synthtab.core.notices import notify
from synthtab.io.sinks import Block, Sink

Step = Callable[[], None]


class Gate(ExitStack):
    """While it is shut, what is written waits as a draft. Leaving it discards the drafts."""

    def __init__(self, *, is_shut: bool = False) -> None:
        super().__init__()
        self._is_shut, self._waiting = is_shut, list[Step]()
        self._last = list[Step]()

    def write(self, sink: Sink, blocks: Iterable[Block]) -> None:
        if self._is_shut:
            commit = self.enter_context(sink.drafted(blocks))
            self.then(lambda: notify(commit()))
        else:
            notify(sink.write(blocks))

    def save(self, path: Path, write: Callable[[Path], None], announce: Step) -> None:
        """A draft of this file goes through last, since loading a copy may still fail."""
        if self._is_shut:
            folder = self.enter_context(folder_beside(path))
            write(folder / path.name)
            self._last += [partial(move_whole, folder, [path]), announce]
        else:
            write(path)
            announce()

    def then(self, step: Step) -> None:
        """Take the step now, or once the gate is open."""
        if self._is_shut:
            self._waiting.append(step)
        else:
            step()

    def open(self) -> None:
        self._is_shut = False
        for steps in self._waiting, self._last:
            while steps:
                steps.pop(0)()
