"""Recognising street, e-mail, web and network addresses."""

import ipaddress
import re

from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.headers import fold
from synthtab.identifiers.detection.lexicon import street_words

_EMAIL = r"([^<@]{0,60}<|mailto:)?[^\s@]+@[^\s@]+\.\w{2,}>?([;,] ?\S+@\S+)*"
_URL = r"(?i)((https?|ftp)://|www\.)\S+|[\w.-]+\.(com|org|net|io)/\S+"
_STREET_WORDS = (
    r"st|street|ave?|avenue|rd|road|blvd|boulevard|dr|drive|ln|lane|way|ct|court|pl|place|close"
    r"|terrace|crescent|highway|hwy|parkway|pkwy|circle|square|trail|apt|suite|flat|box"
    r"|rue|chemin|calle|avenida|rua|via|viale|piazza|ul|ул|улица"
    r"|\w*(stra(ss|ß)e|str|weg|platz|gasse|allee|straat|laan|gatan|vägen|vej|veien|katu)"
)
_STREET = re.compile(rf"(?i)\b({_STREET_WORDS})\b|[街路町丁로길]")
_WORDS_AND_NUMBER = r"(?=.*\d)(?!.*\d\.\d{4})(?=.*[^\W\d]{2})(?=.*[\s\u3000-\ud7af]).{5,150}"
_NUMBER_THEN_WORDS = r"\d{1,6},? [^\W\d]{2,}\.? [^\W\d]{2,}.{0,100}"
_ADDRESS_HEADER = (
    r"\w*add?ress?e?|addr|street|anschrift|strasse|direccion|domicilio|endereco|indirizzo|ulica"
    r"|адрес|διευθυνση|\w*(住所|地址|住址|주소)"
)


def find_email(column: ColumnEvidence) -> str | None:
    least = 0.05 if column.header_has(r"e? ?mail\w*") else 0.3
    return "it holds e-mail addresses" if column.share(_EMAIL) > least else None


def find_url(column: ColumnEvidence) -> str | None:
    return "it holds web addresses" if column.share(_URL) > 0.4 else None


def find_ip(column: ColumnEvidence) -> str | None:
    if column.measure != "category" or column.header_has("version|build|release"):
        return None
    return "it holds IP addresses" if column.share(ip_version) > 0.5 else None


def find_address(column: ColumnEvidence) -> str | None:
    if column.measure != "category":
        return None
    if column.header_has(rf"(?:{_ADDRESS_HEADER})(?: line)?$"):
        spelt_out = column.distinct >= 20 and column.share(r".*[\s\u3000-\ud7af].*") > 0.5
        if spelt_out or column.share(_WORDS_AND_NUMBER) > 0.3:
            return "its header and values are those of street addresses"
    is_thing = column.topic == "thing" and not column.header_has("location")
    if is_thing or column.topic == "quantity":
        return None
    # A short list, or one in lower case, is more likely `4 wheel drive` or `12 ct box`.
    if column.uniqueness < 0.5 and (column.distinct < 5 or column.case == "lower"):
        return None
    streets = column.share(_is_street)
    found = streets > 0.6 or (streets > 0.25 and column.share(_NUMBER_THEN_WORDS) > 0.7)
    short = column.share(lambda value: len(value.split()) <= 12) > 0.8
    return "its values look like street addresses" if found and short else None


def _is_street(value: str) -> bool:
    if not re.fullmatch(_WORDS_AND_NUMBER, value, re.DOTALL):
        return False
    words = re.findall(r"\w+", fold(value))
    return bool(_STREET.search(value)) or not street_words().isdisjoint(words)


def ip_version(value: str) -> int | None:
    try:
        return ipaddress.ip_address(re.sub(r"/\d+$", "", value)).version
    except ValueError:
        return None
