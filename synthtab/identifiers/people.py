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
from synthtab.identifiers.pools import Supply, Texts

_DOMAINS = np.array(["@example.com", "@example.org", "@example.net"], dtype=object)
_SURNAME_FIRST = {"zh": "{last}{first}", "ko": "{last}{first}", "ja": "{last} {first}"}
_USUAL = "{first} {last}"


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
        people, pools = _people(numbers, supply), supply.pools
        texts = pools.first_names.handles[people.first] + "."
        texts += pools.last_names.handles[people.last]
        again = people.lap > 0
        texts[again] += people.lap[again].astype(str).astype(object)
        texts += _DOMAINS[supply.dice.named("domain").below(numbers, len(_DOMAINS))]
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
    return Names({"{last}": 1.0}, column.case)


def learn_emails(column: Evidence) -> Emails:
    return Emails("upper" if column.case == "upper" else "lower")


def _given_share(column: Evidence, place: int) -> float:
    return column.share(lambda value: given_names() & set(name_words(value)[place : place + 1]))


def _layout(name: str) -> str:
    words = name_words(name)
    inverted = re.search(r",(?! ?(?i:jr|sr|md|phd)\b) ?", name)
    given = "{title} {first}" if TITLE.search(name) else "{first}"
    if len(words) > 2:
        given += " {initial}." if min(map(len, words)) == 1 else " {middle}"
    return f"{{last}}{inverted[0]}{given}" if inverted else f"{given} {{last}}"


def _people(numbers: Ints, supply: Supply) -> People:
    """Surnames take a feminine form in many languages, so each sex has its own."""
    firsts, lasts = supply.pools.first_names, supply.pools.last_names
    women = firsts.women * lasts.women
    mens_surnames = len(lasts.names) - lasts.women
    space = women + (len(firsts.names) - firsts.women) * mens_surnames
    places = supply.scatter(numbers, space)
    female = places < women
    her_first, her_last = np.divmod(places, lasts.women)
    his_first, his_last = np.divmod(places - women, mens_surnames)
    return People(
        first=np.where(female, her_first, his_first + firsts.women),
        last=np.where(female, her_last, his_last + lasts.women),
        female=female,
        lap=numbers // space,
    )


def _name_parts(numbers: Ints, supply: Supply) -> dict[str, Texts]:
    people, firsts = _people(numbers, supply), supply.pools.first_names
    dice = supply.dice.named("middle")
    middle = np.where(
        people.female,
        dice.below(numbers, firsts.women),
        dice.below(numbers, len(firsts.names) - firsts.women) + firsts.women,
    )
    titles = np.array(["Mr.", "Mrs.", "Ms."], dtype=object)
    return {
        "{first}": firsts.names[people.first],
        "{last}": supply.pools.last_names.names[people.last],
        "{middle}": firsts.names[middle],
        "{initial}": np.array([name[0] for name in firsts.names], dtype=object)[middle],
        "{title}": titles[people.female * (1 + people.last % 2)],
    }
