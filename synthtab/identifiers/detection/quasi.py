"""Columns that are modelled, though one exact value can single a person out."""

import re
from collections.abc import Sequence

import numpy as np

from synthtab.identifiers.detection.evidence import ColumnEvidence

_BIRTH = (
    r"\w*birth\w*|dob|d o b|born|bday|geburts\w+|geboorte\w+|naissance|nacimiento|nascimento"
    r"|nascita|urodzenia|fodelse\w+|dogum|рождения|生年月日|出生日期|生日|생년월일"
)
_LATITUDE = r"\w*latitude?|lat|breitengrad|широта"
_LONGITUDE = r"\w*longitude?|lon|lng|langengrad|долгота"
_DEGREES = r"[+-]?1?\d?\d([.,]\d+)?"


def find_quasi(columns: Sequence[ColumnEvidence]) -> dict[str, str]:
    # "long" is an ordinary word, unless there is a latitude too.
    paired = any(column.header_has(_LATITUDE) for column in columns)
    coordinate = rf"{_LATITUDE}|{_LONGITUDE}|coord\w*|gps" + ("|long" if paired else "")
    quasi = {}
    for column in columns:
        dates = column.measure == "time" or column.share(r"\d{8}") > 0.9
        is_place = column.header_has(coordinate) and column.share(_DEGREES) > 0.9
        if dates and (column.header_has(_BIRTH) or _spans_generations(column)):
            quasi[column.name] = "birth date"
        elif is_place and column.share(r".*[.,]\d\d+") > 0.5:
            quasi[column.name] = "coordinate"
    return quasi


def _spans_generations(column: ColumnEvidence) -> bool:
    """Without a header to go by, dates that are spread over decades are taken for birthdays."""
    years = re.findall(r"\b(?:19|20)\d\d", " ".join(column.sample))
    if not years or column.measure != "time" or not column.unnamed:
        return False
    early, late = np.quantile([int(year) for year in years], [0.1, 0.9])
    return bool(late - early >= 20)
