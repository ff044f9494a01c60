"""Invented people. One number gives one person, so a name and an e-mail address agree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.cells import Bools, Ints
from synthtab.identifiers.dice import LARGEST
from synthtab.identifiers.evidence import Case, Evidence, in_case
from synthtab.identifiers.lexicon import given_names
from synthtab.identifiers.names import TITLE, name_words
from synthtab.identifiers.pools import EITHER, FEMALE, Supply, Texts

_DOMAINS = np.array(["@example.com", "@example.org", "@example.net"], dtype=object)
_SURNAME_FIRST = {"zh": "{last}{first}", "ko": "{last}{first}", "ja": "{last} {first}"}
_USUAL = "{first} {last}"
_DOCTOR = r"(?i)(.*, )?dr\b.*"


@dataclass(frozen=True)
class People:
    """Places in the pools of names. `lap` counts how often the pools had run out before."""

    first: Ints
    last: Ints
    female: Bools
    lap: Ints


@dataclass(frozen=True)
class Names:
    layouts: dict[str, float]  # such as "{last}, {title} {first}", with its share
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, supply: Supply) -> Sequence[str]:
        parts = _name_parts(numbers, supply)
        chosen = supply.dice.named("layout").weighted(numbers, self.layouts.values())
        texts = np.full(len(numbers), "", dtype=object)
        for index, layout in enumerate(self.layouts):
            if layout == _USUAL:
                layout = _SURNAME_FIRST.get(supply.pools.locale[:2], layout)
            mine = chosen == index
            for piece in filter(None, re.split(r"(\{\w+\})", layout)):
                texts[mine] += parts[piece][mine] if piece in parts else piece
        return in_case(texts.tolist(), self.case)


@dataclass(frozen=True)
class Emails:
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, supply: Supply) -> Sequence[str]:
        domains = _DOMAINS[
            supply.dice.named(f"domain {supply.column}").below(numbers, len(_DOMAINS))
        ]
        return in_case((_handles(numbers, supply, ".") + domains).tolist(), self.case)


@dataclass(frozen=True)
class Usernames:
    prefix: str
    separator: str
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, supply: Supply) -> Sequence[str]:
        texts = self.prefix + _handles(numbers, supply, self.separator)
        return in_case(texts.tolist(), self.case)


def learn_full_names(column: Evidence) -> Names:
    examples = column.examples.head(5000)
    groups = column.common(examples, examples["value"].map(_layout))
    layouts = {layout: len(group) / len(examples) for layout, group in groups.items()}
    leading, trailing = (_given_share(column, place) for place in (0, 1))
    if trailing > leading + 0.3:
        layouts = {
            layout.replace(_USUAL, "{last} {first}"): share for layout, share in layouts.items()
        }
    return Names(layouts or {_USUAL: 1.0}, column.case)


def learn_first_names(column: Evidence) -> Names:
    return Names({"{first}": 1.0}, column.case)


def learn_last_names(column: Evidence) -> Names:
    layout = "Dr. {last}" if column.share(_DOCTOR) > 0.5 else "{last}"
    return Names({layout: 1.0}, column.case)


def learn_emails(column: Evidence) -> Emails:
    return Emails("upper" if column.case == "upper" else "lower")


def learn_usernames(column: Evidence) -> Usernames:
    prefix = "@" if column.share("@.*") > 0.5 else ""
    return Usernames(prefix, "." if column.share(r".*\..*") > 0.3 else "_", column.case)


def _given_share(column: Evidence, place: int) -> float:
    return column.share(lambda value: given_names() & set(name_words(value)[place : place + 1]))


def _layout(name: str) -> str:
    words = name_words(name)
    if re.fullmatch(r"([A-Z]\.? ?){2,3}", name):
        return "{f}.{l}." if "." in name else "{f}{l}"
    title = "Dr. " if re.fullmatch(_DOCTOR, name) else "{title} " if TITLE.search(name) else ""
    inverted = re.search(r",(?! ?(?i:jr|sr|md|phd)\b) ?|[/^]", name)
    given, family = "{first}", "{last}"
    if len(words) > 2:
        given += " {m}." if min(map(len, words)) == 1 else " {middle}"
    elif len(words) == 2 and name.isascii():
        first, last = words[::-1] if inverted else words
        given, family = given if first[1:] else "{f}.", family if last[1:] else "{l}."
    return f"{family}{inverted[0]}{title}{given}" if inverted else f"{title}{given} {family}"


def _handles(numbers: Ints, supply: Supply, separator: str) -> Texts:
    people, pools = _people(numbers, supply), supply.pools
    texts = pools.first_names.handles[people.first] + separator
    texts += pools.last_names.handles[people.last]
    again = people.lap > 0
    texts[again] += people.lap[again].astype(str).astype(object)
    return texts


def _people(numbers: Ints, supply: Supply) -> People:
    """Surnames take a feminine form in many languages, so each sex has its own."""
    firsts, lasts = supply.pools.first_names, supply.pools.last_names
    mens_surnames = len(lasts.names) - lasts.women
    women, men = firsts.women * lasts.women, (len(firsts.names) - firsts.women) * mens_surnames
    coin = supply.dice.named("sex").below(numbers, 2) == 0
    female = np.where(supply.sexes == EITHER, coin, supply.sexes == FEMALE)
    her_first, her_last = np.divmod(supply.scatter(numbers, women), lasts.women)
    his_first, his_last = np.divmod(supply.scatter(numbers, men), mens_surnames)
    return People(
        first=np.where(female, her_first, his_first + firsts.women),
        last=np.where(female, her_last, his_last + lasts.women),
        female=female,
        lap=numbers // np.where(female, women, men),
    )


def _name_parts(numbers: Ints, supply: Supply) -> dict[str, Texts]:
    people = _people(numbers, supply)
    firsts, lasts = supply.pools.first_names, supply.pools.last_names
    dice = supply.dice.named("middle")
    middle = np.where(
        people.female,
        dice.below(numbers, firsts.women),
        dice.below(numbers, len(firsts.names) - firsts.women) + firsts.women,
    )
    titles = np.array(["Mr.", "Mrs.", "Ms."], dtype=object)
    return {
        "{first}": firsts.names[people.first],
        "{last}": lasts.names[people.last],
        "{middle}": firsts.names[middle],
        "{f}": firsts.initials[people.first],
        "{m}": firsts.initials[middle],
        "{l}": lasts.initials[people.last],
        "{title}": titles[people.female * (1 + people.last % 2)],
    }
