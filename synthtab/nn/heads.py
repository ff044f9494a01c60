"""From each slot's hidden vector to the distribution of its cell."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.batch import LAGS, Batch, Slot
from synthtab.nn.layers import FEATURES, fourier_features
from synthtab.nn.mixture import VIEWS, Mixture

RULED_OUT = -1e9


class Prediction(NamedTuple):
    """Each cell's distribution, given the cells before it."""

    log_shares: list[Tensor]  # for each group: [its slots, rows, states]
    mixture: Mixture  # over [rows, slots with free states]


class Group(nn.Module):
    """Slots with about as many states, padded alike so that one product serves them all."""

    slots: Tensor
    offsets: Tensor  # [size]: 0, 1, 2, ...
    states: Tensor  # [slots, size]: places in the table of all states
    bytes: Tensor  # [slots, size / 8]: places in `Batch.allowed_bits`; -1 for padding

    def __init__(self, slots: Sequence[Slot], size: int) -> None:
        super().__init__()
        counts = torch.tensor([slot.states for slot in slots])
        members = torch.tensor([i for i, slot in enumerate(slots) if _padded(slot) == size])

        def places(lengths: Tensor, most: int) -> Tensor:
            starts, offsets = (lengths.cumsum(0) - lengths)[members, None], torch.arange(most)
            return torch.where(offsets < lengths[members, None], starts + offsets, -1)

        _constants(self, slots=members, states=places(counts, size).clamp(min=0))
        _constants(self, offsets=torch.arange(size), bytes=places((counts + 7) // 8, size // 8))


class Heads(nn.Module):
    """For each slot, a softmax over its states and, if some are free, a mixture for the score."""

    shapes: Tensor
    penalties: Tensor
    free_slots: Tensor
    first_free: Tensor
    order: Tensor

    def __init__(
        self, slots: Sequence[Slot], width: int, components: int, *, linear: bool = False
    ) -> None:
        super().__init__()
        self.gain, self.linear = width**-0.5, linear
        self.starts = list(accumulate((slot.states for slot in slots), initial=0))
        self.free = [index for index, slot in enumerate(slots) if slot.free]
        self.states = nn.Parameter(torch.zeros(self.starts[-1], width))
        self.bias = nn.Parameter(torch.zeros(self.starts[-1]))
        # Near numbers share weights through their scores, so what holds at 41 informs 42.
        self.smooth = nn.Parameter(torch.zeros(len(slots), FEATURES, width))
        # A bonus for the state of each of the last units makes a habit cheap to learn.
        has_past = slots[-1].depth > 0
        self.habits = nn.Parameter(torch.zeros(len(slots), LAGS, width)) if has_past else None

        apart = min(components / 16, 1)  # fewer Gaussians start closer together, and wider
        flat, means = torch.zeros(components), apart * torch.linspace(-1.5, 1.5, components)
        start = torch.cat([flat, means.view(-1, VIEWS).T.flatten(), flat - 0.8 * apart])
        most_free = max(1, *(slot.free for slot in slots))
        self.mixture = nn.Parameter(torch.zeros(len(self.free), 3 * components, width))
        self.mixture_bias = nn.Parameter(start.repeat(len(self.free), 1))
        self.shifts = nn.Parameter(torch.zeros(len(self.free), most_free, 3 * components))

        groups = nn.ModuleList(Group(slots, size) for size in sorted(set(map(_padded, slots))))
        self.groups = cast(Sequence[Group], groups)
        scores = [score for slot in slots for score in slot.scores]
        is_number = torch.tensor([[score is not None] for score in scores])
        is_set = torch.arange(256)[:, None] >> torch.arange(7, -1, -1) & 1
        _constants(
            self,
            shapes=is_number
            * fourier_features(torch.tensor([[score or 0.0 for score in scores]])).T,
            penalties=RULED_OUT * (1 - is_set),
            free_slots=torch.tensor(self.free, dtype=torch.long),
            first_free=torch.tensor([slots[i].states - slots[i].free for i in self.free]).long(),
            order=torch.cat([group.slots for group in self.groups]).argsort(),
        )

    def forward(self, hidden: Tensor, batch: Batch) -> Prediction:
        """`hidden` is [slots, rows, width]."""
        allowed = F.pad(batch.allowed_bits, (0, 1)).long()
        log_shares = []
        for group in self.groups:
            penalties = F.embedding(allowed[:, group.bytes].transpose(0, 1), self.penalties)
            weights = torch.baddbmm(
                F.embedding(group.states, self.states),
                self.shapes[group.states],
                self.smooth.index_select(0, group.slots),
            )
            bias = self.bias.index_select(0, group.states.flatten()).view(len(weights), 1, -1)
            seen = hidden.index_select(0, group.slots)
            logits = torch.baddbmm(penalties.flatten(2) + bias, seen, weights.mT, alpha=self.gain)
            if self.habits is not None:
                earlier = batch.past_states.transpose(0, 1).index_select(0, group.slots)
                habits = self.habits.index_select(0, group.slots)
                logits = _favouring(logits, earlier, self.gain * seen @ habits.mT)
            log_shares.append(logits.log_softmax(-1))
        states = batch.state[:, self.free_slots]
        mixture = self._mixtures(slice(None), hidden.index_select(0, self.free_slots), states)
        return Prediction(log_shares, mixture)

    def log_prob(self, hidden: Tensor, batch: Batch) -> Tensor:
        """[rows, slots]: the log-probability of each cell."""
        log_shares, mixture = self(hidden, batch)
        chosen = [
            shares.gather(2, batch.state.T[group.slots, :, None])[..., 0]
            for shares, group in zip(log_shares, self.groups, strict=True)
        ]
        of_scores = mixture.log_prob(batch.cell, batch.bounds)
        return self.in_order(chosen).T.index_add(1, self.free_slots, of_scores)

    def in_order(self, of_groups: Sequence[Tensor]) -> Tensor:
        """Join a tensor for each group into one that runs over all the slots."""
        return torch.cat(list(of_groups)).index_select(0, self.order)

    @torch.no_grad()
    def start_at_frequencies(self, batch: Batch) -> None:
        """Set each state's bias to how often it was taken when it was open.

        In a history, most rows repeat their parent's cells with no choice, and do not count.
        """
        start = 0
        for slot, bias in enumerate(self.bias.tensor_split(self.starts[1:-1])):
            packed = batch.allowed_bits[:, start : (start := start + (len(bias) + 7) // 8)]
            states = batch.state[:, slot]
            if self.habits is not None:
                is_choice = (self.penalties == 0).sum(1)[packed.long()].sum(1) > 1
                packed, states = packed[is_choice], states[is_choice]
            times_open = _bits_set(packed)[: len(bias)]
            taken = torch.bincount(states, minlength=len(bias))
            bias.copy_(((taken + 0.5) / (times_open + 1)).log())

    def logits_of(self, slot: int, hidden: Tensor, earlier: Tensor | None = None) -> Tensor:
        """[rows, states], for one slot, with no state ruled out. `earlier` is [rows, lags]."""
        own = slice(self.starts[slot], self.starts[slot + 1])
        weights = torch.addmm(self.states[own], self.shapes[own], self.smooth[slot])
        logits = F.linear(hidden, self.gain * weights, self.bias[own])
        if earlier is None or self.habits is None:
            return logits
        return _favouring(logits, earlier, F.linear(hidden, self.gain * self.habits[slot]))

    def mixture_of(self, slot: int, hidden: Tensor, state: Tensor) -> Mixture:
        """Over [rows, 1], for one slot."""
        place = self.free.index(slot)
        return self._mixtures(slice(place, place + 1), hidden[None], state[:, None])

    def _mixtures(self, which: slice, hidden: Tensor, states: Tensor) -> Mixture:
        bias, weights = self.mixture_bias[which, None], self.mixture[which]
        shared = torch.baddbmm(bias, hidden, weights.mT, alpha=self.gain)
        grids = (states - self.first_free[which]).clamp(min=0).T
        shifts = self.shifts[which].gather(1, grids[..., None].expand_as(shared))
        raw = (shared + shifts).transpose(0, 1)
        if self.linear:
            return Mixture.gaussian(raw[..., 0], self.mixture_bias[which, -1])
        return Mixture.from_raw(raw)


def _favouring(logits: Tensor, states: Tensor, bonuses: Tensor) -> Tensor:
    """Add each bonus to the logit of its state, unless that is -1."""
    return logits.scatter_add(-1, states.clamp(min=0).long(), bonuses * (states >= 0))


def _bits_set(packed: Tensor) -> Tensor:
    """[rows, bytes] -> [8 * bytes]: how many rows have each bit, without unpacking them all."""
    runs = packed.split(255)  # whose counts fit in a byte
    counts = [
        torch.stack([(run >> bit & 1).sum(0, dtype=torch.uint8) for run in runs]).sum(0)
        for bit in range(7, -1, -1)
    ]
    return torch.stack(counts, dim=1).flatten()


def _padded(slot: Slot) -> int:
    if slot.states > 128:
        return 1 << (slot.states - 1).bit_length()
    return next(size for size in (8, 32, 128) if size >= slot.states)


def _constants(module: nn.Module, **tensors: Tensor) -> None:
    """Tensors that move with the module, and are not saved with it."""
    for name, tensor in tensors.items():
        module.register_buffer(name, tensor, persistent=False)
