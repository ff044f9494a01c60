import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from synthtab.sampling.prefix_tree import PrefixTree, padded


@given(st.integers(1, 1500), st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=7))
def test_each_row_is_on_a_node_that_has_seen_exactly_its_cells(count, steps):
    rng, nodes = np.random.default_rng(0), PrefixTree(count)
    of_rows, of_nodes = np.zeros(count, int), np.zeros(1, int)  # the cells so far, as digits
    for states, resampled in steps:
        cells = rng.integers(states, size=len(of_rows))
        if resampled:
            kept = rng.integers(len(cells), size=rng.integers(1, count + 1))
            nodes.keep(kept)
            of_rows, cells = of_rows[kept], cells[kept]
        if nodes.may_split:
            of_nodes = of_nodes[nodes.split(cells)]
        of_rows, of_nodes = 10 * of_rows + cells, 10 * of_nodes + cells[nodes.leaders]
        assert np.array_equal(of_nodes[nodes.of_rows], of_rows)
        assert len(of_nodes) <= padded(count)


def test_rows_that_agree_share_a_node_which_stays_in_its_place():
    nodes = PrefixTree(3000)
    nodes.split(np.arange(3000) % 500)
    before = nodes.of_rows
    assert len(set(before)) == 500
    assert np.array_equal(nodes.split(np.zeros(3000)), np.arange(512))
    assert np.array_equal(nodes.of_rows, before)


def test_any_number_of_rows_takes_one_of_a_few_sizes():
    sizes = np.array([padded(count) for count in range(1, 8193)])
    assert len(set(sizes)) == 20
    assert (sizes >= np.arange(1, 8193)).all()
