"""Columns that are modelled, though one exact value can single a person out."""

from collections.abc import Sequence

from synthtab.identifiers.evidence import Evidence

_BIRTH = (
    r"\w*birth\w*|dob|d o b|born|bday|geburts\w+|geboorte\w+|naissance|nacimiento|nascimento"
    r"|nascita|urodzenia|рождения|生年月日|出生日期"
)
_LATITUDE = r"\w*latitude?|lat|breitengrad|широта"
_LONGITUDE = r"\w*longitude?|lon|lng|langengrad|долгота"
_DEGREES = r"[+-]?1?\d?\d([.,]\d+)?"


def find_quasi(columns: Sequence[Evidence]) -> dict[str, str]:
    # "long" is an ordinary word, unless there is a latitude too.
    paired = any(column.says(_LATITUDE) for column in columns)
    coordinate = rf"{_LATITUDE}|{_LONGITUDE}|coord\w*|gps" + ("|long" if paired else "")
    quasi = {}
    for column in columns:
        if column.says(_BIRTH) and (column.measure == "time" or column.share(r"\d{8}") > 0.9):
            quasi[column.name] = "birth date"
        elif column.says(coordinate) and _holds_degrees(column):
            quasi[column.name] = "coordinate"
    return quasi


def _holds_degrees(column: Evidence) -> bool:
    return column.share(_DEGREES) > 0.9 and column.share(r".*[.,]\d\d+") > 0.5
