"""Units above a table's rows, and totals and notes below them."""

import pytest

from synthtab.core.errors import SynthtabError
from synthtab.io import read_table
from tests.io.test_headers import below

TABLE = below(["name", "illness", "age", "kg"], "name label age kg")
TEXT = "".join(",".join(map(str, row)) + "\n" for row in TABLE)


@pytest.mark.parametrize(
    "units",
    [
        [[None, None, "-", "-"]],
        [["text", "text", None, "kg"]],
        [["(text)", None, "[years]", "0-200"]],
        [["----", "-------", "---", "--"]],
        [["Who are you?", "What ails you?", "How old?", "How heavy?"], ["q1", "q2", "q3", "q4"]],
    ],
)
def test_units_are_skipped(units, sheet):
    clean = read_table(sheet(TABLE)).frame
    table = read_table(sheet([TABLE[0], *units, *TABLE[1:]]))
    assert table.frame.equals(clean)
    assert ["units" in notice for notice in table.notices] == [True]


@pytest.mark.parametrize(
    "notes",
    [
        [["Source: ward records"]],
        [[], ["Notes:"], ["Ages are rounded"], ["Ann Lee"]],
        [["* provisional"], [], ["Exported by:", "Ann Lee"]],
        [["All weights were taken in the morning"]],
        [["Confidential"]],
        [[None, None, "in whole years"]],
        [["Total", None, 1, 2], ["Average", None, 3, 4], [], ["© Ward 4"]],
    ],
)
def test_notes_are_skipped(notes, sheet):
    clean = read_table(sheet(TABLE)).frame
    table = read_table(sheet(TABLE + notes))
    assert table.frame.equals(clean)
    assert "of notes below" in table.notices[-1]


@pytest.mark.parametrize(
    "row",
    [
        ["Gus Gale"],
        [None, "flu"],
        [None, None, 44],
        [None, None, "refused"],
        ["Gus Gale", "Note: see the file"],
        ["Dr: who", "flu", None, 80],
    ],
)
def test_a_last_row_with_few_or_odd_values_is_kept(row, sheet):
    table = read_table(sheet([*TABLE, row]))
    assert (table.rows, table.notices) == (31, ())


def test_a_column_of_text_like_notes_is_kept(sheet):
    rows = [["subject", "n"], *([f"Re: order {n}", n if n < 25 else None] for n in range(30))]
    assert read_table(sheet(rows)).rows == 30


def test_a_last_review_that_starts_like_a_note_is_kept(sheet):
    rows = [["review", "stars"], *([f"It broke after only {n} days", 1] for n in range(30))]
    assert read_table(sheet([*rows, ["Verdict: fine", 4]])).rows == 31


def test_a_note_below_one_column_is_skipped(saved):
    table = read_table(saved("n\n" + "1\n2\n" * 15 + "\nSource: me\n"))
    assert table.frame["n"].tolist() == ["1", "2"] * 15


@pytest.mark.parametrize("repeats", [1, 25])
@pytest.mark.parametrize(
    "notes",
    [
        "\n(30 rows affected)\n",
        "Source: wards 1, 2, 3, 4 and 5, May\nThanks\n\n",
        "# end\n# of file",
        "All weights were taken in the morning, by a nurse",
    ],
)
def test_notes_need_no_separators(notes, repeats, saved):
    content = TEXT + TEXT.partition("\n")[2] * (repeats - 1)
    clean = read_table(saved(content)).frame
    for chunk_bytes in (200, 10**6):
        table = read_table(saved(content + notes), chunk_bytes=chunk_bytes)
        assert table.frame.equals(clean)
        assert "of notes below" in table.notices[-1]


@pytest.mark.parametrize("end", ["Gu", "Gus Gale,flu\n", "Note: more\nGus Gale,flu,44,80\n"])
def test_a_short_line_that_is_no_closing_note_is_refused(end, saved):
    with pytest.raises(SynthtabError, match="line 32 has"):
        read_table(saved(TEXT + end))
