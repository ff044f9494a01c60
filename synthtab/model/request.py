"""One call for synthetic rows, checked and made ready."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.model.completion import Given, check_given
from synthtab.model.conditions import BalancedSampler, Conditions, Where
from synthtab.model.fitted import FittedModel, Source
from synthtab.model.vocabulary import Vocabulary
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.sampling.particles import PARTICLES
from synthtab.schema.profile import TableProfile, check_frame


@dataclass(frozen=True)
class SampleOptions:
    """What the user asks of a sample. `Synthesizer.sample` explains each."""

    rows: int | None = None
    where: Where = ()
    balance: str | None = None
    given: pd.DataFrame | None = None

    @property
    def passes(self) -> int:
        """How many times each row goes through the network, at least."""
        return 1 if self.given is None else PARTICLES

    def count(self, default: int | None = None) -> int:
        """How many rows to draw."""
        if self.given is not None:
            check_frame(self.given, "The given rows")
            if self.balance is not None:
                raise SynthtabError("Given rows cannot be balanced. Put that column among them.")
            if self.rows not in (None, len(self.given)):
                raise SynthtabError(
                    f"One row is drawn for each of the {len(self.given):,} given rows, so there "
                    f"cannot be {self.rows}. Leave out the number of rows."
                )
            return len(self.given)
        rows = default if self.rows is None else self.rows
        if rows is None:
            raise SynthtabError(
                "Say how many rows to draw (--rows), or give partial ones (--given)."
            )
        if not isinstance(rows, int | np.integer) or rows < 0:
            raise SynthtabError(f"The number of rows must be 0 or more, but is {rows!r}.")
        return int(rows)

    def check(self, profile: TableProfile) -> None:
        """Refuse, before any training, what no model of this table could give."""
        if self.where or self.balance is not None:
            Conditions.read(Vocabulary.of_table(profile), self.where, self.balance)
        if self.given is not None:
            check_given(Vocabulary.of_table(profile), self.given)


class SampleRequest:
    def __init__(
        self, model: FittedModel, options: SampleOptions, rows: int, rng: np.random.Generator
    ) -> None:
        self.model, self.rows, self.rng = model, rows, rng
        vocabulary = Vocabulary.of_model(model.manifest.schema, model.manifest.codec)
        wanted = Conditions.read(vocabulary, options.where, options.balance)
        self.source: Source | None = None  # None draws on no condition
        if options.given is not None:
            self.source = Given(model, options.given, wanted.conditions)
            notify(["The given cells are copied into the output. Real ones stay real."])
        elif wanted:
            self.source = sampler = BalancedSampler(model, wanted, rows, rng)
            notify(sampler.notices)

    def frames(self, *, typed: bool = False, ranks: Ranks = ALONE) -> Iterator[pd.DataFrame]:
        return self.model.frames(self.rows, self.rng, typed=typed, ranks=ranks, source=self.source)
