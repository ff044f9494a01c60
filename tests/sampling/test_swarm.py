import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.cells import Cells
from synthtab.sampling.particles import MORE_PARTICLES, PARTICLES
from synthtab.sampling.swarm import Swarm, lattice

SHIFTS = st.floats(0.001, 0.999)


@pytest.mark.parametrize("count", [1, PARTICLES, *MORE_PARTICLES])
@given(first=SHIFTS, second=SHIFTS)
def test_a_lattice_is_evenly_spaced_along_each_side(count, first, second):
    rows, *sides = lattice(np.array([0, count]), np.array([[0, first], [0, second]]))
    assert rows.tolist() == [1] * count
    for side in sides:
        assert np.allclose(np.diff(np.sort(side)), 1 / count)


def test_the_best_cell_is_the_likeliest_label_or_the_median_number():
    swarm = Swarm(np.array([0, 0, 0, 1, 1, 1, 1]), np.log([4, 3, 3, 2, 2, 2, 4]))
    labels = Cells.of_labels(["a", "b", "b", None, None, None, "a"]).labels
    cells = Cells(np.array([np.nan] * 3 + [9, 1, 5, np.nan]), labels)
    assert cells[swarm.best(cells)].values() == ["b", 5]
    assert swarm.ess(np.ones(7)) == pytest.approx([100 / 34, 100 / 28])
