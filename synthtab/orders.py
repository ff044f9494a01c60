"""One call for synthetic rows, from the command line or from Python, checked and made ready."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from synthtab.errors import SynthtabError
from synthtab.filling import Given
from synthtab.fitted import Fitted, Source
from synthtab.survey import check_frame
from synthtab.training import ALONE, Ranks
from synthtab.vocabulary import Vocabulary
from synthtab.wishes import Granted, Where, Wishes


class SampleOrder:
    def __init__(
        self,
        fitted: Fitted,
        rng: np.random.Generator,
        rows: int | None,
        where: Where = (),
        balance: str | None = None,
        given: pd.DataFrame | None = None,
    ) -> None:
        self.fitted, self.rng, self.rows = fitted, rng, count_of(rows, balance, given)
        vocabulary = Vocabulary.of_model(fitted.manifest.schema, fitted.manifest.codec)
        wishes = Wishes.read(vocabulary, where, balance)
        self.source: Source | None = None
        self.notices: list[str] = []
        if given is not None:
            self.source = Given(fitted, given, wishes.conditions)
            self.notices = ["The given cells are copied into the output. Real ones stay real."]
        elif wishes:
            self.source = granted = Granted(fitted, wishes, self.rows, rng)
            self.notices = granted.notices

    def frames(self, *, typed: bool = False, ranks: Ranks = ALONE) -> Iterator[pd.DataFrame]:
        return self.fitted.frames(self.rows, self.rng, typed=typed, ranks=ranks, source=self.source)


def count_of(rows: int | None, balance: str | None, given: pd.DataFrame | None) -> int:
    if given is not None:
        check_frame(given, "The given rows")
        if balance is not None:
            raise SynthtabError("Given rows cannot be balanced. Put that column among them.")
        if rows not in (None, len(given)):
            raise SynthtabError(
                f"One row is drawn for each of the {len(given):,} given rows, so there cannot "
                f"be {rows}. Leave out the number of rows."
            )
        return len(given)
    if rows is None:
        raise SynthtabError("Say how many rows to draw (--rows), or give partial ones (--given).")
    if not isinstance(rows, int | np.integer) or rows < 0:
        raise SynthtabError(f"The number of rows must be 0 or more, but is {rows!r}.")
    return int(rows)
