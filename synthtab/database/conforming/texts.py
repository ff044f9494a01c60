"""Other texts in the place of those that are too long, or that come twice."""

import json
import re
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

import numpy as np

from synthtab.database.conforming.values import Array

_EMAIL = re.compile(r"([^@\s]+)(@[^@\s]+\.\w+)")
_STREET = re.compile(r"(\d+ [^\d,]+?)(,| [^\W\d]+\.? \d+)")  # before a flat or a town
_SYMBOLS = {c: kind for kind in (digits, ascii_lowercase, ascii_uppercase) for c in kind}


def shorter(text: str, limit: int, rng: np.random.Generator, fitting: Array) -> str:
    """A code is never just cut, as its first characters might be a real one."""
    text = text.replace("\0", "")
    words = text.split()
    if len(text.rstrip()) <= limit:
        return text[:limit]
    if email := _EMAIL.fullmatch(text):
        if (room := limit - len(email[2])) > 0:
            return shorter_handle(email[1], room) + email[2]
    elif words[1:] and 2 * sum(map(str.islower, words)) >= len(words):
        if len(words[0]) <= limit:
            return _first_words(text, limit)
    elif (street := _STREET.match(text)) and len(street[1]) <= limit:
        return street[1]
    elif all(word[0].isupper() for word in words) and not re.search(r"[\d,]", text):
        initials = " ".join([*(f"{word[0]}." for word in words[:-1]), words[-1]])
        if len(initials) <= limit:
            return initials
    if len(fitting):
        other = fitting[int(rng.integers(len(fitting)))].as_py()
        return reshuffled(other, rng) if is_code(other) else other
    if is_code(text) or email:
        return reshuffled(text[:limit], rng, letters=bool(email) or not is_code(text[:limit]))
    return _first_words(text, limit) or word(rng, limit)


def is_code(text: str) -> bool:
    return bool(re.search(r"\d", text)) and not re.search(r"@|[^\W\d]{2} | [^\W\d]{2}", text)


def reshuffled(text: str, rng: np.random.Generator, *, letters: bool = False) -> str:
    """With other digits, and perhaps other letters."""
    kinds = (_SYMBOLS.get(c, c) if letters or c.isdigit() else c for c in text)
    chances = rng.random(len(text)).tolist()
    return "".join(kind[int(u * len(kind))] for kind, u in zip(kinds, chances, strict=True))


def numbered(text: str, number: int, limit: int | None) -> str:
    """The number takes the place of the last characters where there is no room for it."""
    email = _EMAIL.fullmatch(text)
    stem, end = (email[1], f"{number}{email[2]}") if email else (text, f"{number}")
    if " " in stem.strip() or stem.istitle():
        end = f" {end}"
    room = max(limit - len(end), 0) if limit else len(stem)
    return (_first_words(stem, room) or stem[:room]) + end


def resized(text: str, length: int, rng: np.random.Generator) -> str:
    """A short text grows by characters like its last."""
    more = reshuffled((text[-1:] if text[-1:] in _SYMBOLS else "a") * length, rng, letters=True)
    return reshuffled((text + more)[:length], rng)


def word(rng: np.random.Generator, limit: int | None = None) -> str:
    syllables = zip(rng.choice(list("bdlmnprstv"), 3), rng.choice(list("aeiou"), 3), strict=True)
    return "".join(map("".join, syllables))[:limit]


def _first_words(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit + 1].rpartition(" ")[0].rstrip(" ,;")


def shorter_handle(handle: str, room: int) -> str:
    first, dot, last = handle.partition(".")
    forms = (handle[0] + dot + last, handle[0] + last, last, first) if last else ()
    return next((f for f in forms if len(f) <= room), (handle[0] + last if last else first)[:room])


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is no JSON.")


json_of = json.JSONDecoder(parse_constant=_refuse).decode


def of_json(item: Any) -> str | None:
    """As `->>` gives it."""
    return item if item is None or isinstance(item, str) else json.dumps(item)


def is_json(text: str) -> bool:
    try:
        json_of(text)
    except ValueError:
        return False
    return r"\u0000" not in text
