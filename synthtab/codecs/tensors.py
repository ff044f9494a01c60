"""Cells on a device, as the walk over the columns holds them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from synthtab.codecs.field import Field
from synthtab.core.arrays import look_up
from synthtab.core.cells import Cells
from synthtab.core.listing import Listing


@dataclass(frozen=True, eq=False)
class TensorCells:
    """`codes` are places in the field's labels. After those come any other cell, then a blank."""

    numbers: Tensor
    codes: Tensor
    field: Field

    @classmethod
    def of(cls, cells: Cells, field: Field, device: torch.device) -> "TensorCells":
        codes = field.listing.find(cells)
        codes += cells.blank & (codes == len(field.labels))
        numbers = torch.tensor(cells.numbers, device=device)
        return cls(numbers, torch.tensor(codes, device=device), field)

    @classmethod
    def blanks(cls, field: Field, zeros: Tensor) -> "TensorCells":
        code = field.labels.index(None) if None in field.labels else len(field.labels) + 1
        return cls(zeros + torch.nan, zeros.long() + code, field)

    def __getitem__(self, rows: Tensor) -> "TensorCells":
        return TensorCells(self.numbers[rows], self.codes[rows], self.field)

    def where(self, kept: Tensor, other: "TensorCells") -> "TensorCells":
        numbers = torch.where(kept, self.numbers, other.numbers)
        return TensorCells(numbers, torch.where(kept, self.codes, other.codes), self.field)

    def label_places(self, listing: Listing) -> Tensor:
        return look_up(listing.places_of(self.field.listing), self.codes)


TensorRows = Mapping[str, TensorCells]


def to_host(rows: TensorRows, *masks: Tensor) -> tuple[dict[str, Cells], np.ndarray]:
    """The rows and some masks over them, in a single copy from the device."""
    tensors = [tensor for cells in rows.values() for tensor in (cells.numbers, cells.codes)]
    block = torch.stack([tensor.double() for tensor in (*tensors, *masks)]).cpu().numpy()
    found = {}
    for (name, cells), numbers, codes in zip(rows.items(), block[::2], block[1::2], strict=False):
        field = cells.field
        labels = pd.Categorical.from_codes(
            field.codes[codes.astype(np.int64)], dtype=field.dtype, validate=False
        )
        # On a device, rounding is exact only to the 22nd place.
        is_far = field.precision.is_far(*field.span or (0, 0))
        found[name] = Cells(field.precision.round(numbers) if is_far else numbers, labels)
    return found, block[len(tensors) :] > 0
