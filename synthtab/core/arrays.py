"""Arithmetic that is written once, for NumPy arrays and for tensors on any device.

Rules, grids and quantile maps are found with NumPy, with no torch loaded, and applied to tensors
when rows are drawn. `constant` puts each of their tables on a device once, on first use.
"""

import sys
import weakref
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array or a tensor. Numbers are float64 in both."""

_tables: dict[tuple[int, object], Array] = {}


def namespace(*arrays: Array) -> Any:
    """The module whose functions take these: torch if one is a tensor, and otherwise numpy."""
    return sys.modules["torch"] if any(map(_is_tensor, arrays)) else np


def constant(value: Array | float, like: Array) -> Array:
    """A number or an array that never changes, fit for use beside `like`.

    Divide by one of these, not by a Python number: CUDA would multiply by its inexact inverse.
    """
    if _is_tensor(value) or not _is_tensor(like):
        return value
    if not isinstance(value, np.ndarray):
        return _scalar(float(value), like.device)
    key = id(value), like.device
    if key not in _tables:
        _tables[key] = namespace(like).tensor(np.ascontiguousarray(value), device=like.device)
        weakref.finalize(value, _tables.pop, key, None)
    return _tables[key]


def look_up(table: Array, places: Array) -> Array:
    """The entries of a constant vector."""
    if _is_tensor(places) and places.ndim == 1:  # where this is quicker
        return constant(table, places).index_select(0, places)
    return constant(table, places).take(places)


def integers(numbers: Array) -> Array:
    return numbers.long() if _is_tensor(numbers) else numbers.astype(np.int64)


def fmax(first: Array | float, second: Array | float) -> Array:
    """The greater of each pair, or the one that is not NaN."""
    return namespace(first, second).fmax(constant(first, second), constant(second, first))


def fmin(first: Array | float, second: Array | float) -> Array:
    return namespace(first, second).fmin(constant(first, second), constant(second, first))


def just_above(numbers: Array) -> Array:
    return namespace(numbers).nextafter(numbers, constant(np.inf, numbers))


class Interpolation:
    """A line through points with rising `xs`, which is flat beyond its ends."""

    def __init__(self, xs: Array, ys: Array) -> None:
        self.xs, self.ys = xs, ys

    def __call__(self, numbers: Array) -> Array:
        if not _is_tensor(numbers):
            return np.interp(numbers, self.xs, self.ys)
        numbers = numbers.clip(float(self.xs[0]), float(self.xs[-1])).contiguous()
        places = namespace(numbers).searchsorted(
            constant(self.xs, numbers)[1:], numbers, right=True
        )
        x, y, run, rise = (look_up(table, places) for table in (self.xs, self.ys, *self._steps))
        return y.addcmul_((numbers - x).div_(run), rise)

    @cached_property
    def _steps(self) -> tuple[Array, Array]:
        """From each point to the next. A slope could overflow where they nearly coincide."""
        runs, rises = (np.diff(each, append=each[-1]) for each in (self.xs, self.ys))
        return np.where(runs > 0, runs, 1), rises


def _is_tensor(array: object) -> bool:
    return hasattr(array, "is_cuda")


@cache
def _scalar(value: float, device: object) -> Array:
    torch = sys.modules["torch"]
    return torch.tensor(value, dtype=torch.float64, device=device)
