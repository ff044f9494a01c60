"""Where a table starts in its file or sheet, whether it has a header, and its column names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from synthtab.errors import SynthtabError

Row = Sequence[str]  # stripped text

SAMPLE_ROWS = 300
_LONGEST_TITLE = 30
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing", "inf", "nd"}
_NUMBER_OR_DATE = re.compile(r"[\W_]*\d[\d\W_]*(?:[eET][\d\W]+Z?)?")
_ADDRESS = re.compile(r"\S+@\S+\.\w+|https?://\S+")


@dataclass(frozen=True)
class Layout:
    top: int  # the index of the table's first row, which is the header if there is one
    header: bool
    notices: tuple[str, ...]


def find_layout(rows: Sequence[Row], header: bool | None) -> Layout:
    """Judge from the first rows of a file. `header` is the user's word, if they gave one."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise SynthtabError("it is empty. Pass a file that holds a table.")
    table = [rows[index] for index in filled]
    title = _title_length(table, header, [b - a > 1 for a, b in pairwise(filled)])
    notices = [f"Skipped {count(title, 'title line')} above the table."] if title else []
    if header is None:
        header = not _starts_with_data(table[title:])
        if not header:
            notices.append(
                "The first row looks like data, so the columns are named column_1, column_2 and "
                "so on. If it holds their names, use --header; --no-header confirms this reading."
            )
    return Layout(filled[title], header, tuple(notices))


def _title_length(rows: Sequence[Row], header: bool | None, gap_below: Sequence[bool]) -> int:
    """A title is a run of short or mostly empty rows above a header, or set off by an empty row."""
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    used = len({index for row in rows for index, cell in enumerate(row[:width]) if cell})
    length = 0
    while length < min(_LONGEST_TITLE, len(rows) - 1) and _is_sparse(rows[length], used):
        length += 1
    for title in range(length, 0, -1):
        below = rows[title:]
        if header is not False and not _is_sparse(below[0], used) and not _starts_with_data(below):
            # A first row with few cells filled may be a header or data, if like rows follow.
            if len(rows[title - 1]) < width or _is_distinct(below[0], used):
                return title
        elif _filled(rows[title - 1]) == 1 and (
            gap_below[title - 1] or (len(rows[title - 1]) == 1 and (header is False or used > 2))
        ):
            return title
    return 0


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_sparse(row: Row, width: int) -> bool:
    if width == 2:
        return _filled(row) == 1 and bool(row[0])
    return _filled(row) <= width // 2 or (len(row) < width and not _is_distinct(row, width))


def _is_distinct(row: Row, width: int) -> bool:
    """Whether a row could name all of the columns but an index."""
    return _filled(row) >= max(width - 1, 3 if len(row) < width else 2)


def _starts_with_data(rows: Sequence[Row]) -> bool:
    """Each column votes on whether its first cell is like the cells below it."""
    first = rows[0]
    body = [row for row in rows[1:] if row != first]
    numbered = _is_numbered(first, body)
    votes: Counter[str] = Counter()
    for index, cell in enumerate(first):
        below = [row[index] for row in body if index < len(row) and not _is_missing(row[index])]
        if below and not _is_missing(cell):
            votes[_vote(cell, below)] += 1
    # Numbers can be names too, such as years beside a column of countries.
    numbers = 0 if votes["word over numbers"] or numbered else votes["number"]
    return votes["alike"] + numbers > 3 * votes["word over numbers"] + votes["unlike"]


def _vote(cell: str, below: Sequence[str]) -> str:
    numeric = sum(bool(_NUMBER_OR_DATE.fullmatch(other)) for other in below) >= 0.8 * len(below)
    if _NUMBER_OR_DATE.fullmatch(cell):
        return "number" if numeric or _shape(cell) in map(_shape, below) else "unlike"
    if cell in below or _ADDRESS.fullmatch(cell):
        return "alike"
    if numeric:
        return "word over numbers"
    if sum(map(str.isdigit, cell)) >= 3 and _shape(cell) in map(_shape, below):
        return "alike"
    seen_once = sum(times == 1 for times in Counter(below).values())
    coded = all(re.search(r"[\d@]", other) for other in below) and not re.search(r"\d", cell)
    return "unlike" if coded or seen_once <= 0.1 * len(below) else "unclear"


def _is_numbered(first: Row, body: Sequence[Row]) -> bool:
    """Whether the first row counts up in even steps, like 0, 1, 2 or years, unlike the rest."""

    def counts_up(row: Row) -> bool:
        numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) <= 4]
        steps = {b - a for a, b in pairwise(numbers)}
        if len(steps) != 1 or len(numbers) < _filled(row) - 3:
            return False
        years = 1900 <= min(numbers) <= max(numbers) <= 2100 and steps != {0}
        whole_row = len(numbers) == _filled(row) and (numbers[0] == 0 or len(numbers) > 3)
        return years or (steps == {1} and numbers[0] in (0, 1) and whole_row)

    return counts_up(first) and sum(map(counts_up, body)) <= 0.05 * len(body)


def _is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or not any(map(str.isalnum, cell))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell))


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
    return tuple(f"Skipped {count(rows, kind)}." for kind, rows in kinds.items() if rows)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
