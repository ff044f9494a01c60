"""Columns that are modelled, though one exact value can single a person out."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.headers import header_words

_BIRTH = (
    r"\w*birth\w*|dob|d o b|born|bday|geburts\w+|geboorte\w+|naissance|nacimiento|nascimento"
    r"|nascita|urodzenia|fodelse\w+|dogum|рождения|生年月日|出生日期|生日|생년월일"
)
_LATITUDE = r"\w*latitud(?:e|ine)?|lat|breitengrad|breedtegraad|широта|纬度|緯度|위도"
_LONGITUDE = r"\w*longitud(?:e|ine)?|lon|lng|langengrad|lengtegraad|долгота|经度|経度|경도"
_DEGREES = r"[+-]?[123]?\d?\d([.,]\d+)?"
_FINE_DEGREES = r"[+-]?1?\d?\d\.\d{4,}"
LOCAL = 0.05  # the spread of a city's or a state's coordinates, at most, over their size

Axis = Literal["latitude", "longitude"]
_AXES: tuple[tuple[Axis, str], ...] = (  # the surest first, since `flat_lon` has two
    ("latitude", _LATITUDE),
    ("longitude", rf"{_LONGITUDE}|long"),
    ("latitude", r"\w+lat|y(?:coord\w*)?"),
    ("longitude", r"\w+(?:long?|lng)|x(?:coord\w*)?"),
)


def axis_of(header: str) -> Axis | None:
    """Of a column that is known to be a coordinate."""
    words = header_words(header).split()
    return next((axis for axis, form in _AXES if any(re.fullmatch(form, w) for w in words)), None)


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
    return quasi | dict.fromkeys(_unlabelled_points(columns), "coordinate")


def _unlabelled_points(columns: Sequence[ColumnEvidence]) -> Iterator[str]:
    """Neighbouring columns of fine degrees: `startlat` and `startlon`, or a city's `X` and `Y`."""
    for pair in pairwise(columns):
        is_named = {axis_of(column.name) for column in pair} == {"latitude", "longitude"}
        if not (is_named or all(column.unnamed for column in pair)):
            continue
        if all(column.share(_FINE_DEGREES) > 0.8 for column in pair):
            is_glued = is_named and all(re.search("lat|lon|lng", c.header) for c in pair)
            if is_glued or all(map(_is_local, pair)):
                yield from (column.name for column in pair)


def _is_local(column: ColumnEvidence) -> bool:
    degrees = [float(text) for text in column.sample if re.fullmatch(_FINE_DEGREES, text)]
    low, middle, high = np.quantile(degrees, [0.25, 0.5, 0.75])
    return bool(high - low < LOCAL * abs(middle))


def _spans_generations(column: ColumnEvidence) -> bool:
    """Without a header to go by, dates that are spread over decades are taken for birthdays."""
    years = re.findall(r"\b(?:19|20)\d\d", " ".join(column.sample))
    if not years or column.measure != "time" or not column.unnamed:
        return False
    early, late = np.quantile([int(year) for year in years], [0.1, 0.9])
    return bool(late - early >= 20)
