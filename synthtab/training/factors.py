"""Starting a wide table's embeddings from its principal components.

From random embeddings, a network takes dozens of steps to find what hundreds of columns have in
common, and meanwhile memorises. If each cell starts as its loadings, a mean over the earlier cells
already estimates the row's factors.
"""

import torch
from torch import Tensor

from synthtab.nn import Batch, Network

MOST_FACTORS = 32
MOST_CELLS = 20_000_000  # of the matrix that is factored
RARE = 10  # rows: a state that has fewer is hardly scaled up


@torch.no_grad()
def start_at_factors(network: Network, batch: Batch, generator: torch.Generator) -> None:
    """Add to the embeddings each state's and each score's loadings, turned at random."""
    states, width = network.state_vectors.shape
    batch = batch.take(slice(max(MOST_CELLS // states, 2)))
    taken = (batch.state + network.first_state.T).cpu()
    cells = torch.zeros(batch.rows, states).scatter_(1, taken.long(), 1.0)
    cells = torch.cat([cells, batch.scores[..., 0].cpu()], dim=1)
    cells -= cells.mean(0)
    spreads = (cells.square().mean(0) + RARE / batch.rows).sqrt()
    loadings = _loadings(cells.div_(spreads), min(MOST_FACTORS, width // 2), generator)
    turn = torch.linalg.qr(torch.randn(width, loadings.shape[1], generator=generator)).Q
    size = (batch.slots * width) ** 0.5  # so that a cell's embedding is about one in each channel
    vectors = loadings @ turn.T * size / loadings.norm().clamp(min=1)
    of_states, of_scores = (vectors / spreads[:, None]).to(network.device).split(states)
    network.state_vectors.add_(of_states)
    network.score_vectors[:, 0].add_(of_scores)


def _loadings(cells: Tensor, most: int, generator: torch.Generator) -> Tensor:
    """[columns, factors], by subspace iteration. Each is shrunk by what noise alone would give."""
    rows, columns = cells.shape
    basis = torch.randn(columns, min(most, rows, columns), generator=generator)
    for _ in range(4):
        basis = torch.linalg.qr(cells.T @ (cells @ basis)).Q
    _, sizes, turn = torch.linalg.svd(cells @ basis, full_matrices=False)
    noise = (rows**0.5 + columns**0.5) ** 2  # the Marchenko-Pastur edge
    loadings: Tensor = basis @ turn.T * (1 - noise / sizes.square()).clamp(min=0).sqrt()
    return loadings
