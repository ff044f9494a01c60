"""Where each component of a column's mixture belongs, and how wide it is to begin with."""

import numpy as np
import torch
from torch import Tensor

from synthtab.core.cells import Bools, Floats

QUANTILES = 4096
NARROWEST = 1e-3  # in standard deviations


def anchors_of(rows: Floats, binary: Bools, components: int) -> Tensor:
    """[2, columns, components, 1]: the centres and widths of spans that tile each column.

    Spans are as close as the square root of the density. Plain quantiles would spend nearly all
    of them on a column's peak. A bit gets 0 and 1, which leave its logit alone.
    """
    centres, widths = np.zeros((len(binary), components)), np.ones((len(binary), components))
    for column in np.flatnonzero(~binary):
        quantiles = np.quantile(np.sort(rows[:, column]), np.linspace(0, 1, QUANTILES))
        shares = np.sqrt(np.diff(quantiles, prepend=quantiles[0])).cumsum()
        edges = np.interp(np.linspace(0, shares[-1], components + 1), shares, quantiles)
        centres[column] = (edges[:-1] + edges[1:]) / 2
        widths[column] = np.diff(edges).clip(NARROWEST)
    return torch.tensor(np.stack([centres, widths])[..., None], dtype=torch.float32)
