"""Keeping a copy and its model from their places until the report's check has passed."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

from synthtab.core.notices import notify
from synthtab.io.sinks import Block, Sink


class Gate(ExitStack):
    """While it is shut, what is written waits as a draft. Leaving it discards the drafts."""

    def __init__(self, *, is_shut: bool = False) -> None:
        super().__init__()
        self._is_shut, self._waiting = is_shut, list[Callable[[], None]]()

    def write(self, sink: Sink, blocks: Iterable[Block]) -> None:
        if self._is_shut:
            commit = self.enter_context(sink.drafted(blocks))
            self.then(lambda: notify(commit()))
        else:
            notify(sink.write(blocks))

    def then(self, step: Callable[[], None]) -> None:
        """Take the step now, or once the gate is open."""
        if self._is_shut:
            self._waiting.append(step)
        else:
            step()

    def open(self) -> None:
        self._is_shut = False
        while self._waiting:
            self._waiting.pop(0)()
