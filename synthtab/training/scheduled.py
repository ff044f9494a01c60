"""Scheduled sampling (Bengio and others, 2015), in two parallel passes.

The first pass draws each cell after the real ones before it. In the second, later cells see
some of those draws in place of the truth.
"""

import torch

from synthtab.nn import Batch, Network
from synthtab.nn.mixture import choose, uniform


@torch.no_grad()
def with_own_cells(
    network: Network, batch: Batch, share: torch.Tensor, generator: torch.Generator
) -> Batch:
    """A number that is a residual of other cells stays real, as its scores depend on them."""
    heads, hidden = network.heads, network.hidden(batch)
    shares = (of_group.exp() for of_group in heads(hidden, batch).log_shares)
    state = heads.in_order([choose(of_group, generator) for of_group in shares]).T
    score = heads.shapes[state + network.first_state.T, 0]

    free = heads(hidden, batch._replace(state=state)).mixture.sample(batch.bounds, generator)[1]
    is_free = state[:, heads.free_slots] >= heads.first_free
    score[:, heads.free_slots] = torch.where(is_free, free, score[:, heads.free_slots])

    own = (uniform(score, generator) < share) & (batch.scores[..., 1] == 0)
    scores = torch.stack([torch.where(own, score, batch.scores[..., 0]), batch.scores[..., 1]], -1)
    return batch._replace(state=torch.where(own, state, batch.state), scores=scores)
