"""Whether a row holds data, or is a header, a row of units or totals, or a note."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import filterfalse, pairwise

Row = Sequence[str]  # stripped text

_NUMBER_OR_DATE = re.compile(r"[\W_]*\d[\d\W_]*(?:[eET][\d\W]+Z?)?")
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}( 00:00:00)?|(\d\d?[-/.]){2}\d{2,4}")
_ADDRESS = re.compile(r"\S+@\S+\.\w+|https?://\S+")
_TOTAL = re.compile(
    r"(?i)((grand )?totals?|sum|average|mean|summe|gesamt|totale|totaal|итого|合计|合計):?"
)
_UNIT = re.compile(
    r"\(.*[^\d.,].*\)|\[.+\]|[%‰$€£¥]|°.?|\S*[^\W\d]/[^\W\d]\S*|[kcmµμn]?[gmlLs][23²³]?|mmHg|bpm"
    r"|(?i:(in )?(years|yrs|months|days|hours|min|lbs?|usd|eur|gbp|percent)"
    r"|[ymd]{2,4}[-/.][-/.ymd]+)"
)
_NOTE = re.compile(  # Source: ..., * provisional, [1] ..., (20 rows affected)
    r"[^\W\d][\w .()]{0,30}[:：](\s|$)|[#*†‡©¹²³]+\s*[^\W\d]|([#©]|[\[(]?\w[\])])\s"
    r"|\(?\d+ (rows?|records?)\b"
)

_MISSING = re.compile(
    r"(?i:#?n/?a|nan|null|none|unknown|missing|inf|nd|refused|declined|withheld|redacted|tb[cd]"
    r"|not (known|given|stated|recorded|measured|available|applicable))|[-–—?.*]*|#[A-Z/0]+[!?]"
)
# Words that often name a column, and that are seldom a person's name or a label.
_HEADING = re.compile(
    r"(\w*name|id|key|code|no|number|ref|type|kind|class|category|group|status|label|tag|title"
    r"|description|text|comment|note|message|subject|question|answer|reason|result|outcome|value"
    r"|first|last|customer|client|patient|employee|student|member|user|person|owner|author|contact"
    r"|player|team|rep|company|supplier|vendor|department|role|job|occupation|product|item|brand"
    r"|model|address|street|city|town|county|state|region|country|location|origin|destination"
    r"|source|e?mail|phone|sex|gender|age|date|time|timestamp|year|diagnosis|condition|treatment"
    r"|nom|prénom|ville|nombre|apellido|ciudad|nome|cognome|cidade|naam|kunde|stadt|ort"
    r"|имя|фио|фамилия|город|姓名|名称|氏名|名前|이름)s?"
)


class _Vote(Enum):
    ALIKE = auto()
    NUMBER = auto()
    UNLIKE = auto()
    WORD_OVER_NUMBERS = auto()
    UNCLEAR = auto()


def starts_with_data(rows: Sequence[Row]) -> bool | None:
    """Each column votes on whether its first cell is like those below. None if it is unclear."""
    cells = list(_first_cells(rows))
    votes = Counter(vote for _, _, vote in cells)
    # Beside a word that heads numbers, or in a run such as 0, 1, 2, a number is more likely a name.
    numbered = _stands_out(rows, _counts_up, 0.05)
    numbers = 0 if votes[_Vote.WORD_OVER_NUMBERS] or numbered else votes[_Vote.NUMBER]
    data = 3 * numbers + votes[_Vote.ALIKE]
    names = 3 * votes[_Vote.WORD_OVER_NUMBERS] + votes[_Vote.UNLIKE]
    # A person with a rare label, or a word typed for a number, wins those votes as a header does.
    # A header is copied to the output, so its signs must also outweigh the doubts.
    signs = votes[_Vote.WORD_OVER_NUMBERS] + votes[_Vote.UNLIKE] // 3
    signs += sum(_is_heading(cell, below) for cell, below, _ in cells)
    doubts = votes[_Vote.ALIKE] + max((_resemblance(*cell) for cell in cells), default=0)
    if not numbered and not _stands_out(rows, _rises, 0.5):
        doubts += 2 * sum(vote is _Vote.NUMBER and _fits(c, below) for c, below, vote in cells)
    if data > names or doubts > 2 * signs + 1:
        return True
    return None if data or not names or doubts > signs else False


def starts_with_labels(rows: Sequence[Row]) -> bool:
    """Whether the first row plainly holds no data: it has words, and only words, over numbers."""
    if len(rows) < 10:
        return False
    if set("".join(rows[0])) == {"-"}:  # no units, or a line ruled under the header
        return True
    if not any(map(_UNIT.fullmatch, rows[0])) and any(map(_NUMBER_OR_DATE.fullmatch, rows[0])):
        return False  # as most first rows show, without a look at the others
    cells = list(_first_cells(rows))
    votes = Counter(vote for _, _, vote in cells)
    if votes[_Vote.ALIKE]:
        return False
    if any(vote is _Vote.WORD_OVER_NUMBERS and _UNIT.fullmatch(cell) for cell, _, vote in cells):
        # Beside a unit, 1-5 or 0/1 describes a column too.
        return not any(_fits(c, below) for c, below, _ in cells if re.search(r"\d", c))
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


def is_note(row: Row, table: Sequence[Row]) -> bool:
    """Whether a row is a remark about the table, as it starts with text unlike its column's."""
    places = _filled_places(row)
    if not places or not table or _is_missing(cell := row[places[0]]):
        return False
    column = _column(table, places[0])
    full = max(len(_filled_places(other)) for other in table)
    if _NOTE.match(cell):
        is_short = len(places) <= 2 and not any(map(_is_sentence, column))
        is_apart = is_short or len(places) <= (full - 1) // 2 or len(row) != len(table[0])
        return is_apart and sum(bool(_NOTE.match(other)) for other in column) <= 0.02 * len(column)
    if len(table) < 10 or len(places) >= full or (len(places) > 1 and not _is_sentence(cell)):
        return False
    if places in map(_filled_places, table):
        return False
    vote = _vote(cell, column)
    odd = vote in (_Vote.UNLIKE, _Vote.UNCLEAR) and _style(cell) not in map(_style, column)
    return odd or vote is _Vote.WORD_OVER_NUMBERS


