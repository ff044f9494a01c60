"""Recognising people's names."""

import re
from functools import lru_cache

from synthtab.identifiers.detection.evidence import ColumnEvidence, Guess
from synthtab.identifiers.detection.headers import fold
from synthtab.identifiers.detection.lexicon import ORDINARY_WORDS, given_names, places, surnames

TITLE = re.compile(r"(?i)\b(mrs?|ms|miss|mx|dr|master|rev|prof|sir|herr|frau|mme|mlle|sra?)\b\.? ")
FIRST_HEADER = (
    r"(first|given|fore|christian|nick|f) ?name|name first|vorname|prenom|voornaam|fornamn"
    r"|imie|имя|ονομα|名"
)
MIDDLE_HEADER = (
    r"(middle|mid|m) ?(names?|initial|init)|name middle|patronymic|zweiter vorname|segundo nombre"
    r"|deuxieme prenom|secondo nome|отчество"
)
LAST_HEADER = (
    r"(last|family|sur|maiden|l) ?name|name last|nachname|familienname|nom de famille|apellidos?"
    r"|cognome|sobrenome|achternaam|efternamn|nazwisko|soyad[iı]?|фамилия|επωνυμο|姓"
)
NAME_HEADER = (
    r"(full)?name|nm|nom|nombre|nome|naam|namn|navn|nimi|фио|\w*(氏名|姓名|名前)|이름|성명"
)
USERNAME_HEADER = r"(user|screen) ?name|login|handle|alias|twitter|instagram|benutzername|логин"

_SPELLING = r"(?!.*\d)[^@:;=<>|_+*%$#!?\[\]]{1,90}"
_USERNAME = r"@?[a-zA-Z][\w.-]{2,30}"
_TERSE_HEADERS = {True: ("first", "given", "ad", "ten"), False: ("last", "family", "ho", "성")}
_UNSPACED = r"[\u3040-\u9fff\uac00-\ud7af]{2,5}(?<![市省区县県町村州国시군도])"


def find_username(column: ColumnEvidence) -> str | None:
    if column.measure != "category" or column.distinct < 3 or column.share(_USERNAME) < 0.8:
        return None
    if column.share("@.*") > 0.8:
        return "its values are handles"
    if column.topic == "thing" or column.share(r".*[^\W\d_]{4}.*") < 0.8:
        return None
    headed = column.header_has(USERNAME_HEADER)
    if headed and column.distinct >= 10 and column.share(str.istitle) < 0.5:
        return "its header and values are those of user names"
    hinted = headed or column.topic in ("person", "staff")
    least = 0.4 if hinted else 0.6
    if (hinted or column.distinct >= 10) and column.share(_made_from_name) > least:
        return "its values are made from people's names"
    return None


def find_full_name(column: ColumnEvidence) -> str | None:
    if column.header_has("initials") and column.share(r"([^\W\d]\.? ?){2,4}") > 0.8:
        return "its header and values are those of initials"
    if column.measure != "category" or not spelt_as_names(column):
        return None
    if column.topic in ("thing", "quantity"):
        # A few brands and hospitals bear someone's name, but not most of a long list.
        mostly_names = column.distinct >= 20 and column.share(_given_then_surname) > 0.7
        return Guess("its values look like people's names") if mostly_names else None
    several = column.share(lambda value: len(name_words(value)) > 1 or _unspaced_name(value))
    if column.header_has(f"{FIRST_HEADER}|{MIDDLE_HEADER}|{LAST_HEADER}") and several < 0.9:
        return None
    headed = column.header_has(NAME_HEADER)
    # The accounts of a ledger have names, and so do the insurers who pay a hospital.
    institutions = column.header_has("account|acct|payer|provider") and column.distinct < 50
    personal = column.topic in ("person", "staff") and not institutions
    is_long = column.distinct >= (10 if column.uniqueness > 0.5 else 50)  # as no list of teams is
    if column.header_has("full ?name") and is_long and _ordinary_share(column) < 0.25:
        return "its header says that it holds names"
    if several < 0.6:
        unknown = headed and personal and column.share(_known) < 0.3 and column.distinct >= 10
        return "its header says that it holds names" if unknown else None
    known = column.share(_full_name)
    ordinary = _ordinary_share(column) > 0.25
    if (headed and personal) or ((headed or personal) and known >= 0.25 and not ordinary):
        return "its header and values are those of people's names"
    if column.distinct < 3 or ordinary:
        return None
    if known >= (0.5 if column.distinct >= 10 else 0.75):
        return "its values look like people's names"
    if column.distinct >= 20 and several > 0.9 and (personal or column.share(_known) > 0.5):
        return Guess("its values may be people's names")
    return None


def find_middle_name(column: ColumnEvidence) -> str | None:
    is_terse = column.header in ("middle", "mi") and column.distinct >= 10
    if column.measure != "category" or column.topic in ("thing", "quantity"):
        return None
    is_headed = is_terse or column.header_has(MIDDLE_HEADER)
    found = is_headed and column.share(r"[^\W\d]\D*") > 0.5
    return "its header says that it holds middle names" if found else None


