"""What the names of tables and columns say about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from synthtab.identifiers.detection.headers import Topic, fold, header_words, topic_of

_ID = r"id|key|fk|pk|sk|uid|uuid|guid|identifier"
_NUMBER = r"no|nr|nbr|num|number|nummer|numero|#|code|cd|cod|codigo|ref|sku|番号|编号|번호"
_GLUED = r"(?!(?:in)?valid|\w*paid|hybrid|liquid|android|\w*grid|turkey|hockey)(\w{3,})(id|key)"
_IDLE = r"\W*\w?|col|column|field|var|unnamed|index|row( id| number| no)?"
_FILLERS = "dim fact fct tbl tb table dataset data dbo public lookup lkp master list stg raw"
_PLURALS = ("ies", "y"), ("(ss|us|x|ch|sh)es", r"\1"), ("oses", "osis"), ("([^sui])s", r"\1")
# What tables are called, beyond the words that head columns.
_TABLES: dict[Topic, str] = {
    "person": "child children dependent relative friend follower profile individual athlete",
    "staff": """employee emp worker personnel crew actor instructor professor tutor courier pilot
        salespeople caregiver volunteer""",
    "record": """address event log payment purchase sale trip ride admission stay appointment call
        message post comment review rating vote reading measurement observation response answer
        subscription cart basket rental refund return transfer deposit vehicle car meter phone
        prescription note enrollment enrolment history activity click complaint sensor tracker
        wallet pet""",
    "thing": """race circuit constructor season track album artist playlist book aisle part shipper
        inventory catalog catalogue tag label unit kind priority code continent league venue
        stadium airline aircraft room facility office ward promotion holiday calendar skill topic
        permission ingredient service translation""",
}
_TABLE_TOPICS = {word: topic for topic, words in _TABLES.items() for word in words.split()}


@dataclass(frozen=True)
class Name:
    """A name as singular words in lower case. `OwnerUserId` has the stem `owner user`."""

    words: tuple[str, ...]
    digits: str = ""

    @cached_property
    def text(self) -> str:
        return " ".join(self.words)

    @cached_property
    def stem(self) -> tuple[str, ...]:
        """What comes before the word for a key or, as in `id_client`, after it."""
        marks = [bool(re.fullmatch(f"{_ID}|{_NUMBER}", word)) for word in self.words]
        start = marks.index(False) if False in marks else len(marks)
        return self.words[start : [*marks, True].index(True, start)]

    @cached_property
    def is_id(self) -> bool:
        return self.has(_ID)

    @cached_property
    def is_key(self) -> bool:
        """`num_orders` counts something, where `order_num` names one."""
        return self.is_id or self.has(f"(?:{_NUMBER})$|^(?:cod|codigo|numero|nr)")

    @cached_property
    def is_idle(self) -> bool:
        """Whether it says nothing, or only that the column numbers the rows of its file."""
        return re.fullmatch(_IDLE, self.text) is not None

    @cached_property
    def topic(self) -> Topic | None:
        """The last known word decides."""
        topics = (_TABLE_TOPICS.get(word) or topic_of(word) for word in reversed(self.stem))
        return next(filter(None, topics), None)

    def has(self, pattern: str) -> bool:
        return re.search(rf"(?<!\S)(?:{pattern})(?!\S)", self.text) is not None

    def is_named_for(self, table: "Name") -> bool:
        whole = "".join(table.words)
        return (
            bool(whole)
            and "".join(self.stem) == whole
            and (len(whole) > 2 or self.digits == table.digits)
        )

    def ends_with(self, table: "Name") -> bool:
        whole = "".join(table.words)
        tails = ("".join(self.stem[start:]) for start in range(len(self.stem)))
        return len(whole) > 2 and any(
            tail == whole or (len(whole) > 3 and self.is_id and tail.endswith(whole))
            for tail in tails
        )

    def abbreviates(self, table: "Name") -> bool:
        """`cust` for customers, `dept` for departments, or `status` for order statuses."""
        short, full = "".join(self.stem[-1:]), "".join(table.words[-1:])
        return len(short) > 2 and re.match(".{0,3}".join(map(re.escape, short)), full) is not None


def table_names(tables: Sequence[str]) -> dict[str, Name]:
    """Without the words that say nothing, as in `dim_store` or `shop_orders_dataset`."""
    words = {table: _words(table) for table in tables}
    fillers = set(_FILLERS.split())
    if len(tables) > 2 and all(len(each) > 1 for each in words.values()):
        fillers |= set.intersection(*map(set, words.values()))
    kept = {table: tuple(w for w in each if w not in fillers) for table, each in words.items()}
    return {table: Name(kept[table] or words[table], _digits(table)) for table in tables}


def column_names(columns: Sequence[str]) -> dict[str, Name]:
    """Without a short prefix that all of them have, as in `c_custkey` and `c_name`."""
    words = {column: _words(column) for column in columns}
    firsts = {each[0] if len(each) > 1 else "" for each in words.values()}
    start = int(len(columns) > 1 and len(firsts) == 1 and 0 < len(firsts.pop()) <= 2)
    return {column: Name(words[column][start:], _digits(column)) for column in columns}


def _words(name: str) -> tuple[str, ...]:
    words: list[str] = []
    for word in header_words(name).split():
        glued = re.fullmatch(_GLUED, word)
        words += glued.groups() if glued else [word]
    return tuple(map(_singular, words)) or (fold(name),)


def _digits(name: str) -> str:
    return re.sub(r"\D", "", name)


def _singular(word: str) -> str:
    if word.endswith(("movies", "houses", "courses", "species", "series")):
        return word if word.endswith(("species", "series")) else word[:-1]
    for plural, ending in _PLURALS if len(word) > 3 else ():
        if re.search(f"{plural}$", word):
            return re.sub(f"{plural}$", ending, word)
    return word
