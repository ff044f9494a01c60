"""What the text of one cell suggests: a missing value, a column's name, a unit, a note."""

import re

NUMBER_OR_DATE = re.compile(r"[\W_]*\d[\d\W_]*(?:[eET][\d\W]+Z?)?")
PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}( 00:00:00)?|(\d\d?[-/.]){2}\d{2,4}")
ADDRESS = re.compile(r"\S+@\S+\.\w+|https?://\S+")
TOTAL = re.compile(
    r"(?i)((grand )?totals?|sum|average|mean|summe|gesamt|totale|totaal|итого|合计|合計):?"
)
UNIT = re.compile(
    r"\(.*[^\d.,].*\)|\[.+\]|[%‰$€£¥]|°.?|\S*[^\W\d]/[^\W\d]\S*|[kcmµμn]?[gmlLs][23²³]?|mmHg|bpm"
    r"|(?i:(in )?(years|yrs|months|days|hours|min|lbs?|usd|eur|gbp|percent)"
    r"|[ymd]{2,4}[-/.][-/.ymd]+)"
)
NOTE = re.compile(  # Source: ..., * provisional, [1] ..., (20 rows affected)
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


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def headings(cell: str) -> set[str]:
    """The words in a cell that are typical of a column's name."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    return set(filter(_HEADING.fullmatch, words))


def shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell))


def style(cell: str) -> tuple[bool, ...]:
    """What tells `Ann Lee` from `Name`, from `full name` and from a sentence."""
    words = cell.split()
    capitals = words[0][0].isupper(), words[-1][0].isupper(), cell.isupper()
    return *capitals, cell[0].isdigit(), len(words) > 1, is_sentence(cell)


def is_sentence(cell: str) -> bool:
    return len(cell.split()) > 4 or cell.endswith("?")


def could_be_full_name(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper()
