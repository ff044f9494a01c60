"""Recognising payment cards, IBANs, national identity numbers and telephone numbers."""

import re

import numpy as np

from synthtab.core.cells import Ints
from synthtab.identifiers.detection.evidence import ColumnEvidence

CARD = r"[0-9]([ -]?[0-9]){12,18}"
MASKED_CARD = r"\d{0,6}[ -]?[*xX•]{4}[*xX• -]*\d{4}"
IBAN = r"[A-Z]{2}[0-9]{2}( ?[A-Z0-9]){11,30}"
_NATIONAL_ID = "|".join(
    [
        r"\d{3}-\d{2}-\d{4}",  # United States
        r"[A-Z]{2} ?(\d\d ?){3}[A-Z]",  # United Kingdom
        r"\d{3}\.\d{3}\.\d{3}-\d\d",  # Brazil
        r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",  # Italy
        r"\d{6}-\d{4}|\d{6}-\d{7}",  # Denmark, Sweden, South Korea
        r"\d{8}-?[A-Z]|[XYZ]\d{7}[A-Z]",  # Spain
        r"\d{6}(19|20)\d\d[01]\d[0-3]\d{4}[\dX]",  # China
    ]
)
_NATIONAL_ID_HEADER = (
    r"ssn|social security|national (id|insurance)\w*|nino|nhs|passport|tax ?(payer )?id|tin|sin"
    r"|cpf|dni|nif|bsn|pesel|aadhaa?r|personnummer|drivers? (s )?licen[cs]e|ni number|nir|rut|curp"
    r"|steuer id|codice fiscale|kimlik|инн|снилс|паспорт|身份证\w*|주민등록번호"
)
_PHONE_HEADER = (
    r"\w*phone\w*|tel|tele[fp]\w+|mobi[el]+|movil|cell|cell?ulare?|fax|handy|msisdn|whats ?app"
    r"|contact( no| number)?$|телефон\w*|τηλεφωνο|\w*(電話|电话|手机|携帯|전화)\w*"
)
_DIALLED = r"(?=(\D*\d){7})\+?[\d ()./-]{7,22}( ?(x|ext\.?) ?\d+)?"
_PHONE_LAYOUT = (
    r"\+(\d[ ()-]*){10,}|.*\(\d+\).+|(\d+[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}.*"
    r"|0\d{1,4}[ -][\d -]{6,}"
)


def find_card(column: ColumnEvidence) -> str | None:
    if column.share(MASKED_CARD) > 0.6:
        return "its values are the ends of card numbers"
    if column.share(CARD) < 0.6:
        return None
    if column.header_has(r"\w*card\w*|cc|pan"):
        return "its header and values are those of card numbers"
    valid = column.distinct >= 4 and column.share(_passes_luhn) > 0.6
    return "its values pass the check of card numbers" if valid else None


def find_iban(column: ColumnEvidence) -> str | None:
    if column.share(IBAN) <= 0.5:
        return None
    confirmed = column.header_has("iban") or column.share(_passes_mod97) > 0.5
    return "its values are IBANs" if confirmed else None


def find_national_id(column: ColumnEvidence) -> str | None:
    headed = column.header_has(_NATIONAL_ID_HEADER)
    if headed and column.share(r"(?=(.*\d){5})(?!\d*\.\d+$).{6,24}") > 0.6:
        return "its header and values are those of identity numbers"
    return "its values look like identity numbers" if column.share(_NATIONAL_ID) > 0.6 else None


def find_phone(column: ColumnEvidence) -> str | None:
    if column.share(_DIALLED) < 0.5 or column.share(r"-?\d*\.\d\d+") > 0.5:
        return None
    if column.header_has(_PHONE_HEADER) and column.topic != "quantity" and column.measure != "time":
        return "its header and values are those of telephone numbers"
    if column.measure in ("time", "seconds") or column.topic in ("thing", "quantity"):
        return None
    return "its values look like telephone numbers" if column.share(_PHONE_LAYOUT) > 0.5 else None


def is_account(label: str) -> bool:
    """Whether a card number, an IBAN or an identity number stands somewhere in a label."""
    cards, ibans = (re.finditer(rf"(?<![\w.]){each}\b", label) for each in (CARD, IBAN))
    return (
        bool(re.search(rf"(?<![\w.-])(?:{_NATIONAL_ID})(?![\w-])", label))
        or any(card[0][0] in "3456" and _passes_luhn(card[0]) for card in cards)
        or any(_passes_mod97(iban[0]) for iban in ibans)
    )


def luhn_sum(numerals: Ints) -> Ints:
    doubled = 2 * numerals[:, -2::-2]
    return numerals[:, ::-2].sum(axis=1) + (doubled // 10 + doubled % 10).sum(axis=1)


def iban_remainder(points: Ints) -> Ints:
    left = np.zeros(len(points), dtype=np.int64)
    for place in np.roll(points, -4, axis=1).T:
        letter, numeral = left * 100 + place - ord("A") + 10, left * 10 + place - ord("0")
        left = np.select([place >= ord("A"), place >= ord("0")], [letter, numeral], left) % 97
    return left


def _passes_luhn(value: str) -> bool:
    numerals = np.array([[int(numeral) for numeral in re.findall("[0-9]", value)]])
    return bool(luhn_sum(numerals)[0] % 10 == 0)


def _passes_mod97(value: str) -> bool:
    return bool(iban_remainder(np.array([list(map(ord, value))]))[0] == 1)
