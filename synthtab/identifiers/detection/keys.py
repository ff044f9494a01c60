"""Recognising keys: serial numbers, UUIDs and patterned codes."""

import re
from string import digits

from synthtab.identifiers.detection.evidence import ColumnEvidence, Guess, mask
from synthtab.identifiers.detection.headers import topic_of
from synthtab.identifiers.detection.secrets import is_secret
from synthtab.identifiers.generation.keys import as_serial

_ID = r"id|ids|pid|uid|uuid|guid|key|pk|identifier|mrn|user ?name|login|token|hash|vin|imei"
_NUMBER = (
    r"(?:no|nr|nbr|num|number|nummer|numero|#|ref|reference|code|cd|номер|番号|编号|번호)$"
    r"|^(?:numero|numer|nr|cod|codigo|codice|номер|код)"
)
KEY_HEADER = f"{_ID}|{_NUMBER}"
_INTEGER = r"-?\d+(\.0)?"
_HASH = r"(?i)\{?(?=.*[a-f])(?=.*\d)[\da-f][\da-f:-]{15,}\}?"
_CODE = r"(?=(.*\d){3})[\w#][\w#./-]{3,}"
_OPAQUE = r"(?=.*(\d|[a-z][A-Z]))[\w=+/-]{12,}"
_POINT = r"(POINT ?)?[(\[]?-?\d{1,3}\.\d{3,}[,;]? ?-?\d{1,3}\.\d{3,}[)\]]?"
_BAND = re.compile(r"[(\[]?(-?\d+(?:\.\d+)?) ?[,;/-] ?(-?\d+(?:\.\d+)?)[)\]]?")
_PERIOD = (
    r"(FY\d{2,4}([-/]?Q?\d\d?)?|\d{4}[-_]?[HQWM]\d\d?|[HQW]\d\d?[-/_]\d{4}"
    r"|\d{4}[-/]\d\d([-/]\d\d)?)"
)
_PUBLIC_CODE = "|".join(
    [
        r"\d{5}(-\d{3,4})?|\d{2}-\d{3}|\d{3}-\d{4}|\d{4}[A-Z]{2}|([A-Z]\d){3}",  # postcodes
        r"[A-Z]?\d+\.\w+|[A-Z]\d{2,3}",  # diagnoses and decimals
        r"\d{1,3}/\d{1,3}(mmHg)?",  # ratios, such as blood pressure
        rf"{_PERIOD}([-/_]{_PERIOD})?",
    ]
)


def find_key(column: ColumnEvidence) -> str | None:
    if is_secret(column):
        return Guess("its header says that it holds secrets")
    if column.share(_HASH) > 0.8 and column.measure == "category":
        return "its values are UUIDs or hashes"
    if column.share(_POINT) > 0.8 and not _are_bands(column):
        return "its values are exact places, as pairs of coordinates"
    whole = column.share(_INTEGER) > 0.95
    if not whole and (column.measure != "category" or column.share(r"\S+( \S+)?") < 0.8):
        return None
    is_dated = column.measure == "time" and column.topic == "record"  # as a `visit` may be
    if _headed_as_key(column, whole) and (not is_dated or column.header_has(KEY_HEADER)):
        return "its header and values are those of a key"
    if column.topic in ("thing", "quantity") or column.measure in ("time", "seconds"):
        return None
    if column.uniqueness == 1 and column.distinct >= 10 and (serial := as_serial(column)):
        # A few shuffled numbers with none missing can be a measurement.
        return "it counts the rows" if serial.ordered or column.distinct >= 100 else None
    if column.distinct >= 20 and (_long_numbers(column) if whole else _patterned(column)):
        return Guess("its values are many codes of one pattern")
    return None


def could_number_people(column: ColumnEvidence) -> bool:
    """Whole numbers that look like a key, though neither they nor their header prove it."""
    if column.measure != "number" or column.distinct < 20:
        return False
    if column.share(r"\d+") < 0.95 or column.share(r".*00") > 0.3:
        return False
    one_width = column.agreement(len) > 0.85 and column.share(r"\d{4,}") > 0.9
    return one_width or as_serial(column) is not None


def _headed_as_key(column: ColumnEvidence, whole: bool) -> bool:
    named, numbered = column.header_has(_ID), column.header_has(_NUMBER)
    bare = column.share(r".*\d.*") > 0.8 and (" " not in column.header or _names_a_party(column))
    if column.header == "id" or (column.topic == "person" and named):
        return column.distinct >= 2
    if column.topic == "person" and (numbered or bare):
        # A count of people, such as the size of a household, has a usual value.
        least = 10 if column.share(r".*\d.*") > 0.8 else 50
        many = column.distinct >= least and column.counts.max() < 0.2 * column.filled
        return bool(many) or column.uniqueness > 0.9
    if column.topic == "quantity" and not column.header_has(f"(?:{_ID})$"):
        return False
    if column.topic in ("thing", "quantity"):
        return named and column.uniqueness > 0.95 and column.measure != "time"
    if column.topic == "staff" and (named or (bare and _long_codes(column))):
        return True
    if named or (column.topic and numbered) or (column.topic == "record" and bare and not whole):
        return column.distinct > 300 or column.uniqueness >= 0.1 or _long_codes(column)
    return (numbered or (column.topic == "record" and bare)) and column.uniqueness > 0.95


def _names_a_party(column: ColumnEvidence) -> bool:
    """A header such as `to account` over numbers of one width, but not `revenue per account`."""
    *before, last = column.header.split()
    measured = "per" in before or topic_of(" ".join(before)) == "quantity"
    alike = _long_codes(column) and column.agreement(len) > 0.85
    return topic_of(last) == "person" and alike and not measured


def _long_codes(column: ColumnEvidence) -> bool:
    """The codes of a list, such as `admission_type_id`, are few or short."""
    return column.distinct >= 20 and column.share(r"(?=.*\d).{5,}") > 0.8


def _long_numbers(column: ColumnEvidence) -> bool:
    """Measurements vary in width and have no leading zeros; long ones are round, or are times."""
    one_width = column.agreement(len) > 0.85
    if one_width and column.share(r"0\d{5,}") > 0.05:
        return True
    clock = r"1\d{9}(\d{3}){0,3}(\.0)?|(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?"
    return (
        (one_width or column.unnamed)
        and column.share(r"\d{8,}(\.0)?") > 0.6
        and column.share(r".*00(\.0)?") < 0.3
        and column.share(clock) < 0.95
    )


def _are_bands(column: ColumnEvidence) -> bool:
    """Ranges, which have unlike brackets, as `(0.125, 0.375]`, or begin where others end."""
    if column.share(r"\(.*,.*\]|\[.*,.*\)") > 0.8:
        return True
    bands = [(float(m[1]), float(m[2])) for m in map(_BAND.fullmatch, column.sample) if m]
    starts = {low for low, _ in bands}
    joined = sum(low < high and not starts.isdisjoint((high, high + 1)) for low, high in bands)
    return len(starts) > 0.9 * len(column.sample) and joined >= 0.5 * len(column.sample)


def _patterned(column: ColumnEvidence) -> bool:
    if column.share(_PUBLIC_CODE) > 0.6 or _are_bands(column):
        return False
    if column.share(_CODE) > 0.8 and column.agreement(mask) > 0.8:
        return True
    if column.share(_OPAQUE) > 0.8 and column.agreement(len) > 0.9:
        return True
    numbered = column.distinct >= 100 and column.share(r"\D+\d+") > 0.9
    return numbered and column.agreement(lambda value: value.rstrip(digits)) > 0.9
