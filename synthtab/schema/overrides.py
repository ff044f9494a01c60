"""What a user's schema file says, checked."""

import os
import tomllib
from collections.abc import Callable, Collection
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from synthtab import identifiers
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.records import stored
from synthtab.identifiers.generation.own import OwnValues
from synthtab.relational.finding.declared import DeclaredLevel, check_shape
from synthtab.schema import kinds
from synthtab.schema.dicts import SHAPE, SchemaSource, document_of
from synthtab.schema.kinds.layouts import FORMATS, layout_of
from synthtab.schema.scalars import to_text

T = TypeVar("T")

KINDS = (*kinds.KINDS, "json", *identifiers.KINDS)
_CHOICES: dict[str, tuple[Any, ...]] = {
    "kind": KINDS,
    "drop": (True, False),
    "identifier": (True, False),
    "text": (True, False),
    "public": (True, False),
    "day_first": (True, False),
    "decimal": (".", ","),
}
LISTS = "categories", "examples"  # whose cells only a private fit reads
_CELL_KEYS = ("min", "max", *LISTS)
OWN_KEYS = "faker", "pattern", "values"
_KEYS = (*_CHOICES, "format", "min_count", *_CELL_KEYS, *OWN_KEYS)
_SETTINGS = "subject", "independent_rows"
_LEVEL_KEYS = "key", "constants", "order", "unique"
# What other tools call the kinds. The nearest spelling to "float" would be "date".
_OTHER_NAMES = {
    **dict.fromkeys(("float", "double", "decimal", "currency", "money", "percent"), "number"),
    **dict.fromkeys(("str", "string", "enum", "factor", "label"), "category"),
    **dict.fromkeys(("id", "uuid", "identifier"), "key"),
    **dict.fromkeys(("jsonb", "list", "array", "object", "struct"), "json"),
    **dict.fromkeys(("dropped", "ignore", "skip", "remove", "exclude", "omit"), "drop"),
    **{"int": "integer", "datetime": "timestamp", "timedelta": "duration", "ssn": "national_id"},
}


@stored("Overrides")
class Overrides:
    """The decisions that a user has taken over. Each column maps the file's keys to values."""

    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    subject: str | None = None  # "" says that there is none
    rules: tuple[str, ...] = ()
    rules_off: tuple[str, ...] = ()
    levels: tuple[DeclaredLevel, ...] = ()
    independent_rows: bool = False
    # The columns that a file names, and those that `--column` does. A SQL database adds others.
    named: tuple[str, ...] = field(default=(), compare=False)
    flagged: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        for name, settings in self.columns.items():
            _check_column(name, settings)
        check_shape(self.levels)

    def with_flags(self, subject: str | None, independent_rows: bool = False) -> Self:
        """Flags overrule the file. Where neither names a subject, the first level's key does."""
        independent_rows = independent_rows or self.independent_rows
        levels = () if independent_rows or subject == "" else self.levels
        subject = self.subject if subject is None else str(subject)
        if subject is None and self.levels and len(self.levels[0].key) == 1:
            subject = self.levels[0].key[0]
        return replace(self, subject=subject, levels=levels, independent_rows=independent_rows)

    @property
    def has_examples(self) -> bool:
        return any("examples" in settings for settings in self.columns.values())

    @property
    def thresholded(self) -> list[str]:
        """The columns that are public or have their own minimum count, and list no categories."""
        own = {n: s for n, s in self.columns.items() if s.get("public") or "min_count" in s}
        return [name for name, settings in own.items() if "categories" not in settings]


def read_overrides(path: SchemaSource | Overrides) -> Overrides:
    """A loaded model has them read already."""
    return path if isinstance(path, Overrides) else read_schema_file(path, overrides_from)


