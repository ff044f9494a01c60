"""Sharing work among threads, in pieces that fit the device's memory.

PyTorch's own threads split each operation and wait for each other after it. The operations here
are small, so that gains little, and on a busy machine the waiting makes a fit ten times slower.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import torch

from synthtab.core.errors import SynthtabError

T = TypeVar("T")
U = TypeVar("U")

MOST_THREADS = 4  # more would mostly queue for Python's lock
FEWEST_ROWS = 32  # that are worth a thread
MOST_HALVINGS = 10


class WorkerPool:
    def __init__(
        self, device: torch.device, pool: ThreadPoolExecutor | None = None, size: int = 1
    ) -> None:
        self.device, self.size = device, size
        self._pool, self._halvings = pool, 0

    def map(self, work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        """Results come in order, and only a few wait at a time."""
        if self._pool is None:
            yield from map(work, items)
            return
        waiting: deque[Future[U]] = deque()
        for item in items:
            waiting.append(self._pool.submit(work, item))
            if len(waiting) > 2 * self.size:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def runs(self, count: int, most: int) -> int:
        """How many runs of `most` rows it takes, or of fewer where memory has been short."""
        return math.ceil(count / max(most >> self._halvings, 1))

    def spans(self, count: int, most: int) -> list[slice]:
        """Cut `count` rows into even runs of `most` or fewer, as many for each thread."""
        needed = self.runs(count, most)
        runs = max(needed, min(math.ceil(needed / self.size) * self.size, count // FEWEST_ROWS))
        edges = [count * run // runs for run in range(runs)]
        return [slice(*ends) for ends in pairwise([*edges, count])]

    def within_memory(self, attempt: Callable[[], T]) -> T:
        """Whenever the GPU runs out of memory, halve the runs for good, and try again."""
        while self._halvings <= MOST_HALVINGS:
            try:
                return attempt()
            except torch.OutOfMemoryError:
                self._halvings += 1
        raise SynthtabError(
            "The GPU has too little free memory, even for a few rows at a time. "
            "Close what else uses it, or choose the device cpu."
        )


@contextmanager
def worker_pool(device: torch.device) -> Iterator[WorkerPool]:
    """On a CPU, PyTorch is held to one core in each thread while the pool exists."""
    threads = torch.get_num_threads()
    if device.type != "cpu" or threads == 1:
        yield WorkerPool(device)
        return
    size = min(threads, MOST_THREADS)
    try:
        torch.set_num_threads(1)
        with ThreadPoolExecutor(size, initializer=lambda: torch.set_num_threads(1)) as pool:
            yield WorkerPool(device, pool, size)
    finally:
        torch.set_num_threads(threads)
