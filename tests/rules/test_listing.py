from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.cells import Cells
from synthtab.core.listing import Listing

VALUES = st.sampled_from([None, "", "a", "b", "1.0", -2.5, 0.0, 1.0, 7.0])


@given(st.lists(VALUES, unique=True), st.lists(VALUES), st.integers(0, 5))
def test_a_listing_finds_what_cells_find(listed, values, skipped):
    numbers = Cells.of_numbers([v if isinstance(v, float) else "nan" for v in values]).numbers
    labels = Cells.of_labels([v if isinstance(v, str) else None for v in values]).labels
    cells = Cells(numbers, labels)[skipped:]
    expected = [listed.index(v) if v in listed else len(listed) for v in values[skipped:]]
    assert Listing(listed).find(cells).tolist() == cells.find(listed).tolist() == expected
