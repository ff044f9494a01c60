"""Quick corrections, as `--column NAME=KIND` gives them. They overrule the schema file."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from synthtab import identifiers
from synthtab.core.errors import SynthtabError
from synthtab.schema.overrides import KINDS, OWN_KEYS, Overrides, nearest_kind

DROP = "drop"
_ALIKE = {"integer": "number", "date": "timestamp", "code": "category", "boolean": "category"}


def read_corrections(texts: Iterable[str]) -> dict[str, str]:
    """Each name with its kind. The last `=` parts them, since no kind holds one."""
    corrections, kinds = {}, (*KINDS, DROP)
    for text in texts:
        name, _, typed = text.rpartition("=")
        if not (name.strip() and (kind := typed.strip().lower())):
            raise SynthtabError(
                f"--column takes NAME=KIND, such as zip=code or salary=drop, but got {text!r}."
            )
        if kind not in kinds:
            raise SynthtabError(
                f"--column gives column {name!r} an unknown kind {typed!r}. "
                f"{nearest_kind(kind, kinds)}"
            )
        corrections[name.strip() if typed.startswith(" ") else name] = kind
    return corrections


def corrected(asked: Overrides, corrections: Mapping[str, str]) -> Overrides:
    columns = {n: _settings(asked.columns.get(n, {}), kind) for n, kind in corrections.items()}
    return replace(asked, columns=asked.columns | columns, flagged=(*asked.flagged, *columns))


def _settings(filed: dict[str, Any], kind: str) -> dict[str, Any]:
    """With those of the file's settings that still apply."""
    if kind == DROP:
        return {"drop": True}
    before = filed.get("kind", kind)
    if kind in identifiers.KINDS:
        kept = {"min_count"} if kind == identifiers.PROSE else set(OWN_KEYS)
    elif _ALIKE.get(before, before) == _ALIKE.get(kind, kind):
        kept = filed.keys() - {"drop", *OWN_KEYS, *["identifier"] * filed.get("identifier", 0)}
    else:
        kept = {"min_count"}
    return {key: value for key, value in filed.items() if key in kept} | {"kind": kind}
