"""Laying a full name out as its row's other columns show that it is."""

import re
from collections.abc import Mapping
from dataclasses import replace

from synthtab.identifiers.detection.composed import around
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.names import TITLE
from synthtab.identifiers.generation.people import Names

_FIELDS = {"last_name": "last", "first_name": "first", "middle_name": "middle"}
_LAYOUT = r"(\{(title|first|middle|last|[fml])\}|Dr\. |[ ,./^])+"
_ROWS = 2000


def composed(names: Names, whole: ColumnEvidence, parts: Mapping[str, ColumnEvidence]) -> Names:
    """`parts` are by kind. Only rows that have them all count, as a blank is left out later."""
    examples = whole.examples.head(_ROWS)
    cells = {
        _FIELDS[kind]: part.texts.iloc[examples["row"]].tolist() for kind, part in parts.items()
    }
    rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    examples = examples.assign(layout=list(map(_layout, examples["value"], rows)))
    examples = examples[[all(row.values()) for row in rows]]
    known = examples[examples["layout"] != ""]
    groups = whole.common(known, known["layout"])
    if sum(map(len, groups.values())) <= len(examples) / 2:
        return names
    layouts = {layout: len(group) / len(known) for layout, group in groups.items()}
    return replace(names, layouts=layouts, is_exact=True)


def _layout(name: str, parts: dict[str, str]) -> str:
    """With a field for each part or its initial. "" if anything else is left, such as a word."""
    name = TITLE.sub(
        lambda title: "Dr. " if title[1].lower() == "dr" else "{title} ", name, count=1
    )
    name = re.sub(r"(?i),? (jr|sr|ii|iii|iv|md|phd)\b\.?$", "", name)
    found: dict[str, str] = {}
    for size in (None, 1):
        for field, part in parts.items():
            text = part.rstrip(".")[:size]
            if field not in found and (rest := around(name, text)):
                found[field] = field[0] if size or re.fullmatch("[A-Za-z]", text) else field
                name = f"{{{len(found) - 1}}}".join(rest)
    marks = {f"{{{place}}}": f"{{{mark}}}" for place, mark in enumerate(found.values())}
    name = re.sub(r"\{\d\}", lambda place: marks.get(place[0], "?"), name)
    return name if re.fullmatch(_LAYOUT, name) else ""
