"""Finding foreign keys of one column, by weighing names and values as evidence.

A weight is roughly the logarithm of the odds that it gives to a link.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from synthtab.core.cells import Bools, Ints
from synthtab.core.wording import percent
from synthtab.database.finding.evidence import Column, Table, Tables
from synthtab.database.joining import NO_ROW
from synthtab.database.layout import Link
from synthtab.identifiers.detection.evidence import subsample
from synthtab.schema.texts import among

BEYOND_CHANCE = "beyond chance"  # ends the reason of a link whose name says nothing

_ENOUGH = 4.0
_CERTAIN = 8.0  # a name that needs no help from the values, and excuses many orphans
_UPWARDS = (
    r"parent|previous|prev|next|predecessor|successor|reply|duplicate|original|superior|accepted"
)
_BOSS = r"manager|mgr|supervisor|boss|report to|reportsto|mentor"
_KIN = r"referrer|referred|invited|sponsor|spouse|father|mother|guardian|friend|follower|followee"
_ENDS = r"from|to|source|target|origin|dest|destination|start|end|pickup|dropoff"
_SIDES = r"(home|away|winner|loser|opponent)( id)?$"
_ANYONE = r"(user|person|people|member|account|party|contact)$"
_HANDLES = r"e? ?mail|user ?name|login|slug|iso|abbr\w*|symbol|isbn|iata|icao"


class Clue(NamedTuple):
    weight: float
    words: str = ""


def find_links(
    tables: Tables, keys: Mapping[str, tuple[str, ...]], people: Collection[str]
) -> list[Link]:
    """`keys` are the declared ones, and `people` the tables whose rows are persons."""
    targets = [(t, key) for t in tables.values() for key in _targets(t, keys.get(t.title))]
    weighed = [
        found
        for table in tables.values()
        for column in table.columns.values()
        if column.could_be_key
        for parent, key in targets
        if key is not column and (found := _weigh(table, column, parent, key, people))
    ]
    chosen: dict[tuple[str, str], Link] = {}
    for _, link in sorted(weighed, key=lambda pair: (-pair[0], -tables[pair[1].parent].size)):
        source = link.table, link.columns[0]
        if source not in chosen and _top(link, chosen) != source:
            chosen[source] = link
    links = list(chosen.values())
    kept = {source: link for source, link in chosen.items() if not _is_spare(link, links, tables)}
    return [_lifted(link, kept, tables) for link in kept.values()]


def _targets(table: Table, declared: tuple[str, ...] | None) -> Iterator[Column]:
    for column in table.columns.values():
        is_unique = column.tells_rows_apart or (column.is_unique and column.filled > table.size / 2)
        if declared == (column.header,) or (is_unique and column.could_be_key):
            yield column


def _weigh(
    table: Table, column: Column, parent: Table, key: Column, people: Collection[str]
) -> tuple[float, Link] | None:
    is_main = key is parent.main_key
    if not (is_main or _is_other_key(table, column, parent, key)):
        return None
    name = _name_clue(table, column, parent, key, people)
    link = Link(table.title, (column.header,), parent.title, (key.header,), reason=name.words)
    is_certain = name.weight >= _CERTAIN
    if not column.filled:
        return (name.weight, link) if is_certain and is_main else None
    if column.numbers is not None and key.numbers is not None:
        values = _surprise(column.numbers, key.numbers)
        if name.weight > 1 or not column.tells_rows_apart:  # any two tables may be numbered alike
            values = max(values, _reach(column.numbers, key.numbers))
    elif is_certain or column.numbers is key.numbers:
        values = _text_weight(column, key)
    else:
        return None
    if name.weight + values < _ENOUGH or (share := _share(column, key)) < (
        0.5 if is_certain else 0.9
    ):
        return None
    match = "all values match" if share == 1 else f"{percent(share)} of values match"
    reason = f"{name.words}, and {match}" if name.words else f"{match}, {BEYOND_CHANCE}"
    return name.weight + min(values, 9) + is_main - 5 * (1 - share), replace(link, reason=reason)


def _share(column: Column, key: Column) -> float:
    """Of the rows that point somewhere, those that find their key."""
    found = column.places_in(key, column.sample) >= 0
    counts = column.counts[column.sample]
    points = found | ~among(column.texts.take(column.sample), NO_ROW)
    return float(counts[found].sum() / max(counts[points].sum(), 1))


def _is_other_key(table: Table, column: Column, parent: Table, key: Column) -> bool:
    """Whether a unique column that is not the parent's main key may be pointed to."""
    if column is table.own_id or (column is table.first and column.name.is_named_for(table.name)):
        return False
    if key.numbers is None and column.name.ends_with(parent.name):
        return True
    is_headed = (key.name.is_key and not key.name.is_idle) or key.name.has(_HANDLES)
    is_for_another = key.name.is_id and bool(key.name.stem)
    if key.numbers is None:
        return is_headed and (parent.size >= 20 or not is_for_another)
    return is_headed and parent.size >= 20 and column.name.is_key