def read_schema_file(path: SchemaSource, parse: Callable[[dict[str, Any]], T]) -> T:
    """Or the dict that stands for one."""
    if not isinstance(path, str | os.PathLike):
        try:
            return parse(document_of(path))
        except SynthtabError as error:
            is_about_shape = "section" in str(error) or "top level" in str(error)
            raise SynthtabError(f"In the schema: {error}" + f" {SHAPE}" * is_about_shape) from error
    try:
        return parse(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise SynthtabError(
            f"Cannot read the schema file {path}: {error.strerror}. Check the path."
        ) from error
    except UnicodeDecodeError as error:
        raise SynthtabError(f"The schema file {path} is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise SynthtabError(
            f"The schema file {path} is not valid TOML: {error}. Text goes in straight double "
            'quotes, as in [columns."Order Date"] and kind = "date", and nothing may appear twice.'
        ) from error
    except SynthtabError as error:
        raise SynthtabError(f"In the schema file {path}: {error}") from error


def overrides_from(document: dict[str, Any]) -> Overrides:
    if "tables" in document:
        raise SynthtabError("[tables] describes a database, but the input is one table.")
    for key, value in document.items():
        if key not in ("columns", "rules") and isinstance(value, dict) and set(value) & set(_KEYS):
            raise SynthtabError(f'[{key}] is no section. For a column, write [columns."{key}"].')
    check_keys(document, (*_SETTINGS, "levels", "columns", "rules"), "The top level")
    columns, rules = document.get("columns", {}), document.get("rules", {})
    if not isinstance(columns, dict):
        raise SynthtabError('Each column needs a section of its own, such as [columns."age"].')
    if not isinstance(rules, dict):
        raise SynthtabError('Rules go in a section: [rules], and under it keep = ["a <= b"].')
    check_keys(rules, ("keep", "off"), "[rules]")
    for key, texts in rules.items():
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise SynthtabError(f'{key} must be a list of rules in quotes: {key} = ["a <= b"].')
    subject = document.get("subject")
    if not isinstance(subject, str | None):
        raise SynthtabError('subject must be a column\'s name in quotes, or "" for none.')
    levels, independent_rows = document.get("levels", []), document.get("independent_rows", False)
    if not isinstance(levels, list) or not all(isinstance(level, dict) for level in levels):
        raise SynthtabError("Each level needs a section of its own, headed [[levels]].")
    if not isinstance(independent_rows, bool):
        raise SynthtabError("independent_rows must be true or false, without quotes.")
    keep, off = tuple(rules.get("keep", ())), tuple(rules.get("off", ()))
    declared = tuple(map(_level, levels))
    return Overrides(columns, subject, keep, off, declared, independent_rows, tuple(columns))


def _level(section: dict[str, Any]) -> DeclaredLevel:
    check_keys(section, _LEVEL_KEYS, "[[levels]]")

    names = partial(column_list, section)
    if not isinstance(order := section.get("order"), str | None):
        raise SynthtabError('order must be one column\'s name in quotes, or "" for none.')
    return DeclaredLevel(names("key") or (), names("constants"), order, names("unique"))


def column_list(section: dict[str, Any], key: str) -> tuple[str, ...] | None:
    """One name may stand for a list of one."""
    value = section.get(key)
    value = [value] if isinstance(value, str) else value
    if value is None:
        return None
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise SynthtabError(f'{key} must be a list of columns in quotes: {key} = ["a"].')
    return tuple(dict.fromkeys(value))


def check_keys(section: dict[str, Any], valid: Collection[str], where: str) -> None:
    for key in section:
        if key in _SETTINGS and key not in valid:
            line = 'subject = "NAME"' if key == "subject" else key
            raise SynthtabError(f"{line} belongs at the top, before any [section].")
        if key not in valid:
            raise SynthtabError(f"{where} has an unknown key {key!r}. {nearest_name(key, valid)}")


def _check_column(name: str, settings: Any) -> None:
    if not isinstance(settings, dict):
        raise SynthtabError(f'Column {name!r} needs a section: [columns."{name}"], then its keys.')
    for key, value in settings.items():
        if isinstance(value, dict):
            raise SynthtabError(f'A name with a dot needs quotes: [columns."{name}.{key}"].')
    check_keys(settings, _KEYS, f"Column {name!r}")
    own_values(name, settings)
    for key, value in (each for each in settings.items() if each[0] not in OWN_KEYS):
        if key not in _CHOICES:
            check = {"format": _check_format, "min_count": _check_count}.get(key, _check_cells)
            check(name, key, value)
            continue
        choices = _CHOICES[key]
        if isinstance(value, type(choices[0])) and value in choices:
            continue
        if key == "kind":
            hint = nearest_kind(str(value), KINDS)
            raise SynthtabError(f"Column {name!r} has an unknown kind {value!r}. {hint}")
        valid = "true or false, without quotes" if True in choices else '"." or ","'
        raise SynthtabError(f"Column {name!r} has {key} = {value!r}. It must be {valid}.")
    if "kind" in settings and settings.get("identifier") is (
        settings["kind"] not in identifiers.KINDS
    ):
        raise SynthtabError(
            f"Column {name!r} has kind = {settings['kind']!r}, which contradicts its "
            "identifier key. Remove one of the two."
        )
    if settings.get("public") and "min_count" in settings:
        raise SynthtabError(
            f"Column {name!r} is public, so it has no min_count. Remove one of the two."
        )


def nearest_kind(typed: str, valid: Collection[str]) -> str:
    meant = _OTHER_NAMES.get(typed.lower().rstrip("0123456789"), typed)
    hint = nearest_name(meant, valid)
    if meant == "drop" and meant not in valid:
        hint = "To leave it out, set drop = true."
    return f"{hint} The kinds are {', '.join(valid)}."


def own_values(name: str, settings: dict[str, Any]) -> OwnValues | None:
    """What the column is to take in place of its own cells."""
    given = {key: settings[key] for key in OWN_KEYS if key in settings}
    if not given:
        return None
    (key, value), *others = given.items()
    if settings.get("kind") == identifiers.PROSE:
        raise SynthtabError(
            f"Column {name!r} is prose, which is learned, so it cannot have {key}. "
            "Remove one of the two."
        )
    clashes = [*dict(others), *(k for k in ("min", "max", "categories") if k in settings)]
    if clashes := clashes + ["identifier = false"] * (settings.get("identifier") is False):
        raise SynthtabError(
            f"Column {name!r} has both {key} and {clashes[0]}. Remove one of the two."
        )
    if key == "values":
        _check_cells(name, key, value)
        value = tuple(map(to_text, value))
    elif not isinstance(value, str):
        raise SynthtabError(f"Column {name!r} has {key} = {value!r}. It must be text in quotes.")
    try:
        return OwnValues(**{key: value})
    except SynthtabError as error:
        raise SynthtabError(f"Column {name!r}: {error}") from error


def _check_format(name: str, key: str, value: Any) -> None:
    if layout_of(value) is None:
        raise SynthtabError(f"Column {name!r} has {key} = {value!r}. It must spell {FORMATS}.")


def _check_count(name: str, key: str, value: Any) -> None:
    if type(value) is not int or value < 1:
        raise SynthtabError(
            f"Column {name!r} has {key} = {value!r}. It must be a whole number, 1 or more."
        )


def _check_cells(name: str, key: str, value: Any) -> None:
    is_list = key in (*LISTS, "values")
    cells = value if is_list else [value]
    if not (isinstance(cells, list) and cells) or any(isinstance(c, list | dict) for c in cells):
        rule = f'a list of cells, as in {key} = ["a", "b"]' if is_list else "a number or time"
        raise SynthtabError(f"Column {name!r} has {key} = {value!r}. It must be {rule}.")
