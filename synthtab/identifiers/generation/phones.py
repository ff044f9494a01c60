"""Invented telephone numbers, from the ranges that countries set aside for films and books."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from string import digits

from synthtab.core.records import stored
from synthtab.identifiers.detection.evidence import ColumnEvidence, mask
from synthtab.identifiers.generation.shapes import Shape, Shapes, learn_shapes


@dataclass(frozen=True)
class NumberingPlan:
    code: str
    regions: str  # of the locales that it serves
    usual: str  # how its numbers look at home, for a column whose locale does not say
    ranges: str  # without the trunk prefix; # is any digit

    @cached_property
    def blocks(self) -> list[list[str]]:
        places = (re.findall(r"\[\d+\]|.", block) for block in self.ranges.split())
        return [[digits if p == "#" else p.strip("[]") for p in block] for block in places]


# 555-0100 to 555-0199 is reserved in each area code, but not among the free 8xx numbers.
_AMERICA = NumberingPlan(
    "1",
    "US CA QC",
    r"(1\D{0,2})?\(?(\d{3}\D+|[2-9]\d\d)\d{3}\D*\d{4}",
    "[2345679][02345678]#55501##",
)
_LOCAL = NumberingPlan("", "", r"\d{3}[ .-]?\d{4}", "55501##")
PLANS = (
    _AMERICA,
    NumberingPlan(  # Ofcom
        "44",
        "GB",
        r"\(?0[127](\)? ?\d){9}",
        "11[345678]4960### 1[23456]14960### 1914980### 1632960### 2079460### 2920180### 7700900###",
    ),
    NumberingPlan(  # Arcep
        "33",
        "FR",
        r"0\d([ .-]\d\d){4}",
        "19900#### 26191#### 35301#### 46571#### 53649#### 63998####",
    ),
    NumberingPlan(  # the Bundesnetzagentur
        "49", "DE", "", "3023125### 4066969### 6990009### 8999998### 2214710### 17139200##"
    ),
    NumberingPlan(  # ACMA
        "61",
        "AU",
        r"\(0[2378]\) ?\d{4} ?\d{4}|0[2378] \d{4} \d{4}|04\d\d \d{3} \d{3}",
        "[2378]5550#### [2378]7010#### 49157015[6789]",
    ),
    NumberingPlan("353", "IE", "", "2091#####"),  # ComReg
    NumberingPlan("46", "SE", "", "70174060[56789] 7017406[123456789]#"),  # PTS
)
_BY_CODE = {plan.code: plan for plan in (*PLANS, _LOCAL)}
_EXTENSION = re.compile(r"(?i)( ?(x|ext\.?) ?\d+|(?<=\d{7})\.0)?$")
_PLACE, _ANY = "#", "*"  # in a layout: a digit of the number, and one of its extension
_LEAST = 1e-6  # the share of a range that is used only when the others are full


@stored("Phones")
class Phones(Shapes):
    """Shapes with no share are spare: they may be real numbers, and are used last."""

    fictional: int = 0  # how many values are in reserved ranges

    def precedence(self, shape: Shape) -> float:
        return shape.share


def learn_phones(column: ColumnEvidence) -> Shapes:
    examples = column.examples
    region = re.split("[_-]", column.locale)[-1].upper()
    read = [_read(value, region) for value in examples["value"]]
    examples = examples.assign(layout=[r[0] for r in read], first=[r[1] for r in read])
    groups = column.common(examples, examples["layout"])
    groups.pop("", None)
    if not groups and column.common(examples, examples["value"].map(mask)):
        return learn_shapes(column)
    if not groups:  # no two look alike, as in a short list from many countries
        groups = {f"{_AMERICA.code}:{_PLACE * 10}": examples}
        examples = examples.assign(layout=next(iter(groups)))
    reserved, others = [], []
    for key, group in groups.items():
        code, layout = key.split(":", 1)
        blocks = _BY_CODE[code].blocks
        starts = column.common(group, group["first"]) if len(blocks) > 1 else {}
        weights = [_LEAST if starts else 1.0] * len(blocks)
        for first, alike in starts.items():
            own = [place for place, block in enumerate(blocks) if first in block[0]]
            for place in own:
                weights[place] += len(alike) / len(own)
        share = len(group) / len(examples) / sum(weights)
        reserved += [_shape(layout, b, share * w) for b, w in zip(blocks, weights, strict=True)]
        others.append(_shape(layout, [digits[2:], *[digits] * (len(blocks[0]) - 1)], 0.0))
    foreign = examples[examples["layout"] == ""]
    if len(foreign) >= max(column.min_count, 0.1 * len(examples)):
        texts = column.texts.where(column.texts.isin(foreign["value"]), "")
        rest = learn_shapes(replace(column, texts=texts)).shapes
        others[:0] = [replace(s, share=s.share * len(foreign) / len(examples)) for s in rest]
    shapes = _apart([*reserved, *others])
    return Phones(shapes, sum(shape.capacity for shape in shapes if shape in reserved))


def _read(value: str, region: str) -> tuple[str, str]:
    """The plan's code with the number's layout, and its first digit. Empty if it has no plan."""
    extension = _EXTENSION.search(value)
    assert extension is not None
    number, ending = value[: extension.start()], re.sub(r"(?<!\.)\d", _ANY, extension[0])
    if not re.fullmatch(r"\(?\+?[0-9 ()./-]{7,}", number) or not (found := _plan(number, region)):
        return "", ""
    plan, start = found
    layout = re.sub(r"\d", _PLACE, number[start:])
    lacking = len(plan.blocks[0]) - layout.count(_PLACE)
    if abs(lacking) > 3 or (lacking and plan is _AMERICA):
        return "", ""
    # Where numbers vary in length, the last digits take up the difference.
    layout = re.sub(rf"([^#]*#){{{max(-lacking, 0)}}}$", "", layout) + _PLACE * lacking
    if layout.count(_PLACE) != len(plan.blocks[0]):
        return "", ""
    return f"{plan.code}:{number[:start]}{layout}{ending}", re.sub(r"\D", "", number[start:])[0]


def _plan(number: str, region: str) -> tuple[NumberingPlan, int] | None:
    """The plan, and where the digits begin that follow its country code or trunk prefix."""
    home = next((plan for plan in PLANS if region in plan.regions.split()), None)
    for plan in PLANS:
        abroad = rf"\(?(\+|00) ?{plan.code}(\D*\(0\))?|{plan.code}(?=\d{{{len(plan.blocks[0])}}}$)"
        if prefix := re.match(abroad, number):
            return plan, prefix.end()
    if home is None or re.match(r"\(?(\+|00)", number):
        return None
    if home is _AMERICA:  # which is the default, and so says little
        home = next((plan for plan in (*PLANS, _LOCAL) if re.fullmatch(plan.usual, number)), None)
    trunk = r"1(?=(\D*\d){10})|" if home in (_AMERICA, _LOCAL) else r"\(?0|"
    prefix = re.match(trunk, number)
    return (home, prefix.end()) if home and prefix else None


def _shape(layout: str, block: list[str], share: float) -> Shape:
    places = iter(block)
    slots = (next(places) if c == _PLACE else digits if c == _ANY else c for c in layout)
    return Shape(tuple(slots), share)


def _apart(shapes: list[Shape]) -> tuple[Shape, ...]:
    """Each is narrowed in one place, if it must be, until no earlier one has any of its values."""
    kept: list[Shape] = []
    for shape in shapes:
        clashing = [other.slots for other in kept if _overlap(shape, other)]
        if not clashing:
            kept.append(shape)
            continue
        taken = map("".join, zip(*clashing, strict=True))
        left = [
            "".join(c for c in s if c not in t) for s, t in zip(shape.slots, taken, strict=True)
        ]
        place = max(range(len(left)), key=lambda place: len(left[place]))
        if left[place]:
            slots = (*shape.slots[:place], left[place], *shape.slots[place + 1 :])
            kept.append(replace(shape, slots=slots))
    return tuple(kept)


def _overlap(one: Shape, other: Shape) -> bool:
    pairs = zip(one.slots, other.slots, strict=False)
    return len(one.slots) == len(other.slots) and all(set(a) & set(b) for a, b in pairs)
