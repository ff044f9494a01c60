"""Making block after block meet its declarations."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from synthtab.database.conforming.foresight import Definitions
from synthtab.database.conforming.kept import Kept
from synthtab.database.layout import Layout


class Conformer:
    """`definitions` has the source's, which may be empty, and then the destination's."""

    def __init__(
        self,
        definitions: Definitions,
        layout: Layout | None,
        rng: np.random.Generator,
        cover_enums: bool = False,
        kept: Mapping[str, Kept] | None = None,
    ) -> None:
        self.notices: list[str] = []

    def blocks(
        self, blocks: Iterable[Mapping[str, pd.DataFrame]]
    ) -> Iterator[dict[str, pd.DataFrame]]:
        return map(dict, blocks)
