"""Invented people. One number gives one person, whose name, e-mail address and sex agree."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from synthtab.core.cells import Bools, Cells, Ints
from synthtab.core.counter_rng import LARGEST
from synthtab.core.records import stored
from synthtab.identifiers.detection.evidence import Case, ColumnEvidence
from synthtab.identifiers.detection.headers import fold
from synthtab.identifiers.detection.lexicon import given_names
from synthtab.identifiers.detection.links import joint_codes, same_people
from synthtab.identifiers.detection.names import TITLE, name_words
from synthtab.identifiers.generation.pools import EITHER, FEMALE, MALE, Texts, WriteContext, in_case
from synthtab.identifiers.generation.repeats import Repeats

_DOMAINS = np.array(["@example.com", "@example.org", "@example.net"], dtype=object)
_SURNAME_FIRST = {"zh": "{last}{first}", "ko": "{last}{first}", "ja": "{last} {first}"}
_USUAL = "{first} {last}"
_MIDDLE = re.compile(r"[ ^]?\{m(iddle)?\}\.?")
_DOCTOR = r"(?i)(.*, )?dr\b.*"

_SEX_LABELS = {
    FEMALE: """f w female woman weiblich femme feminin mujer femenino feminino femmina vrouw
        ж женскии 女 女性""",
    MALE: "m male man mannlich homme masculin hombre masculino maschio м мужскои 男 男性",
}
_SEXES = {label: sex for sex, labels in _SEX_LABELS.items() for label in labels.split()}


@stored("Names")
class Names:
    layouts: dict[str, float]  # such as "{last}, {title} {first}", with its share
    case: Case
    is_exact: bool = False  # other columns showed the order, so the locale does not change it

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        parts = _name_parts(numbers, context)
        chosen = context.rng.named("layout").weighted(numbers, self.layouts.values())
        texts = np.full(len(numbers), "", dtype=object)
        for index, layout in enumerate(self.layouts):
            if layout == _USUAL and not self.is_exact:
                layout = _SURNAME_FIRST.get(context.pools.locale[:2], layout)
            layout = layout if context.has_middle else _MIDDLE.sub("", layout).strip()
            mine = chosen == index
            for piece in filter(None, re.split(r"(\{\w+\})", layout)):
                texts[mine] += parts[piece][mine] if piece in parts else piece
        return in_case(texts.tolist(), self.case)


@stored("Emails")
class Emails:
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        rng = context.rng.named(f"domain {context.column}")
        domains = _DOMAINS[rng.below(numbers, len(_DOMAINS))]
        return in_case((_handles(numbers, context, ".") + domains).tolist(), self.case)


@stored("Usernames")
class Usernames:
    prefix: str
    separator: str
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        texts = self.prefix + _handles(numbers, context, self.separator)
        return in_case(texts.tolist(), self.case)


def learn_full_names(column: ColumnEvidence) -> Names:
    examples = column.examples.head(5000)
    groups = column.common(examples, examples["value"].map(_layout))
    layouts = {layout: len(group) / len(examples) for layout, group in groups.items()}
    leading = column.share(lambda value: given_names() & set(name_words(value)[:1]))
    trailing = column.share(lambda value: given_names() & set(name_words(value)[1:2]))
    if trailing > leading + 0.3:
        layouts = {key.replace(_USUAL, "{last} {first}"): share for key, share in layouts.items()}
    return Names(layouts or {_USUAL: 1.0}, column.case)


def learn_first_names(column: ColumnEvidence) -> Names:
    return Names({"{first}": 1.0}, column.case)


def learn_middle_names(column: ColumnEvidence) -> Names:
    initials = {"{m}.": column.share(r"\w\."), "{m}": column.share(r"[A-Za-z]")}
    layout = next((layout for layout, share in initials.items() if share > 0.5), "{middle}")
    return Names({layout: 1.0}, column.case)


def learn_last_names(column: ColumnEvidence) -> Names:
    layout = "Dr. {last}" if column.share(_DOCTOR) > 0.5 else "{last}"
    return Names({layout: 1.0}, column.case)


def learn_emails(column: ColumnEvidence) -> Emails:
    return Emails("upper" if column.case == "upper" else "lower")


def learn_usernames(column: ColumnEvidence) -> Usernames:
    prefix = "@" if column.share("@.*") > 0.5 else ""
    return Usernames(prefix, "." if column.share(r".*\..*") > 0.3 else "_", column.case)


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


def _handles(numbers: Ints, context: WriteContext, separator: str) -> Texts:
    first, last, _, laps = _people(numbers, context)
    texts = context.pools.first_names.handles[first] + separator
    texts += context.pools.last_names.handles[last]
    texts[laps > 0] += laps[laps > 0].astype(str).astype(object)
    return texts


def _people(numbers: Ints, context: WriteContext) -> tuple[Ints, Ints, Bools, Ints]:
    """Places in the first and last name pools, who is female, and how often the pools ran out."""
    firsts, lasts = context.pools.first_names, context.pools.last_names
    # Surnames take a feminine form in many languages, so each sex has its own.
    women, men = firsts.women * lasts.women, firsts.men * lasts.men
    coin = context.rng.named("sex").below(numbers, 2) == 0
    female = np.where(context.sexes == EITHER, coin, context.sexes == FEMALE)
    hers = np.array(np.divmod(context.scatter(numbers, women), lasts.women))
    his = np.array(np.divmod(context.scatter(numbers, men), lasts.men))
    first, last = np.where(female, hers, his + np.c_[[firsts.women, lasts.women]])
    return first, last, female, numbers // np.where(female, women, men)


def _name_parts(numbers: Ints, context: WriteContext) -> dict[str, Texts]:
    first, last, female, _ = _people(numbers, context)
    firsts, lasts = context.pools.first_names, context.pools.last_names
    rng = context.rng.named("middle")
    hers, his = rng.below(numbers, firsts.women), rng.below(numbers, firsts.men)
    middle = np.where(female, hers, his + firsts.women)
    titles = np.array(["Mr.", "Mrs.", "Ms."], dtype=object)
    return {
        "{first}": firsts.names[first],
        "{last}": lasts.names[last],
        "{middle}": firsts.names[middle],
        "{f}": firsts.initials[first],
        "{m}": firsts.initials[middle],
        "{l}": lasts.initials[last],
        "{title}": titles[female * (1 + last % 2)],
    }


def find_sex_columns(
    columns: Mapping[str, ColumnEvidence], kinds: Mapping[str, str], repeats: Mapping[str, Repeats]
) -> dict[str, str]:
    """The column that gives the sex, for each part of the person whom the row describes.

    Rows are generated independently, so a person who spans several has no one sex to agree with.
    """
    source = next((n for n in columns if n not in kinds and _states_sex(columns[n])), None)
    for group in same_people({name: columns[name] for name in kinds}, kinds):
        lead, parts = columns[group[0]], [columns[name] for name in group]
        someone_else = lead.topic == "staff" or lead.header_has("contact|emergency|beneficiary")
        one_row_each = joint_codes(parts).max() >= 0.7 * lead.filled
        if source and one_row_each and not someone_else and not repeats[lead.name].follows:
            return dict.fromkeys(group, source)
    return {}


def sexes_of(cells: Cells) -> Ints:
    return np.array([*_read_sexes(cells.labels.categories), EITHER])[cells.labels.codes]


def _states_sex(column: ColumnEvidence) -> bool:
    if column.measure != "category" or not 2 <= column.distinct <= 10:
        return False
    sexes = np.array(_read_sexes(column.sample))
    stated = column.counts[sexes != EITHER].sum()
    return FEMALE in sexes and MALE in sexes and stated > 0.8 * column.filled


def _read_sexes(labels: Iterable[str]) -> list[int]:
    return [_SEXES.get(fold(label).strip(), EITHER) for label in labels]
