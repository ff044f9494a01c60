"""A fair sample: a balanced one, with a part for each group and outcome.

A part's share is that of its group times that of its outcome, and its rows are the model's own for
that pair. No distribution with such shares is nearer to the model's, in KL divergence.
"""

from collections.abc import Iterator

import numpy as np
import torch

from synthtab.core.cells import Bools, Floats, Rows, concatenate, take
from synthtab.core.errors import SynthtabError
from synthtab.core.wording import counted, percent
from synthtab.model.conditions import BalancedSampler, Conditions
from synthtab.model.fitted import FittedModel
from synthtab.model.vocabulary import Vocabulary
from synthtab.rules.parity import gap, spelled
from synthtab.runtime.pool import worker_pool
from synthtab.sampling import ConditionalSampler

PILOT_ROWS = 5_000, 100_000  # fewest and most, of the plain sample that gives the shares
MOST_RAISED = 100  # times its share, for a part that the model expects no real row in
FITTING_STEPS = 200


class FairSampler(BalancedSampler):
    def __init__(self, model: FittedModel, asked: Conditions, count: int, rng: np.random.Generator):
        self._model, self.asked = model, asked
        size = int(np.clip(count, *PILOT_ROWS))
        plain = BalancedSampler(model, asked, size, rng) if asked else None
        chunks = model.chunks(range(size), int(rng.integers(2**62)), plain or model.unconditional)
        self.pilot = concatenate([rows for _, rows in chunks])
        self.parity = asked.parity(self.pilot)
        self._before = before = self.parity.counts(self.pilot)
        self._seed = int(rng.integers(2**62))
        self._real_rows = model.manifest.training_rows * (plain.parts[2].sum() if plain else 1)
        self._tried: dict[tuple[int, int], ConditionalSampler | None] = {}

        # Only the parts that get a row are tried, and one that fails changes the others' shares.
        is_possible = np.outer(before.any(axis=1), before.any(axis=0))
        while True:
            sizes = _rounded(independent(before, is_possible), max(count, 1))
            parts = [(group, outcome) for group, outcome in np.argwhere(sizes).tolist()]
            self._try({part: sizes[part] for part in parts if part not in self._tried}, sizes.sum())
            if not (failed := [part for part in parts if not self._tried[part]]):
                break
            is_possible[tuple(zip(*failed, strict=True))] = False
        self._samplers = [sampler for part in parts if (sampler := self._tried[part])]
        self._share_out([sizes[part] for part in parts], count, rng)
        self.notices = [*(plain.notices if plain else ()), *self._remarks(sizes)]

    def _try(self, sizes: dict[tuple[int, int], float], count: float) -> None:
        network, manifest = self._model.network, self._model.manifest

        def sampler(part: tuple[int, int]) -> ConditionalSampler | None:
            own = *self.parity.conditions(part[0]), *self.parity.target.conditions(part[1])
            seed = self._seed + part[0] * len(self.parity.target) + part[1]
            generator = torch.Generator(network.device).manual_seed(seed)
            conditions, is_seen = (*self.asked.conditions, *own), self._before[part] > 0
            try:
                found = ConditionalSampler(
                    network, manifest.codec.alone, conditions, generator, int(sizes[part])
                )
                if not is_seen:  # a rule may forbid the pair through a later column
                    found.sample(1, generator)
            except SynthtabError:
                return None
            least = min(1, sizes[part] / count * self._real_rows / MOST_RAISED)
            return found if is_seen or found.share * manifest.training_rows >= least else None

        with worker_pool(network.device) as pool:
            self._tried.update(zip(sizes, pool.map(sampler, list(sizes)), strict=True))

    def _remarks(self, sizes: Floats) -> Iterator[str]:
        parity, before, manifest = self.parity, self._before, self._model.manifest
        groups = before.sum(axis=1) / before.sum() * self._real_rows
        lacking = [part for part, found in self._tried.items() if not found]
        if lacking := [part for part in lacking if groups[part[0]] >= manifest.min_count]:
            group, outcome = max(lacking, key=lambda part: groups[part[0]])
            more = f", and {counted(len(lacking) - 1, 'other pair')}" * (len(lacking) > 1)
            yield (
                f"The rules or the model rule out {spelled(parity.target.conditions(outcome))} "
                f"where {spelled(parity.conditions(group))}{more}. So the copy is not wholly "
                "fair: the rest is as even as the groups' and the outcomes' own shares allow."
            )
        least = manifest.min_count / manifest.training_rows
        if (guessed := self._shares[self.parts[2] < least].sum()) > 0.001:
            yield (
                f"{percent(guessed)} of the rows have a group and an outcome that the model "
                f"expects of fewer than {manifest.min_count} real rows. Such rows are mostly its "
                "guesswork, and may lean on a few people."
            )
        gaps = {
            name: [gap(each[:, bins].sum(axis=1), each.sum(axis=1)) for each in (before, sizes)]
            for name, bins in parity.outcomes(before).items()
        }
        name, (was, now) = max(gaps.items(), key=lambda item: item[1][0] or 0)
        if was is not None and now is not None:
            yield (
                f"Between groups, the share of {name} differs by up to {100 * now:.1f} points in "
                f"this copy, and by {100 * was:.1f} in a plain sample."
            )


def check_fair(asked: Conditions, vocabulary: Vocabulary, real: Rows) -> None:
    """Refuse, from the real rows whose labels a model will keep, what its sample would refuse."""
    is_kept = asked.met_by(real)
    for name in (term.column for term in asked.fair):
        labels, cells = vocabulary.labels[name], real[name]
        is_kept &= (cells.find(labels) < len(labels)) | (cells.labels.codes < 0)
    if is_kept.any():
        asked.parity(take(real, is_kept))


def independent(counts: Floats, is_possible: Bools) -> Floats:
    """Shares with the margins of `counts`, in which rows and columns are otherwise unrelated.

    Iterative proportional fitting finds them where some cells must stay empty.
    """
    shares = is_possible.astype(float)
    for axis in (0, 1) * FITTING_STEPS:
        totals = shares.sum(axis, keepdims=True)
        shares = shares / np.where(totals > 0, totals, 1) * counts.sum(axis, keepdims=True)
    return shares / float(shares.sum())


def _rounded(shares: Floats, count: int) -> Floats:
    """Whole numbers that add up to `count`. No cell and no group is off by a whole row."""
    return np.diff(np.round(count * shares.cumsum()), prepend=0).reshape(shares.shape)
