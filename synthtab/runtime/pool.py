"""Sharing work among threads, in pieces that fit the device's memory.

PyTorch's own threads split each operation and wait for each other after it. The operations here
are small, so that gains little, and on a busy machine the waiting makes a fit ten times slower.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import pairwise
from typing import TypeVar

import torch

from synthtab.core.errors import SynthtabError

T = TypeVar("T")
U = TypeVar("U")

MOST_THREADS = 16
MOST_CUTS = 4  # of a small job; the threads of smaller pieces would queue for Python's lock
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
        threads = min(self.size, max(needed, MOST_CUTS))
        runs = max(needed, min(math.ceil(needed / threads) * threads, count // FEWEST_ROWS))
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


def threads_for(device: torch.device) -> int:
    return min(torch.get_num_threads(), MOST_THREADS) if device.type == "cpu" else 1


@contextmanager
def worker_pool(device: torch.device) -> Iterator[WorkerPool]:
    """On a CPU, PyTorch is held to one core in each thread while the pool exists."""
    threads, size = torch.get_num_threads(), threads_for(device)
    if size == 1:
        yield WorkerPool(device)
        return
    try:
        torch.set_num_threads(1)
        with ThreadPoolExecutor(size, initializer=lambda: torch.set_num_threads(1)) as pool:
            yield WorkerPool(device, pool, size)
    finally:
        torch.set_num_threads(threads)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items. A thread makes each next one while the caller is busy with the last."""
    # A new thread would otherwise start with none of the caller's settings.
    threads, context = torch.get_num_threads(), copy_context()

    def make() -> T | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1, initializer=lambda: torch.set_num_threads(threads)) as thread:
        coming = thread.submit(make)
        while (item := coming.result()) is not None:
            coming = thread.submit(make)
            yield item