def _filled_places(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell]


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [*filterfalse(_MISSING.fullmatch, [row[index] for row in rows if index < len(row)])]


def _first_cells(rows: Sequence[Row]) -> Iterator[tuple[str, list[str], _Vote]]:
    """Each value in the first row, with those below it and their vote."""
    body = [row for row in rows[1:] if row != rows[0]]
    for index, cell in enumerate(rows[0]):
        if not _is_missing(cell):
            below = _column(body, index)
            yield cell, below, _vote(cell, below)


def _vote(cell: str, below: Sequence[str]) -> _Vote:
    if not below:
        return _Vote.UNCLEAR
    numeric = len([*filter(_NUMBER_OR_DATE.fullmatch, below)]) >= 0.8 * len(below)
    if _NUMBER_OR_DATE.fullmatch(cell):
        shape = _shape(cell)
        like_shape = (other for other in below if _shape(other) == shape)
        if _PERIOD.fullmatch(cell):  # a year or a date may name a column of amounts
            numeric = False
            like_shape = (other for other in like_shape if len(other) == 4 or len(cell) > 4)
        return _Vote.NUMBER if numeric or any(like_shape) else _Vote.UNLIKE
    if cell in below or _ADDRESS.fullmatch(cell):
        return _Vote.ALIKE
    if numeric:
        return _Vote.WORD_OVER_NUMBERS
    if sum(map(str.isdigit, cell)) >= 3 and _shape(cell) in map(_shape, below):
        return _Vote.ALIKE
    seen_once = sum(times == 1 for times in Counter(below).values())
    coded = all(re.search(r"[\d@]", other) for other in below) and not re.search(r"\d", cell)
    return _Vote.UNLIKE if coded or seen_once <= 0.1 * len(below) else _Vote.UNCLEAR


def _is_heading(cell: str, below: Sequence[str]) -> bool:
    words = _headings(cell)
    return bool(words) and bool(words.difference(*map(_headings, set(below))))


def _resemblance(cell: str, below: Sequence[str], vote: _Vote) -> int:
    """2 for what may be one more name in a column of names, and 1 for other text in its style."""
    if vote not in (_Vote.UNCLEAR, _Vote.UNLIKE) or _is_sentence(cell):
        return 0
    if _style(cell) not in map(_style, below) or _is_heading(cell, below):
        return 0
    words = cell.split()
    could_be_full_name = len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper()
    return could_be_full_name + (vote is _Vote.UNCLEAR)


def _fits(cell: str, below: Sequence[str]) -> bool:
    return any(len(other) == len(cell) and _shape(other) == _shape(cell) for other in below)


def _stands_out(rows: Sequence[Row], test: Callable[[Row], bool], share: float) -> bool:
    """Whether the first row passes a test that at most this share of the others pass."""
    return test(rows[0]) and sum(map(test, rows[1:])) <= share * len(rows)


def _counts_up(row: Row) -> bool:
    """Whether a row counts up in even steps: 0, 1, 2 or years."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) <= 4]
    steps = {b - a for a, b in pairwise(numbers)}
    others = sum(map(bool, row)) - len(numbers)
    if len(steps) != 1 or steps == {0} or others > 3:
        return False
    if 1900 <= min(numbers) <= max(numbers) <= 2100:
        return True
    return steps == {1} and numbers[0] <= 1 and (len(numbers) > 3 or numbers[0] == others == 0)


def _rises(row: Row) -> bool:
    """Whether a row's numbers are in order, as doses or wavelengths that name columns are."""
    numbers = [float(cell) for cell in row if re.fullmatch(r"\d+(\.\d+)?", cell)]
    return len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))


def _is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def _headings(cell: str) -> set[str]:
    """The words in a cell that are typical of a column's name."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    return set(filter(_HEADING.fullmatch, words))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell))


def _style(cell: str) -> tuple[bool, ...]:
    """What tells `Ann Lee` from `Name`, from `full name` and from a sentence."""
    words = cell.split()
    capitals = words[0][0].isupper(), words[-1][0].isupper(), cell.isupper()
    return *capitals, cell[0].isdigit(), len(words) > 1, _is_sentence(cell)


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) > 4 or cell.endswith("?")
