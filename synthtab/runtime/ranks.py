"""The processes that `torchrun` starts. A process that was started alone is the only rank."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import Tensor


@dataclass(frozen=True)
class Ranks:
    own: int = 0
    count: int = 1

    def share(self, total: int) -> range:
        """This rank's run of `range(total)`."""
        return range(total * self.own // self.count, total * (self.own + 1) // self.count)

    def each(self, number: int) -> list[int]:
        """What every rank passed. It waits for them all."""
        if self.count == 1:
            return [number]
        numbers = [torch.tensor(0) for _ in range(self.count)]
        dist.all_gather(numbers, torch.tensor(number))
        return [int(each) for each in numbers]

    def texts(self, text: str) -> list[str]:
        """What every rank passed, which must be one line."""
        own = torch.frombuffer(bytearray(f"{text}\n".encode()), dtype=torch.uint8)
        return self.gathered(own).numpy().tobytes().decode().split("\n")[:-1]

    def gathered(self, vector: Tensor) -> Tensor:
        """Every rank's vector, end to end."""
        if self.count == 1:
            return vector
        parts = [vector.new_zeros(length) for length in self.each(len(vector))]
        parts[self.own] = vector
        whole = torch.cat(parts)
        dist.all_reduce(whole)
        return whole

    def broadcast(self, tensor: Tensor) -> None:
        """Overwrite it with the first rank's."""
        if self.count > 1:
            dist.broadcast(tensor, 0)

    def average(self, tensor: Tensor) -> None:
        """Overwrite it with the mean of every rank's."""
        if self.count > 1:
            dist.all_reduce(tensor.div_(self.count))


ALONE = Ranks()


def is_one_of_many() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1


@contextmanager
def joined(device: torch.device) -> Iterator[Ranks]:
    """Meet the other ranks. Each takes a GPU of its own, if the device is one."""
    if not is_one_of_many():
        yield ALONE
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield Ranks(dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
