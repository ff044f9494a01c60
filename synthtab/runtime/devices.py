"""Choosing the device, and bf16 where it has it."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache

import numpy as np
import torch

from synthtab.core.errors import SynthtabError

CUDA_FROM_CELLS = 1_000_000  # a CPU passes fewer through the network while CUDA is starting

is_row_by_row = ContextVar("is_row_by_row", default=False)
_is_static = ContextVar("is_static", default=False)


def choose_device(name: str, cells: float = math.inf) -> torch.device:
    """The named device or, for "auto", the faster one for a job of so many `cells`.

    That is never MPS, which has no graphs and leaves the arithmetic on cells to the host.
    """
    if name == "auto":
        is_worth_it = cells > CUDA_FROM_CELLS and torch.cuda.is_available()
        return torch.device("cuda" if is_worth_it else "cpu")
    if name not in ("cpu", "cuda", "mps"):
        raise SynthtabError(f"The device must be auto, cpu, cuda or mps, but is {name!r}.")
    if not torch.get_device_module(name).is_available():
        raise SynthtabError(f"PyTorch finds no {name} device here. Choose the device auto or cpu.")
    return torch.device(name)


def generator_on(device: torch.device, rng: np.random.Generator) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


@contextmanager
def seeded_dropout(device: torch.device, rng: np.random.Generator) -> Iterator[None]:
    """Dropout takes no generator, so the global one is seeded for a while and then put back."""
    seed = int(rng.integers(2**63))
    with torch.random.fork_rng([] if device.type == "cpu" else None, device_type=device.type):
        # `torch.manual_seed` would also reseed every other kind of device, for good.
        if device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.get_device_module(device).manual_seed(seed)
        yield


def float64_device(device: torch.device) -> torch.device:
    """Where the arithmetic on cells runs. MPS has no float64, so it leaves that to the host."""
    return torch.device("cpu") if device.type == "mps" else device


def is_static(device: torch.device) -> bool:
    """Whether no shape may depend on a value, which a GPU would have to stop and send back.

    A CPU gains by skipping rows that are done, and by sharing the work of equal prefixes.
    """
    return device.type != "cpu" or _is_static.get()


@contextmanager
def static_shapes() -> Iterator[None]:
    """A context in which the CPU takes a GPU's course, so that this can be tested anywhere."""
    token = _is_static.set(True)
    try:
        yield
    finally:
        _is_static.reset(token)


def rows_where(mask: torch.Tensor) -> torch.Tensor:
    """The places of these rows or, where shapes are static, of all. The caller masks its result."""
    if is_static(mask.device):
        return torch.arange(len(mask), device=mask.device)
    return mask.nonzero()[:, 0]


def roomy(shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
    """A large empty tensor. NumPy asks for huge pages, which are far quicker to fill."""
    if not is_static(device):
        return torch.from_numpy(np.empty(shape, np.float32))
    return torch.empty(shape, device=device)


@contextmanager
def row_by_row() -> Iterator[None]:
    """A context in which the networks keep to float32, and to operations that `vmap` can batch."""
    token = is_row_by_row.set(True)
    try:
        yield
    finally:
        is_row_by_row.reset(token)


def fast_matrices(device: torch.device) -> AbstractContextManager[object]:
    """A context in which matrix products use bf16, if the hardware does so natively."""
    if is_row_by_row.get() or not has_bf16(device.type):
        return nullcontext()
    # Threads would share the cache of cast weights.
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)


@cache
def has_bf16(kind: str) -> bool:
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return kind == "cpu" and torch.cpu._is_avx512_bf16_supported()
