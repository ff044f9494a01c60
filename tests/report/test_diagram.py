import re
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.evaluation.database.results import DatabaseEvidence, ForeignKey, TableResult
from synthtab.evaluation.relational.results import Figures
from synthtab.report.diagram import LETTERS, WIDTH, diagram


def evidence_of(names, pairs):
    rows = Figures(9, 9, None)
    tables = [
        TableResult(name, "root", False, False, False, (), (), False, "pass", "pass", rows, None)
        for name in names
    ]
    links = [ForeignKey(names[child], ("id",), names[parent], "late") for child, parent in pairs]
    return DatabaseEvidence(None, tables, links, *[()] * 8)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.text(min_size=1, max_size=40), min_size=1, max_size=20, unique=True), st.data())
def test_no_table_hides_another_or_a_line_whatever_the_links(names, data):
    places = st.integers(0, len(names) - 1)
    pairs = data.draw(st.lists(st.tuples(places, places), max_size=30))
    drawn = diagram(evidence_of(names, pairs))
    assert len(drawn.lines) == len(set(pairs))
    for box in drawn.boxes:
        assert 0 <= box.x <= drawn.width - WIDTH
        assert 0 <= box.y <= drawn.height - box.height
        assert max(map(len, box.label)) <= LETTERS
    for first, second in combinations(drawn.boxes, 2):
        upper, lower = sorted((first, second), key=lambda box: box.y)
        assert abs(first.x - second.x) > WIDTH or upper.y + upper.height < lower.y
    for line in drawn.lines:
        for start, y, end in re.findall(r"(\S+) (\S+)L(\S+)", line.path):
            middle = (float(start) + float(end)) / 2
            crossed = (box for box in drawn.boxes if 0 < middle - box.x < WIDTH)
            assert not any(0 <= float(y) - box.y <= box.height for box in crossed)
