"""Columns that a row is given, such as its parent's. They have no slots, and are never drawn."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from synthtab.codecs.context import FitContext
from synthtab.codecs.field import Field
from synthtab.codecs.fitting import fit_field
from synthtab.codecs.tensors import TensorRows
from synthtab.core.cells import Cells, Ints
from synthtab.core.records import stored
from synthtab.nn import Cue

SUBJECTS_A_LABEL = 30  # below which a column's gain is turned down


@stored("Given")
class Given:
    """The field lists the labels, and gives the numbers their scores."""

    field: Field
    gain: float = 0.0  # at zero, the rules and the codecs see it, but the network does not

    @classmethod
    def fit(
        cls,
        cells: Cells,
        gain: float,
        people: Ints,
        min_count: int,
        rng: np.random.Generator,
        *,
        quasi: bool,
    ) -> Self:
        context = FitContext(people, cells.threshold(min_count), rng, {}, quasi=quasi)
        field = fit_field(cells, "number", context)
        support = len(np.unique(people[:, 0])) / SUBJECTS_A_LABEL / max(len(field.labels), 1)
        return cls(replace(field, grids=field.grids[:1]), gain * min(support, 1) ** 0.5)

    @property
    def cue(self) -> Cue:
        """Its states are those of `TensorCells.codes`."""
        return Cue(len(self.field.labels) + 2, self.gain)


def cues_of(given: Mapping[str, Given], told: TensorRows, rows: int) -> Tensor:
    """[rows, cues, 2]"""
    cues = [
        torch.stack([told[name].codes.float(), each.field.score(told[name].numbers).float()], 1)
        for name, each in given.items()
        if each.gain
    ]
    return torch.stack(cues, 1) if cues else torch.zeros(rows, 0, 2)
