"""Whether a row is like the rows below it, or is a header, a row of units or a row of totals."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

Row = Sequence[str]  # stripped text

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing", "inf", "nd"}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_NUMBER_OR_DATE = re.compile(r"[\W_]*\d[\d\W_]*(?:[eET][\d\W]+Z?)?")
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}( 00:00:00)?|(\d\d?[-/.]){2}\d{2,4}")
_ADDRESS = re.compile(r"\S+@\S+\.\w+|https?://\S+")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計):?")


class _Vote(Enum):
    ALIKE = auto()
    NUMBER = auto()
    UNLIKE = auto()
    WORD_OVER_NUMBERS = auto()
    UNCLEAR = auto()


def starts_with_data(rows: Sequence[Row]) -> bool | None:
    """Each column votes on whether its first cell is like those below. None if it is unclear."""
    votes = _votes(rows)
    # Beside a word that heads numbers, or in a run such as 0, 1, 2, a number is more likely a name.
    numbers = 0 if votes[_Vote.WORD_OVER_NUMBERS] or _is_numbered(rows) else votes[_Vote.NUMBER]
    data = 3 * numbers + votes[_Vote.ALIKE]
    names = 3 * votes[_Vote.WORD_OVER_NUMBERS] + votes[_Vote.UNLIKE]
    if data > names:
        return True
    return None if data or not names else False


def starts_with_labels(rows: Sequence[Row]) -> bool:
    """Whether the first row plainly holds no data: it has words, and only words, over numbers."""
    votes = _votes(rows)
    if len(rows) < 10 or votes[_Vote.ALIKE] or votes[_Vote.NUMBER]:
        return False
    if any(map(_NUMBER_OR_DATE.fullmatch, rows[0])):
        return False
    return votes[_Vote.WORD_OVER_NUMBERS] > min(votes[_Vote.UNCLEAR], 1)


def ends_with_totals(rows: Sequence[Row]) -> bool:
    label, *figures = [cell for cell in rows[-1] if cell] or [""]
    return (
        bool(_TOTAL.fullmatch(label) and figures and rows[:-1])
        and all(map(_NUMBER_OR_DATE.fullmatch, figures))
        and not any(label in row for row in rows[:-1])
    )


def _votes(rows: Sequence[Row]) -> Counter[_Vote]:
    first = rows[0]
    body = [row for row in rows[1:] if row != first]
    votes: Counter[_Vote] = Counter()
    for index, cell in enumerate(first):
        if not _is_missing(cell):
            column = (row[index] for row in body if index < len(row))
            below = [other for other in column if not _is_missing(other)]
            votes[_vote(cell, below) if below else _Vote.UNCLEAR] += 1
    return votes


def _vote(cell: str, below: Sequence[str]) -> _Vote:
    numeric = sum(bool(_NUMBER_OR_DATE.fullmatch(other)) for other in below) >= 0.8 * len(below)
    if _NUMBER_OR_DATE.fullmatch(cell):
        like_shape = [other for other in below if _shape(other) == _shape(cell)]
        if _PERIOD.fullmatch(cell):  # a year or a date may name a column of amounts
            numeric = False
            like_shape = [other for other in like_shape if len(other) == 4 or len(cell) > 4]
        return _Vote.NUMBER if numeric or like_shape else _Vote.UNLIKE
    if cell in below or _ADDRESS.fullmatch(cell):
        return _Vote.ALIKE
    if numeric:
        return _Vote.WORD_OVER_NUMBERS
    if sum(map(str.isdigit, cell)) >= 3 and _shape(cell) in map(_shape, below):
        return _Vote.ALIKE
    seen_once = sum(times == 1 for times in Counter(below).values())
    coded = all(re.search(r"[\d@]", other) for other in below) and not re.search(r"\d", cell)
    return _Vote.UNLIKE if coded or seen_once <= 0.1 * len(below) else _Vote.UNCLEAR


def _is_numbered(rows: Sequence[Row]) -> bool:
    """Whether the first row, unlike the rest, counts up in even steps: 0, 1, 2 or years."""
    return _counts_up(rows[0]) and sum(map(_counts_up, rows[1:])) <= 0.05 * len(rows)


def _counts_up(row: Row) -> bool:
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) <= 4]
    steps = {b - a for a, b in pairwise(numbers)}
    others = sum(map(bool, row)) - len(numbers)
    if len(steps) != 1 or steps == {0} or others > 3:
        return False
    if 1900 <= min(numbers) <= max(numbers) <= 2100:
        return True
    return steps == {1} and numbers[0] <= 1 and (len(numbers) > 3 or numbers[0] == others == 0)


def _is_missing(cell: str) -> bool:
    blank = cell.lower() in _MISSING or not cell.strip("-–—?.*")
    return blank or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell))