def find_first_name(column: ColumnEvidence) -> str | None:
    return None if column.header_has(LAST_HEADER) else _find_part(column, FIRST_HEADER, given=True)


def find_last_name(column: ColumnEvidence) -> str | None:
    return _find_part(column, LAST_HEADER, given=False)


@lru_cache(maxsize=2048)
def name_words(value: str) -> tuple[str, ...]:
    """The words of a name, without its title or a part in brackets."""
    bare = fold(TITLE.sub("", re.sub(r"\(.*\)", "", value)))
    if value.isupper():
        bare = bare.replace("/", ",")  # as on an air ticket
    return tuple(re.findall(r'[^\s,.^"-]+', bare))


def mentions_someone(value: str) -> bool:
    """Whether a given name and a surname stand together somewhere in a text."""
    pairs = re.findall(r"\b(?=([^\W\d_]{3,} [^\W\d_]{3,}))", value)
    return any(not pair.islower() and _given_then_surname(pair) for pair in pairs)


def _find_part(column: ColumnEvidence, header: str, *, given: bool) -> str | None:
    part = "first names" if given else "surnames"
    if column.measure != "category" or column.topic in ("thing", "quantity"):
        return None
    terse = column.header in _TERSE_HEADERS[given] and column.distinct >= 10
    if (terse or column.header_has(header)) and column.share(r"[^\W\d].*") > 0.5:
        return f"its header says that it holds {part}"
    if not spelt_as_names(column) or column.share(lambda v: len(name_words(v)) > 1) > 0.5:
        return None
    first = column.share(lambda value: given_names().issuperset(name_words(value)))
    last = column.share(lambda value: surnames().issuperset(name_words(value)))
    if given != (first >= last):
        return None
    known = column.share(_known)
    if column.header_has(NAME_HEADER) or column.topic in ("person", "staff"):
        found = column.distinct >= 3 and known >= 0.3 and _ordinary_share(column) < 0.25
        found = found and not _matches_by_chance(column)
    else:
        found = (
            column.distinct >= 8
            and max(first, last) >= (0.45 if column.distinct >= 50 else 0.7)
            and column.share(lambda value: len(value) > 3 or not value.isascii()) > 0.6
            and _ordinary_share(column) < 0.1
        )
    return f"its values look like {part}" if found else None


def _matches_by_chance(column: ColumnEvidence) -> bool:
    """Anything can have a name, so one known word says little: a division may be General."""
    if column.topic or re.fullmatch(NAME_HEADER, column.header):
        return False
    words = {word for value in column.sample for word in name_words(value)}
    return sum(map(_known, words)) == 1


def spelt_as_names(column: ColumnEvidence) -> bool:
    return (
        column.share(_SPELLING) > 0.7
        and column.share(lambda value: len(name_words(value)) <= 5) > 0.7
        and column.share(r"[a-z]+ [A-Z].*|.*[a-z] (to|for|from|by|with|at) .*") < 0.5
    )


def _given_then_surname(value: str) -> bool:
    words = name_words(value)
    return len(words) > 1 and words[0] in given_names() and words[-1] in surnames()


def _made_from_name(value: str) -> bool:
    """Such as `ada.lovelace`, `lovelaceada`, `alovelace` or `ada85`."""
    if value != value.lower():
        return False
    stem, given, family = re.sub(r"[\W\d_]", "", value), given_names(), surnames()
    if stem in given or stem in family:
        return value[-1].isdigit()
    halves = [(stem[:cut], stem[cut:]) for cut in range(3, len(stem) - 2)]
    return (len(stem) > 4 and stem[1:] in family) or any(
        (one in given and other in family) or (one in family and other in given)
        for one, other in halves
    )


def _full_name(value: str) -> bool:
    words = name_words(value)
    if len(words) < 2:
        return _unspaced_name(value) or bool(TITLE.match(value))
    given, family = given_names(), surnames()
    return bool(
        TITLE.search(value)
        or words[0] in given
        or (words[1] in given and (words[0] in family or "," in value or "^" in value))
        or (len(words[0]) == 1 and words[-1] in family)
        or (len(words[1]) == 1 and words[0] in family)
    )


def _unspaced_name(value: str) -> bool:
    """Chinese, Japanese and Korean names put the surname first, often with no space."""
    if not re.fullmatch(_UNSPACED, value) or value in surnames():
        return False
    return value[0] in surnames() or value[:2] in surnames()


def _known(value: str) -> bool:
    return any(word in given_names() or word in surnames() for word in name_words(value))


def _ordinary_share(column: ColumnEvidence) -> float:
    return column.share(
        lambda value: fold(value) in places() or not ORDINARY_WORDS.isdisjoint(name_words(value))
    )
