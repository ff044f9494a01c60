"""One call for synthetic rows, checked and made ready."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.core.wording import listed
from synthtab.identifiers.generation.generator import note_patterns
from synthtab.model.completion import Given, check_given
from synthtab.model.conditions import BalancedSampler, Conditions, Where
from synthtab.model.fairness import FairSampler, check_fair
from synthtab.model.fitted import FittedModel, Source
from synthtab.model.history_frames import HistoryFrames, Selection
from synthtab.model.vocabulary import Vocabulary
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.sampling.particles import PARTICLES
from synthtab.schema import Schema
from synthtab.schema.headers import named_columns
from synthtab.schema.passed import unknown_columns
from synthtab.schema.profile import TableProfile, check_frame

LEAST_KEPT = 0.02  # of the rows of histories that are drawn
MOST_DRAWN = 500_000  # rows, where fewer are kept
RARE = "Few rows of a history would meet the conditions, so each row has a subject of its own."
GIVEN_ALONE = "Each given row is drawn as a subject of its own, even where rows share a key."


@dataclass(frozen=True)
class SampleOptions:
    """What the user asks of a sample. `Synthesizer.sample` explains each."""

    rows: int | None = None
    where: Where = ()
    balance: str | None = None
    given: pd.DataFrame | None = None
    subjects: int | None = None
    fair: str | None = None

    @property
    def passes(self) -> int:
        """How many times each row goes through the network, at least."""
        return 1 if self.given is None else PARTICLES

    @property
    def has_shares(self) -> bool:
        """Whether it shares out the rows among values."""
        return self.balance is not None or self.fair is not None

    @property
    def has_size(self) -> bool:
        return any(each is not None for each in (self.rows, self.given, self.subjects))

    def count(self, default: int | None = None) -> int:
        """How many rows to draw, or how many subjects if those are asked for."""
        if self.subjects is not None:
            if self.rows is not None or self.given is not None or self.has_shares:
                raise SynthtabError(
                    "A number of subjects cannot go with a number of rows, with given rows, or "
                    "with balancing or fairness, which share out rows. Leave one of them out."
                )
            return _counted(self.subjects, "subjects")
        if self.given is not None:
            check_frame(self.given, "The given rows")
            if self.balance is not None:
                raise SynthtabError("Given rows cannot be balanced. Put that column among them.")
            if self.fair is not None:
                raise SynthtabError(
                    "Given rows cannot be made fair, as that chooses which rows are drawn. Leave "
                    "one of the two out."
                )
            if self.rows not in (None, len(self.given)):
                raise SynthtabError(
                    f"One row is drawn for each of the {len(self.given):,} given rows, so there "
                    f"cannot be {self.rows}. Leave out the number of rows."
                )
            return len(self.given)
        rows = default if self.rows is None else self.rows
        if rows is None:
            raise SynthtabError(
                "Say how many rows (--rows) or subjects (--subjects) to draw, or give partial "
                "rows (--given)."
            )
        return _counted(rows, "rows")

    def check(self, profile: TableProfile) -> None:
        """Refuse, before any training, what no model of this table could give."""
        if not profile.overrides.levels:  # which a private fit takes, whatever the rows show
            self.check_subjects(profile.schema)
        if self.where or self.has_shares:
            vocabulary = Vocabulary.of_table(profile)
            asked = Conditions.read(vocabulary, self.where, self.balance, self.fair)
            if asked.fair:
                check_fair(asked, vocabulary, profile.rows)
        if self.given is not None:
            check_given(Vocabulary.of_table(profile), self.given)

    def check_subjects(self, schema: Schema) -> None:
        if self.subjects is not None and schema.subject and not schema.hierarchy:
            raise SynthtabError(
                f"The rows of each {schema.subject!r} are drawn independently here, so there can "
                "be no set number of subjects. Ask for a number of rows, or fit with histories."
            )


def _counted(count: object, things: str) -> int:
    if not isinstance(count, int | np.integer) or count < 0:
        raise SynthtabError(f"The number of {things} must be 0 or more, but is {count!r}.")
    return int(count)


class SampleRequest:
    """`count` is of subjects if the options ask for those, and otherwise of rows."""

    def __init__(
        self,
        model: FittedModel,
        options: SampleOptions,
        count: int,
        rng: np.random.Generator,
        position: Position | None = None,
    ) -> None:
        """Keys go on from `position`, which moves as the rows are drawn."""
        self.position, self.given = position or Position(), options.given
        note_patterns(model.manifest.schema.identifiers, self.position)
        self.model, self.count, self.rng = model, count, rng
        self.by_subjects, hierarchy = options.subjects is not None, model.manifest.schema.hierarchy
        options.check_subjects(model.manifest.schema)
        vocabulary = Vocabulary.of_model(model.manifest.schema, model.manifest.codec)
        wanted = Conditions.read(vocabulary, options.where, options.balance, options.fair)
        self.source: Source | None = None  # None draws on no condition
        self._selection: Selection | None = None
        self._histories: HistoryFrames | None = None
        self._fixed = {name for condition in wanted.conditions for name in condition.columns}
        self._fixed |= {wanted.balanced.column} if wanted.balanced else set()
        if options.given is not None:
            self._fixed |= set(named_columns(options.given))
            self.source = Given(model, options.given, wanted.conditions)
            notify(["The given cells are copied into the output. Real ones stay real."])
            if names := unknown_columns(model.manifest.schema.columns, options.given):
                notify(
                    [f"The model does not draw {listed(names)}, so no other cell depends on it."]
                )
        elif wanted or wanted.fair:
            kind = FairSampler if wanted.fair else BalancedSampler
            self.source = sampler = kind(model, wanted, count, rng)
            notify(sampler.notices)
            if hierarchy:
                depth = hierarchy.depth_of(wanted.balanced.column) if wanted.balanced else 0
                self._selection = _if_common(Selection(*sampler.parts, depth), count)
        self._is_whole = bool(hierarchy and (self._selection or not self.source))
        if hierarchy and not self._is_whole:
            notify([RARE if options.given is None else GIVEN_ALONE])

    def frames(self, *, typed: bool = False, ranks: Ranks = ALONE) -> Iterator[pd.DataFrame]:
        model, count, rng = self.model, self.count, self.rng
        if not self._is_whole:
            return model.frames(
                count,
                rng,
                typed=typed,
                ranks=ranks,
                source=self.source,
                fixed=self._fixed,
                position=self.position,
                given=self.given,
            )
        self._histories = HistoryFrames(model, count, self.by_subjects, self._selection, rng, ranks)
        return self._histories.frames(typed, self.position)

    def done(self, rows: int) -> int:
        """How much of `count` is made by the `rows` that were drawn so far."""
        return self._histories.done if self._histories else rows


def _if_common(selection: Selection, count: int) -> Selection | None:
    """Whole histories are drawn to choose from, unless nearly all that work would be lost."""
    is_worth_it = selection.kept >= LEAST_KEPT or count <= selection.kept * MOST_DRAWN
    return selection if is_worth_it else None