def _name_clue(
    table: Table, column: Column, parent: Table, key: Column, people: Collection[str]
) -> Clue:
    name, is_text = column.name, column.numbers is None
    is_same = bool(name.stem) and not name.is_idle and name == key.name
    if column is table.own_id:
        extends = table is not parent and table.name.text.startswith(f"{parent.name.text} ")
        return Clue(1.1, "its table is named for it") if extends and not name.stem else Clue(-6)
    if table is parent:
        if name.has(_UPWARDS) or (table.title in people and name.has(f"{_BOSS}|{_KIN}")):
            return Clue(_CERTAIN if name.is_id else 5, "named as a link between rows")
        # An order's `order_number` may count a customer's orders, and a surname may be a login.
        is_spare = column.tells_rows_apart or (is_text and not name.is_key)
        if is_spare or name.is_named_for(table.name):
            return Clue(-20)
    if name.ends_with(parent.name) or name.is_named_for(parent.name):
        is_list = name.is_named_for(parent.name) and parent.size <= 20
        is_plain = name.is_id or (is_same and name.is_key)
        weight = 10 if is_plain else 4 if is_list else 3 if name.is_key else 2.7
        exact = len("".join(parent.name.words)) / len("".join(name.stem))
        return Clue(weight + 0.3 * exact + is_same + is_text, "named for it")
    if is_same and key.name.text not in ("name", "title", "description"):
        is_own = key is parent.own_id
        return Clue(9 if is_own else 4 if name.is_key else 2.5, "named as its key is")
    if name.is_key and name.abbreviates(parent.name):
        return Clue(4 if name.is_id else 3, "named for it in short")
    if name.topic == "quantity" and not name.is_id:
        return Clue(-2 if is_text else -8)
    if name.topic in ("person", "staff") or name.has(f"{_BOSS}|{_KIN}"):
        return _person_clue(column, parent, people)
    if name.has("via") and any(parent.name.text.startswith(word) for word in name.stem):
        return Clue(4, "named much as it is")
    if is_text:
        return Clue(0)
    if name.has(_SIDES):
        return Clue(2.5, "named for a side")
    if name.is_id or name.has(_ENDS):
        is_for_another = name.topic is not None and not name.has(_ENDS)
        return Clue(-2) if is_for_another else Clue(1, "named as a key")
    return Clue(-1 if name.is_key and name.stem else -3)


def _person_clue(column: Column, parent: Table, people: Collection[str]) -> Clue:
    name = column.name
    if parent.title not in people:
        return Clue(0 if column.numbers is None else -4)
    is_staff = name.topic == "staff" or name.has(_BOSS)
    fits = parent.name.has(_ANYONE) or (is_staff and parent.name.topic == "staff")
    is_plain = name.is_key or name.has(f"by$|{_BOSS}")
    return Clue(1 + 1.5 * fits + 1.5 * is_plain, "named for a person")


def _text_weight(column: Column, key: Column) -> float:
    """Letters and short words recur between tables by chance. Long codes do not."""
    matched = int(np.sum(column.places_in(key, column.sample) >= 0))
    if matched and column.share(r"\S{8,}") > 0.9 and column.share(r".*\d.*") > 0.5:
        return min(5 * matched, 12)
    return matched and min(matched * (1.5 if column.share("..+") > 0.5 else 0.5), 9)


def _reach(numbers: Ints, keys: Ints) -> float:
    """A foreign key spreads over its parent's keys. Small numbers huddle among the first."""
    inside = numbers[_are_among(numbers, keys)]
    if not len(inside):
        return 0.0
    unreached = len(keys) - 1 - np.ptp(np.searchsorted(keys, inside[[0, -1]]))
    strays = np.count_nonzero(numbers > 0) - np.count_nonzero(inside > 0)
    return min(log(len(keys) / (1 + unreached + strays)), log(len(inside)), 6.5)


def _surprise(numbers: Ints, keys: Ints) -> float:
    """How much more often the numbers are keys than their neighbours are."""
    if keys[-1] - keys[0] < len(keys):  # with no gaps, they hold any number in their range
        return 0.0
    step = max(int(np.gcd.reduce(np.diff(numbers))), 1)
    numbers = subsample(numbers, 2000)
    share = _are_among(numbers, keys).mean()
    beside = _are_among(np.concatenate([numbers - step, numbers + step]), keys)
    chance = (beside.sum() + 2) / (len(beside) + 3)
    divergence = rel_entr(share, chance) + rel_entr(1 - share, 1 - chance)
    return float(len(numbers) * divergence) - 1 if share > chance else 0.0


def _are_among(numbers: Ints, keys: Ints) -> Bools:
    return keys[np.searchsorted(keys[:-1], numbers)] == numbers


def _top(link: Link, chosen: Mapping[tuple[str, str], Link]) -> tuple[str, str]:
    """The column at the end of a chain of keys that are foreign keys too."""
    while (target := (link.parent, link.keys[0])) in chosen:
        link = chosen[target]
    return target


def _lifted(link: Link, chosen: Mapping[tuple[str, str], Link], tables: Tables) -> Link:
    """A key that several tables share belongs to the first, unless it is named for another."""
    if tables.name_of(link).ends_with(tables[link.parent].name):
        return link
    parent, key = _top(link, chosen)
    return replace(link, parent=parent, keys=(key,))


def _is_spare(link: Link, links: Sequence[Link], tables: Tables) -> bool:
    """Beside a plain link to the same table, a row's own id or a copied e-mail address is none."""
    parent, table = tables[link.parent], tables[link.table]
    others = [k for k in links if {k.table, k.parent} == {link.table, link.parent} and k != link]
    if table.columns[link.columns[0]] is table.own_id:
        return bool(others)
    if parent.columns[link.keys[0]] is parent.main_key:
        return False
    rows = tables.join(link)[0]
    plain = (
        k for k in others if k.table == link.table and parent.columns[k.keys[0]] is parent.main_key
    )
    return any(np.mean((tables.join(other)[0] == rows)[rows >= 0]) > 0.9 for other in plain)
