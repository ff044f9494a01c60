"""The schema file's word on how a column is spelled, held against its cells."""

from dataclasses import replace

from synthtab.core.errors import SynthtabError
from synthtab.schema import kinds
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.kinds.layouts import has_date, layout_of
from synthtab.schema.storage import Storage
from synthtab.schema.values import Values


def with_layout(hints: Hints, storage: Storage) -> Hints:
    """With its `format` as a layout, or without it if the kind or dtype has no use for one."""
    chosen = {key: value for key, value in hints.chosen.items() if key != "format"}
    is_timely = chosen.get("kind") in (None, "date", "timestamp", "time")
    layout = layout_of(hints.chosen.get("format"))
    if layout and is_timely and (storage.is_text or storage.is_numeric):
        chosen["format"] = layout
    return replace(hints, chosen=chosen)


def check_settings(values: Values, hints: Hints, found: Decision[Format]) -> None:
    """Refuse a setting that the cells contradict, such as day first with 12/31/2020."""
    for key in ("format", "day_first", "decimal"):
        if key in hints.chosen and (lost := _lost(values, hints, found, key)) > 0:
            raise SynthtabError(
                f"The schema file sets {key} for column {hints.name!r}, but {lost:,} of its "
                "values cannot be read that way. Change that line or remove it."
            )


def _lost(values: Values, hints: Hints, found: Decision[Format], key: str) -> int:
    if key == "format" and key not in found.format.settings:
        is_clock = found.format.kind == "time" and not has_date(hints.chosen[key])
        return 0 if is_clock else int(values.filled.sum())
    unset = kinds.decide(values, replace(hints, chosen={}))
    if unset is None or (key == "format" and unset.format.measure != found.format.measure):
        return 0  # among dates, 0 and 99999999 are stray words
    return found.unread(values) - unset.unread(values)
