"""A table as the network learns it: its codec, and its rows split for training and validation."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch

from synthtab.codecs import Inventor, TableCodec, hide_rare_labels, surplus
from synthtab.core.cells import Bools, Cells, Floats, Ints, Measure, Rows, take
from synthtab.nn import Batch, Network, log_probs
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling import sample_encoded
from synthtab.schema.profile import TableProfile, set_aside
from synthtab.training import Scored
from synthtab.training.objective import Draw

VALIDATION_SHARE = 0.1
MOST_VALIDATION_ROWS = 2000
MOST_TRAINING_ROWS = 1_000_000  # the longest training draws no more


class Examples:
    """Independent rows. `training` and `validation` are the numbers of examples."""

    real: Rows
    common: Rows  # the same, without rare labels
    codec: TableCodec
    training: Ints  # shuffled
    validation: Ints
    share_subjects = False  # whether some that are scored as strangers have the same subject

    def __init__(self, profile: TableProfile, rng: np.random.Generator) -> None:
        people, least = profile.people, profile.min_count
        self.real, measures = modelled(profile)
        open_columns, quasi = profile.schema.open_columns, profile.quasi
        inventor = Inventor(self.real, open_columns, profile.rules, least, quasi, rng)
        self.common = common = hide_rare_labels(self.real, people, least, rng, inventor)
        self._masked = {
            name: surplus(cells.numbers, people, cells.threshold(least))
            for name, cells in common.items()
        }
        rules, invented = inventor.rules(common, people), inventor.pools.labels
        codec = TableCodec.fit(
            common,
            measures,
            rules,
            people,
            min_count=least,
            quasi=quasi,
            rng=rng,
            invented=invented,
        )
        self.codec = replace(codec, pools=inventor.pools)
        wanted = min(math.ceil(VALIDATION_SHARE * len(people)), MOST_VALIDATION_ROWS)
        aside = set_aside(profile.subjects, wanted, rng)
        self.training = rng.permutation(np.flatnonzero(~aside))[:MOST_TRAINING_ROWS]
        self.validation = np.flatnonzero(aside)
        self.share_subjects = bool(np.bincount(profile.subjects).max() > 1)

    def encoded(self, which: Ints, pool: WorkerPool) -> Iterator[Batch]:
        spans = pool.spans(len(which), self.codec.encoded_rows)
        return pool.map(self._encode, (which[span] for span in spans))

    def scored(self, pool: WorkerPool) -> tuple[Scored | None, Scored]:
        """The training rows that memorisation is judged by, unless any will do; and the others."""
        return None, Scored(Batch.joined(self.encoded(self.validation, pool)).to(pool.device))

    def drawer(self, device: torch.device) -> Draw:
        """Draws rows for MMD."""
        return lambda network, count, rng: sample_encoded(network, self.codec, count, rng)

    def log_likelihoods(self, network: Network, validation: Scored, pool: WorkerPool) -> Floats:
        """[validation rows, slots]"""
        return log_probs(network, validation.batch, pool).numpy()

    def hidden(self, name: str) -> float:
        """The share of a column's cells that are too rare or extreme to learn."""
        cells = self.real[name]
        is_hidden = cells.differs(self.common[name]) | self.codec.columns[name].withheld(cells)
        return float(is_hidden.mean())

    def _encode(self, which: Ints) -> Batch:
        return self.codec.encode(take(self.common, which), masks_at(self._masked, which))


def modelled(profile: TableProfile) -> tuple[dict[str, Cells], dict[str, Measure]]:
    """A table of nothing but identifiers gets one blank column, so that it needs no other path."""
    if profile.rows:
        return dict(profile.rows), profile.schema.measures
    return {"": Cells.of_labels([None] * len(profile.frame))}, {"": "category"}


def masks_at(masked: Mapping[str, Bools], which: Ints) -> dict[str, Bools]:
    return {name: mask[which] for name, mask in masked.items()}
