import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthtab.sampling.prefix_tree import PrefixTree, padded

CPU = torch.device("cpu")


@given(
    st.booleans(),
    st.integers(1, 1500),
    st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=7),
)
def test_each_row_is_on_a_node_that_has_seen_exactly_its_cells(shares, count, steps):
    rng, tree = np.random.default_rng(0), PrefixTree(count, CPU, shares=shares)
    of_rows, of_nodes = torch.zeros(count).long(), torch.zeros(1).long()  # the cells, as digits
    for states, resampled in steps:
        cells = torch.tensor(rng.integers(states, size=len(of_rows)))
        if resampled:
            kept = torch.tensor(rng.integers(len(cells), size=rng.integers(1, count + 1)))
            tree.keep(kept)
            of_rows, cells = of_rows[kept], cells[kept]
        if (parents := tree.split(cells)) is not None:
            of_nodes = of_nodes[parents]
        of_rows, of_nodes = 10 * of_rows + cells, 10 * of_nodes + tree.of_nodes(cells)
        assert torch.equal(of_nodes[tree.nodes], of_rows)
        assert len(of_nodes) <= tree.most_nodes


def test_rows_that_agree_share_a_node():
    tree = PrefixTree(3000, CPU, shares=True)
    assert len(tree.split(torch.arange(3000) % 500)) == padded(500)
    assert len(tree.split(torch.zeros(3000, 2))) == padded(500)
    assert len(tree.nodes.unique()) == 500


def test_any_number_of_rows_takes_one_of_a_few_sizes():
    sizes = np.array([padded(count) for count in range(1, 8193)])
    assert len(set(sizes)) <= 64
    assert (sizes >= np.arange(1, 8193)).all()
