"""Street, e-mail, web and network addresses."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.cells import Ints
from synthtab.identifiers.dice import LARGEST
from synthtab.identifiers.evidence import Case, Evidence, in_case
from synthtab.identifiers.headers import plain
from synthtab.identifiers.lexicon import street_words
from synthtab.identifiers.pools import Supply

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


@dataclass(frozen=True)
class Addresses:
    with_town: bool
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, supply: Supply) -> Sequence[str]:
        pool = supply.pools.addresses if self.with_town else supply.pools.streets
        houses = max(999, -(-supply.size // len(pool)))
        house, street = np.divmod(supply.scatter(numbers, houses * len(pool)), len(pool))
        pairs = zip(street.tolist(), (house + 1).tolist(), strict=True)
        return in_case([str(number).join(pool[place]) for place, number in pairs], self.case)


@dataclass(frozen=True)
class Urls:
    scheme: str

    capacity = LARGEST

    def write(self, numbers: Ints, supply: Supply) -> Sequence[str]:
        words = supply.pools.words[supply.dice.below(numbers, len(supply.pools.words))]
        pages = zip(words, supply.scatter(numbers, max(10**6, supply.size)).tolist(), strict=True)
        return [f"{self.scheme}www.example.com/{word}/{page}" for word, page in pages]


@dataclass(frozen=True)
class IpAddresses:
    """From the private range 10.0.0.0/8 and the documentation range 2001:db8::/32."""

    v6_share: float

    @property
    def capacity(self) -> int:
        return 2**48 if self.v6_share == 1 else 2**24

    def write(self, numbers: Ints, supply: Supply) -> Sequence[str]:
        hosts = supply.scatter(numbers, self.capacity).tolist()
        modern = supply.dice.weighted(numbers, [1 - self.v6_share, self.v6_share]).tolist()
        return [
            str(ipaddress.IPv6Address(0x20010DB8 << 96 | host << 16 | 1))
            if v6
            else f"10.{host >> 16}.{host >> 8 & 255}.{host & 255}"
            for host, v6 in zip(hosts, modern, strict=True)
        ]


def find_email(column: Evidence) -> str | None:
    least = 0.05 if column.says(r"e? ?mail\w*") else 0.3
    return "it holds e-mail addresses" if column.share(_EMAIL) > least else None


def find_url(column: Evidence) -> str | None:
    return "it holds web addresses" if column.share(_URL) > 0.4 else None


def find_ip(column: Evidence) -> str | None:
    if column.measure != "category" or column.says("version|build|release"):
        return None
    return "it holds IP addresses" if column.share(_ip_version) > 0.5 else None


def find_address(column: Evidence) -> str | None:
    if column.measure != "category":
        return None
    if column.says(rf"(?:{_ADDRESS_HEADER})(?: line)?$"):
        spelt_out = column.distinct >= 20 and column.share(r".*[\s\u3000-\ud7af].*") > 0.5
        if spelt_out or column.share(_WORDS_AND_NUMBER) > 0.3:
            return "its header and values are those of street addresses"
    if column.topic == "quantity" or (column.topic == "thing" and not column.says("location")):
        return None
    # A short list, or one in lower case, is more likely `4 wheel drive` or `12 ct box`.
    if column.variety < 0.5 and (column.distinct < 5 or column.case == "lower"):
        return None
    streets = column.share(_is_street)
    found = streets > 0.6 or (streets > 0.25 and column.share(_NUMBER_THEN_WORDS) > 0.7)
    short = column.share(lambda value: len(value.split()) <= 12) > 0.8
    return "its values look like street addresses" if found and short else None


def learn_addresses(column: Evidence) -> Addresses:
    return Addresses(column.share(r".*\D{4}.*[,\n].*\w.* \w.*") > 0.5, column.case)


def learn_urls(column: Evidence) -> Urls:
    schemes = [scheme for scheme in ("https://", "http://") if column.share(f"{scheme}.*") > 0.3]
    return Urls(schemes[0] if schemes else "")


def learn_ips(column: Evidence) -> IpAddresses:
    return IpAddresses(round(column.share(lambda value: _ip_version(value) == 6), 1))


def _is_street(value: str) -> bool:
    if not re.fullmatch(_WORDS_AND_NUMBER, value, re.DOTALL):
        return False
    words = re.findall(r"\w+", plain(value))
    return bool(_STREET.search(value)) or not street_words().isdisjoint(words)


def _ip_version(value: str) -> int | None:
    try:
        return ipaddress.ip_address(re.sub(r"/\d+$", "", value)).version
    except ValueError:
        return None
