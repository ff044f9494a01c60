"""Replaying static work as a CUDA graph, which spares the card from waiting for Python.

Work is static if it reads and writes only tensors that outlive it, takes the same course at each
call, and never asks for a tensor's value. A Python number would be frozen into the graph, so
whatever changes must be in a tensor. `tests/test_static.py` checks all this on the CPU.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache, partial

import torch

from synthtab.core.notices import LOGGER

WARM_UP_CALLS = 2  # cuBLAS, cuDNN and `constant` make what they need in the first ones


class Graphed:
    """Calls static work. On CUDA, it keeps a graph for each set of arguments, and replays that.

    The work may draw from `generators`, and the caller may seed those between calls.
    """

    def __init__(
        self,
        work: Callable[..., object],
        device: torch.device,
        generators: Sequence[torch.Generator] = (),
    ) -> None:
        self.work, self.generators = work, generators
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._calls: dict[Hashable, int] = {}
        self.graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}

    def __call__(self, *arguments: Hashable) -> None:
        work = partial(self.work, *arguments)
        calls = self._calls[arguments] = self._calls.get(arguments, 0) + 1
        if self._stream is None:
            work()
            return
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            if calls == WARM_UP_CALLS + 1:
                self._try_to_capture(arguments, work)
            (self.graphs[arguments].replay if arguments in self.graphs else work)()
        torch.cuda.current_stream().wait_stream(self._stream)

    def _try_to_capture(self, arguments: Hashable, work: Callable[[], object]) -> None:
        """A capture runs nothing, so a failed one leaves every tensor as it was."""
        try:
            self.graphs[arguments] = self._captured(work)
        except RuntimeError as error:
            _tell_once(str(error).partition("\n")[0])
            # Generators stay locked to a capture until one ends well.
            with suppress(RuntimeError):
                self._captured(lambda: torch.zeros(1, device="cuda"))

    def _captured(self, work: Callable[[], object]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        for generator in self.generators:
            graph.register_generator_state(generator)
        # The outer context puts the stream back, which the inner one does not do after a failure.
        # Other threads, such as NCCL's watchdog, stay free to call CUDA.
        with (
            torch.cuda.stream(self._stream),
            torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            work()
        return graph


@cache
def _tell_once(cause: str) -> None:
    LOGGER.warning(
        f"A training step could not be captured as a CUDA graph ({cause}). "
        "Training goes on without that graph, more slowly."
    )
