"""A schema file's `format`, in strftime's directives (%d%m%Y) or as a picture (DDMMYYYY)."""

import re

_SAME = {"%B": "%b", "%A": "%a", "%I": "%H", "%-I": "%H", "%-H": "%H", "%e": "%-d"}
_SAME |= {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%:z": "%z"}
_PICTURES = {"yyyy": "%Y", "yy": "%y", "mmmm": "%b", "mmm": "%b", "mon": "%b", "month": "%b"}
_PICTURES |= {"mm": "%m", "m": "%-m", "dd": "%d", "d": "%-d", "hh": "%H", "h": "%H", "mi": "%M"}
_PICTURES |= {"ss": "%S", "ffffff": "%f", "fff": "%f", "sss": "%f"}
_FIELDS = re.compile(r"(Y|y)(m|b)d?a?(H(M(Sf?)?)?p?z?)?|HMS?f?p?z?")
_ORDER = "YymbdaHMSfpz"

FORMATS = (
    'a date or a time of day, such as "%d%m%Y", "DDMMYYYY", "%Y-%d-%m %H:%M:%S" or "%H%M". The '
    "directives are %Y %y %m %b %B %d %a %A %H %I %M %S %f %p and %z, each at most once"
)


def layout_of(text: object) -> str | None:
    """In the directives that formats use. None if it is no whole date, month or time of day."""
    if not isinstance(text, str):
        return None
    if "%" not in text:
        text = re.sub(r"(?i)(h\W?)mm", r"\1mi", text)
        pictures = "|".join(sorted(_PICTURES, key=len, reverse=True))
        text = re.sub(f"(?i)ss(?=sss)|{pictures}", lambda m: _PICTURES[m[0].lower()], text)
    layout = re.sub(r"%[-:]?.", lambda found: _SAME.get(found[0], found[0]), text)
    fields = sorted(re.findall(r"%(?:-(?=[md]))?(.?)", layout), key=_ORDER.find)
    return layout if all(fields) and _FIELDS.fullmatch("".join(fields)) else None


def has_date(layout: str) -> bool:
    return "%y" in layout.lower()
