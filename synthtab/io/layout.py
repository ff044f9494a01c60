"""Which rows of a file or sheet are the table, and what its columns are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from synthtab.core.errors import SynthtabError
from synthtab.core.wording import counted
from synthtab.io import row_kinds
from synthtab.io.row_kinds import Row, is_note, starts_with_data, starts_with_labels

SAMPLE_ROWS = 300
LONGEST_NOTES = 30
_LONGEST_TITLE = 30
_HEADER_NOTICES = {
    True: "The first row looks like data, so the columns are named column_1, column_2 and so on. "
    "If it holds their names, use --header; --no-header confirms this reading.",
    None: "The first row was taken for the column names, which are copied to the output. "
    "If it is data, use --no-header; --header confirms this reading.",
}


@dataclass(frozen=True)
class Layout:
    top: int  # the index of the table's first row, which is the header if there is one
    header: bool
    notices: tuple[str, ...]


def find_layout(rows: Sequence[Row], header: bool | None) -> Layout:
    """Judge from the first rows of a file. `header` is the user's choice, or None."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise SynthtabError("it is empty. Pass a file that holds a table.")
    table = [rows[index] for index in filled]
    gaps = [  # where a title may end: at an empty row, or after a comment
        row
        for row, (a, b) in enumerate(pairwise(filled), 1)
        if b - a > 1 or (rows[a][0].startswith("# ") and not rows[b][0].startswith("# "))
    ]
    title = _sparse_title(table, header, gaps) or _title_block(table, header, gaps)
    notices = [f"Skipped {counted(title, 'title line')} above the table."] if title else []
    if header is None:
        first, *body = table[title:]
        is_data = starts_with_data([first, *body[find_margins(body, body, True)[0]]])
        header = not is_data
        notices += [_HEADER_NOTICES[is_data]] if is_data in _HEADER_NOTICES else []
    return Layout(filled[title], header, tuple(notices))


def _sparse_title(rows: Sequence[Row], header: bool | None, gaps: Sequence[int]) -> int:
    """The number of mostly empty rows at the top that are neither the header nor data."""
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    used = len({index for row in rows for index, cell in enumerate(row[:width]) if cell})
    title = 0
    while title < min(_LONGEST_TITLE, len(rows) - 1) and _is_sparse(rows[title], used):
        title += 1
    if not title:
        return 0
    below = rows[title:]
    names_all = len(rows[title - 1]) < width or _filled(below[0]) >= max(used - 1, 2)
    if header is not False and names_all and not starts_with_data(below):
        return title
    # Above data, a sparse row may be data too, unless it is one cell that stands apart.
    lone_cells = next((row for row in range(title) if _filled(rows[row]) > 1), title)
    for title in range(lone_cells, 0, -1):
        if title in gaps or (len(rows[title - 1]) == 1 and (used > 2 or header is False)):
            return title
    return 0


def _title_block(rows: Sequence[Row], header: bool | None, gaps: Sequence[int]) -> int:
    """The number of rows above a gap that is followed by an unmistakable header."""
    for title in gaps:
        if header is False or title > 10:
            break
        above, below = rows[:title], rows[title:]
        full = _filled(below[0]) >= max(map(_filled, above)) and below[0] not in above
        tabular = all(len(row) == len(below[0]) > 1 for row in above)
        headed_above = tabular and starts_with_labels([rows[0], *below[1:]])
        if full and starts_with_labels(below) and not headed_above:
            return title
    return 0


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_sparse(row: Row, width: int) -> bool:
    if width == 2:
        return _filled(row) == 1 and bool(row[0])
    return _filled(row) <= width // 2 or len(row) < min(max(width - 1, 3), width)


def find_margins(
    head: Sequence[Row], tail: Sequence[Row], labels_possible: bool
) -> tuple[slice, tuple[str, ...]]:
    """The rows that are left of a table's body without units above, and totals and notes below."""
    # Survey tools put a row of questions and a row of codes below the header.
    most = 3 if labels_possible and head and len(head[0]) > 1 else 0
    labels = next((row for row in range(most) if not starts_with_labels(head[row:])), most)
    end = len(tail) - _note_rows(tail)
    notices = skipped_notes(sum(map(any, tail[end:])))
    last = end
    while end and row_kinds.ends_with_totals([*head[: end - 1], *tail[:end]]):
        end -= 1
    if end < last:
        rows = "row, which holds" if last - end == 1 else f"{last - end} rows, which hold"
        notices = (f"Skipped the last {rows} totals.", *notices)
    if labels:
        rows, them = ("a row", "it") if labels == 1 else (f"{labels} rows", "them")
        units = f"Skipped {rows} of units or names below the header. --header keeps {them}."
        notices = (units, *notices)
    return slice(labels, end - len(tail) or None), notices


def _note_rows(rows: Sequence[Row]) -> int:
    """The number of rows at the end from the first note on, with the empty rows before it."""
    start = max(len(rows) - LONGEST_NOTES, len(rows) // 2)
    table, first = rows[:start], len(rows)
    has_lone_cells = any(_filled(row) == 1 for row in table)
    for at in reversed(range(start, len(rows))):
        if is_note(rows[at], table) or (first == at + 1 < len(rows) and not any(rows[at])):
            first = at
        elif has_lone_cells or _filled(rows[at]) > 1:  # a lone cell may go on with a note above
            break
    return len(rows) - first


def skipped_notes(lines: int) -> tuple[str, ...]:
    return (f"Skipped {counted(lines, 'line')} of notes below the table.",) if lines else ()


def name_columns(written: Sequence[str]) -> tuple[list[str], tuple[str, ...]]:
    """Unique, non-empty names for a header's cells, and a notice if any had to be made up."""
    stripped = [cell.strip() for cell in written]
    reserved = set(stripped)
    names: dict[str, None] = {}
    for position, cell in enumerate(stripped, 1):
        name = stem = cell or f"column_{position}"
        copy = 1
        while name in names or (name != cell and name in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    made_up = [name for name, cell in zip(names, stripped, strict=True) if name != cell]
    if not made_up or not any(stripped):
        return list(names), ()
    listed = ", ".join(map(repr, made_up[:5])) + (" and others" if made_up[5:] else "")
    return list(names), (f"Columns with an empty or repeated name are called {listed} here.",)


def written_names(names: Sequence[str], written: Sequence[str]) -> tuple[tuple[str, str], ...]:
    return tuple((name, cell) for name, cell in zip(names, written, strict=True) if name != cell)


def skipped_rows(empty: int, repeated_headers: int) -> tuple[str, ...]:
    kinds = {"empty row": empty, "repeated header line": repeated_headers}
    return tuple(f"Skipped {counted(rows, kind)}." for kind, rows in kinds.items() if rows)
