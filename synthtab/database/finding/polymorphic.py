"""Keys whose table another column names, as `owner_type` does for `owner_id`."""

import re
from collections.abc import Collection

import pandas as pd

from synthtab.database.finding.naming import table_names
from synthtab.database.tables import Frames, key_texts

_CONTENT_TYPES = "django_content_type"
_MOST_KINDS = 200


def targets_of(frames: Frames, table: str, key: str, titles: Collection[str]) -> pd.Series | None:
    """For each row, the table that its key points to, if that is among the `titles`."""
    frame, stem = frames[table], re.sub(r"(?<=.)(_(id|pk)|I[dD])$", "", key)
    kinds = [name for name in (f"{stem}_type", f"{stem}Type") if name in frame and stem != key]
    if kinds:
        labels = frame[kinds[0]]
    elif stem == "object" != key and "content_type_id" in frame and _CONTENT_TYPES in frames:
        labels = _models(frames[_CONTENT_TYPES], key_texts(frame, ["content_type_id"]))
    else:
        return None
    distinct = labels.dropna().unique()[:_MOST_KINDS]
    return labels.astype(object).map({each: _table_named(str(each), titles) for each in distinct})


def _models(types: pd.DataFrame, ids: pd.Series) -> pd.Series:
    """Django names a table for its application and its model."""
    if not {"id", "app_label", "model"} <= set(types.columns):
        return ids
    names = types["app_label"].astype(str) + "." + types["model"].astype(str)
    return ids.map(dict(zip(key_texts(types, ["id"]), names, strict=True)))


def _table_named(label: str, titles: Collection[str]) -> str | None:
    """`Billing::LineItem` names `billing_line_items`, or else `line_items` in any schema."""

    def bare(name: str) -> str:
        return "".join(table_names([name])[name].words)

    last = re.split(r"\W", label)[-1]
    for wanted, own in ((label, ""), (last, r"^.*\.")):
        if found := [title for title in titles if bare(re.sub(own, "", title)) == bare(wanted)]:
            return found[0]
    return None
