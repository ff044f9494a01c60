"""Personal details inside the labels of a column that is otherwise learned.

Every pattern is bounded, so that a very long label takes time in proportion to its length.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from synthtab.identifiers.detection.accounts import is_account
from synthtab.identifiers.detection.headers import fold, header_words, topic_of
from synthtab.identifiers.detection.lexicon import common_words, given_names, places, surnames
from synthtab.identifiers.detection.secrets import holds_secret

LONG_NUMBER = r"\+?\d{9,19}"

_CONTACT = re.compile(
    r"\w@[\w-]{1,63}\.[\w.-]{0,63}[a-zA-Z]{2}|(?i:[/\\](home|users)[/\\][\w.]{1,40}[/\\])"
    r"|\b\d{3}[). -] ?\d{3}[.-]\d{4}|\b\d{3} \d{3} \d{4}\b|\+\d([ ().-]{0,2}\d){9}"
    r"|(?<![\d.,:/-])\(?0\d{1,4}\)?[ /-](?!\d\d[/-])\d([ -]?\d){6,9}\b|\b0\d([ .]\d\d){4}\b"
    r"|(?i:\b(tel|phone|mobile|cell|fax|call|ssn|passport|acct|account|mrn)\b\D{1,9}(\d[ -]?){7})"
    r"|(?i:\b(dob|born|birth[ _]?da(te|y)|date[ _]of[ _]birth)\W{1,4}(\d{1,4}[./-]){2}\d)"
    r"|(?i:\b(linkedin\.com/in|facebook\.com|instagram\.com|twitter\.com|t\.me)/\w)"
)
_STREET = re.compile(
    r"\b\d{1,5} ([A-Z][a-z]{1,20} ){1,3}(St|Street|Ave|Avenue|Rd|Road|Lane|Blvd|Close|Court)\b"
    r"|(stra(ss|ß)e|str\.|gasse|straat) \d|(?i:\b\d{1,4},? rue )"
)
_DIGITS = re.compile(r"(?<!\d)\d([ ()./-]{0,2}\d){6,30}")
_HARMLESS_DIGITS = (  # dates, decimals, versions, and round numbers and ranges of them
    r"(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4})( .*)?|\d+\.\d+( ?- ?\d+\.\d+)?"
    r"|(19|20)\d\d ?[/-] ?(19|20)\d\d|.*(000|999)|\d\d?\.\d\d?\.\d+"
)

_WORD = r"[^\W\d_][^\W\d_'’]{0,24}(?:['’-][^\W\d_]{2,24})?"
_PAIR = re.compile(
    rf"(?<![^\W_])(?=({_WORD})(,? |[._])(?:(?:[A-Z]\.?|van|von|de|da|di) )?({_WORD}))"
)
_TITLED = re.compile(
    r"\b(?i:mrs?|ms|miss|dr|doctor|nurse|officer|prof|herr|frau|mme|mlle|sra?)\.? "
    rf"(?:[A-Z]\. ?)?({_WORD})"
)
_INITIALLED = re.compile(rf"(?<![\w.])(?:[A-Z]\. ?({_WORD})|({_WORD}), [A-Z]\.(?!\w))")
_HANDLE = re.compile(r"(?<!\S)@([a-z][\w.]{3,30})")
_ROLE = r"(first|last|full|sur|user)[ _]?name|user|owner|author|assignee|patient|doctor|attn|cc"
_FIELD = re.compile(
    rf"(?i:(?:(?<![a-z])(?:{_ROLE}|agent|customer|contact|manager)|by)[\"']? ?[:=] ?[\"']?)"
    rf"(?P<first>{_WORD})(?P<rest>\d|[ ._]{_WORD})?"
)
_ADDRESSED = re.compile(
    r"(?i:\b(attn|ask|call|contact|waiting (on|for)|(message|voicemail) (for|from)"
    r"|(assigned|escalated|referred|spoke|talked|reports|forwarded) (to|with)"
    r"|(approved|signed|seen|handled|reviewed|referred|closed|rejected|checked|entered) by) )"
    rf"(?P<first>{_WORD})( (?P<last>{_WORD}))?"
)
_NAMED_THINGS = (
    r"city|town|village|state|province|county|country|region|district|borough|zone|area|suburb"
    r"|neighbou?rhood|location|place|origin|dest\w*|station|airport|port|hotel|store|shop|branch"
    r"|site|venue|street|school|university|hospital|team|club|company|employer|organi[sz]ation"
    r"|vendor|supplier|merchant|manufacturer|maker?|brand|model|carrier|airline|bank|product|item"
    r"|article|movie|film|song|album|title|job|occupation|species|breed|uniqueness|drug|colou?r|route"
    r"|holiday|flavou?r|dish|drink"
    r"|stadt|ort|ville|ciudad|cidade|citta|produ[ck]to?|produit|artikel|marke|marque|marca"
)
_COLOURS = ("black", "gray", "green", "grey", "white")  # ordinary words, and common surnames
_MANY_LABELS = 10


def _holds_digits(label: str) -> bool:
    """Enough of them for a telephone or an identity number, however they are grouped."""
    runs = (found[0] for found in _DIGITS.finditer(label))
    return any(not re.fullmatch(_HARMLESS_DIGITS, run) and len(set(run)) > 3 for run in runs)


def _is_long_number(label: str) -> bool:
    """Not a round one, nor the largest that its type holds, which stand for "no limit"."""
    if not re.fullmatch(LONG_NUMBER, label):
        return False
    return is_account(label) or (_holds_digits(label) and (int(label) + 1).bit_count() > 1)


def _addresses_someone(label: str) -> bool:
    """Such as `Escalated to Sarah` or `{"owner": "Miller"}`."""
    for found in _FIELD.finditer(label):
        if _is_name(found["first"]) or (found["rest"] and _is_unusual(found["first"])):
            return True
    for found in _ADDRESSED.finditer(label):
        first, last = found["first"], found["last"] or ""
        if _is_name(first) and fold(first).removesuffix("s") not in common_words():  # not Sales
            return True
        if fold(first) in given_names() and last.istitle() and _is_unusual(last):
            return True
    return any(map(_is_unusual, _HANDLE.findall(label)))


def _names_someone(label: str) -> bool:
    """Such as `Sarah Connor`, `Connor, Sarah`, `J. Smith` or `Dr. Miller`, anywhere in it."""
    words = (*_TITLED.findall(label), *map("".join, _INITIALLED.findall(label)))
    if any(word[0].isupper() and _is_name(word) for word in words):
        return True
    return any(_is_full_name(*found.groups()) for found in _PAIR.finditer(label))


def _is_name(word: str) -> bool:
    return _is_unusual(word) and (fold(word) in given_names() or fold(word) in surnames())


def _is_unusual(word: str) -> bool:
    return len(word) > 2 and fold(word) not in common_words() and fold(word) not in places()


def _is_full_name(first: str, gap: str, last: str) -> bool:
    given, family = map(fold, (last, first) if gap == ", " else (first, last))
    if given not in given_names() or len(family) < 2 or f"{given} {family}" in places():
        return False
    is_surname = family in _COLOURS or not surnames().isdisjoint(re.split("['’-]", family))
    if first.istitle() and last[0].isupper() and gap != ", ":
        return is_surname and (_is_name(given) or (len(given) > 2 and _is_name(family)))
    return is_surname and _is_name(given) and _is_name(family)


DETAILS: dict[str, Callable[[str], object]] = {
    "contact or account details": lambda label: _CONTACT.search(label) or is_account(label),
    "secrets": holds_secret,
    "mentions of people": _addresses_someone,
    "names": _names_someone,
    "street addresses": _STREET.search,
    "runs of digits": _holds_digits,
    "long numbers": _is_long_number,
}
"""The tests of a label, by the name under which a model file lists them."""

UNMISTAKABLE = tuple(DETAILS)[:3]
"""Those that hold whatever the column's other labels are."""


