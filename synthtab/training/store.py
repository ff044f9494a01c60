"""The encoded training rows: on the device while they are few, and on disk otherwise."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import safetensors.torch
import torch

from synthtab.core.errors import SynthtabError
from synthtab.nn import Batch

MOST_BYTES = 128 * 2**20  # of a block in main memory
GPU_SHARE = 0.2  # of its free memory


class Store:
    """Rows in blocks, of which one at a time is in memory. They should come shuffled."""

    def __init__(self, device: torch.device, file: IO[bytes]) -> None:
        self.rows, self._device, self._file = 0, device, file
        self._blocks: list[Batch | tuple[int, int]] = []  # on disk: an offset and a length

    def add(self, block: Batch, *, to_disk: bool) -> None:
        self.rows += block.rows
        if not to_disk:
            self._blocks.append(block.to(self._device))
            return
        content = safetensors.torch.save(block._asdict())
        self._blocks.append((self._file.tell(), len(content)))
        try:
            self._file.write(content)
            self._file.flush()
        except OSError as error:
            raise SynthtabError(
                f"Cannot keep the encoded table in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def block(self, index: int) -> Batch:
        place = self._blocks[index]
        if isinstance(place, Batch):
            return place
        self._file.seek(place[0])
        return Batch(**safetensors.torch.load(self._file.read(place[1]))).to(self._device)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Without end: the blocks in random order, and the rows of each in random order.

        Each batch has `size` rows, so a block with fewer repeats some.
        """
        while True:
            for index in rng.permutation(len(self._blocks)):
                block = self.block(index)
                shuffled = np.resize(rng.permutation(block.rows), max(block.rows, size))
                order = torch.as_tensor(shuffled, device=self._device)
                for start in range(0, len(order) - size + 1, size):
                    yield block.take(order[start : start + size])


@contextmanager
def stored_rows(
    chunks: Iterable[Batch], device: torch.device, most_bytes: float | None = None
) -> Iterator[Store]:
    """The file has no name, so no encoded row outlives the process, however it ends."""
    if most_bytes is None:
        on_gpu = device.type == "cuda"
        most_bytes = GPU_SHARE * torch.cuda.mem_get_info(device)[0] if on_gpu else MOST_BYTES
    with tempfile.TemporaryFile() as file:
        store = Store(device, file)
        waiting: list[Batch] = []
        for chunk in chunks:
            if waiting and sum(each.nbytes for each in waiting) + chunk.nbytes > most_bytes:
                store.add(Batch.joined(waiting), to_disk=True)
                waiting.clear()
            waiting.append(chunk)
        store.add(Batch.joined(waiting), to_disk=store.rows > 0)
        waiting.clear()
        yield store