def holds_details(label: str, details: Iterable[str]) -> bool:
    return any(DETAILS[name](label) for name in details)


def details_among(header: str, labels: Sequence[str], *, strays: bool = False) -> tuple[str, ...]:
    """Which details some of a column's labels hold. `strays` stand among numbers or times."""
    sought = list(UNMISTAKABLE)
    if strays or not _lists_named_things(header_words(header), labels):
        sought += ["names", "street addresses"]
    # Where most labels have digits, they are the codes of things.
    numbered = sum(bool(re.search(r"\d{3}|\d\D\d\d\D\d", label)) for label in labels)
    if strays or (numbered < len(labels) / 2 and not _says_named_things(header_words(header))):
        sought += ["runs of digits"]
    return tuple(name for name in sought if any(map(DETAILS[name], labels)))


def _says_named_things(header: str) -> bool:
    return re.search(rf"\b({_NAMED_THINGS})s?( name| desc\w*)?$", header) is not None


def _lists_named_things(header: str, labels: Sequence[str]) -> bool:
    """Places, brands and products, of which some always bear a person's name."""
    if _says_named_things(header):
        return True
    if topic_of(header) in ("person", "staff") or re.search(r"\b(status|reason|notes?)$", header):
        return False
    words = ([w for w in re.findall(_WORD, label[:200]) if w[0].isupper()] for label in labels)
    proper = sum(not common_words().issuperset(map(fold, each)) for each in words)
    return len(labels) >= _MANY_LABELS and proper > len(labels) / 2
