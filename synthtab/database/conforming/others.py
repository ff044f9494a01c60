"""The types that only their engine knows: which cells it would take, and making one up."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from xml.parsers import expat

import numpy as np

from synthtab.core.cells import Bools
from synthtab.core.patterns import example
from synthtab.database.conforming.ranges import RANGES
from synthtab.database.conforming.values import TRUTH, Array, each
from synthtab.io.definition import SqlType
from synthtab.schema.texts import flags, matches

_N, _BYTE = r"\s*-?\d+(\.\d+)?(e[-+]?\d\d?)?\s*", r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_POINT, _A_POINT = rf"\({_N},{_N}\)", r"\([1-9]\d,[1-9]\d\)"
_LEXEME, _QUOTED = (
    r"([^\s':\\]+|'([^'\\]|'')+')(:[1-9]\d{0,3}[A-D]?(,[1-9]\d{0,3}[A-D]?)*)?",
    '"[^"\\\\]*"',
)
_PAIR = rf"{_QUOTED}=>({_QUOTED}|NULL)"


@dataclass(frozen=True)
class OtherType:
    valid: str  # a pattern of cells that it surely takes
    sample: str | Callable[[np.random.Generator], str]  # a pattern of made-up ones, or their maker
    test: Callable[[str], object] | None = None  # of the other cells; it may raise a ValueError

    def are_valid(self, values: Array) -> Bools:
        valid = matches(values, self.valid)
        if (test := self.test) and not valid.all():
            rest = values.filter(~valid)
            valid[~valid] = flags(each(lambda text: bool(test(text)), rest).cast(TRUTH))
        return valid

    def made_up(self, rng: np.random.Generator) -> str:
        return example(self.sample, rng) if isinstance(self.sample, str) else self.sample(rng)


def _is_xml(text: str) -> bool:
    try:
        expat.ParserCreate().Parse(f"<a>{re.sub(r'^<[?]xml.*?>', '', text)}</a>", True)
    except expat.ExpatError:
        return False
    return True


_KNOWN = {
    "inet": OtherType(rf"{_BYTE}(\.{_BYTE}){{3}}", r"10(\.1\d\d){3}", ipaddress.ip_interface),
    "cidr": OtherType(r"0\.0\.0\.0/0", r"10(\.1\d\d){2}\.0/24", ipaddress.ip_network),
    "inet4": OtherType(rf"{_BYTE}(\.{_BYTE}){{3}}", r"10(\.1\d\d){3}"),
    "inet6": OtherType("::", r"fd00:(:[1-9a-f]{4}){3}", ipaddress.IPv6Address),
    "macaddr": OtherType(r"(?i)[\da-f]{2}(:[\da-f]{2}){5}", r"02(:[0-9a-f]{2}){5}"),
    "macaddr8": OtherType(r"(?i)[\da-f]{2}(:[\da-f]{2}){7}", r"02(:[0-9a-f]{2}){7}"),
    **{name: OtherType("empty", each.made_up, each.span) for name, each in RANGES.items()},
    "point": OtherType(_POINT, _A_POINT),
    "box": OtherType(f"{_POINT},{_POINT}", f"{_A_POINT},{_A_POINT}"),
    "lseg": OtherType(rf"\[{_POINT},{_POINT}\]", rf"\[{_A_POINT},{_A_POINT}\]"),
    "path": OtherType(rf"\[{_POINT}(,{_POINT})*\]|\({_POINT}(,{_POINT})*\)", rf"\[{_A_POINT}\]"),
    "polygon": OtherType(rf"\({_POINT}(,{_POINT})*\)", rf"\({_A_POINT}(,{_A_POINT}){{2}}\)"),
    "circle": OtherType(rf"<{_POINT},\d+(\.\d+)?>", f"<{_A_POINT},[1-9]>"),
    "tsvector": OtherType(rf"\s*({_LEXEME}(\s+{_LEXEME})*)?\s*", "'[a-z]{6}'"),
    "money": OtherType(r"-?\$?-?\d[\d,]{0,15}(\.\d+)?", r"[1-9]\d\.\d\d"),
    "xml": OtherType(r"[\w\s.,]*", "<text>[a-z]{6}</text>", _is_xml),
    "ltree": OtherType(r"(\w+(\.\w+)*)?", r"[a-z]{4}\.[a-z]{4}"),
    "hstore": OtherType(rf"({_PAIR}(, ?{_PAIR})*)?", '"[a-z]{4}"=>"[a-z]{4}"'),
}
_SHAPES = {
    "point": r"POINT\({0}\)",
    "linestring": r"LINESTRING\({0},{0}\)",
    "polygon": r"POLYGON\(\(0 0,[1-9] 0,{0},0 0\)\)",
    "multipoint": r"MULTIPOINT\({0}\)",
    "multilinestring": r"MULTILINESTRING\(\({0},{0}\)\)",
    "multipolygon": r"MULTIPOLYGON\(\(\(0 0,[1-9] 0,{0},0 0\)\)\)",
}

# MySQL keeps a shape as bytes: a reference system, a byte order, a kind, counts and numbers.
_ZERO, _XY = "0{32}", "(0{12}[0-4][0-9]40){2}"
_PACKED = {"point": f"0101000000{_XY}", "linestring": f"010200000002000000{_ZERO}{_XY}"}
_PACKED["polygon"] = f"01030000000100000004000000{_ZERO}0{{14}}400{{16}}{_XY}{_ZERO}"
_PACKED |= {f"multi{n}": f"010{4 + k}00000001000000{p}" for k, (n, p) in enumerate(_PACKED.items())}
_PACKED |= {"geometry": _PACKED["point"], "geometrycollection": "010700000000000000"}
_PACKED_SHAPES = {name: f"00000000{pattern}" for name, pattern in _PACKED.items()}


def other_type(of: SqlType) -> OtherType | None:
    """None for one that is not known here."""
    name, _, rest = of.native.lower().replace("[]", "").rstrip(")").partition("(")
    name, size = name.strip().split(".")[-1], int(rest) if rest.isdigit() else None
    if of.kind == "binary":
        sample = f"(00003f3f){{{size}}}" if name == "vector" else _PACKED_SHAPES.get(name)
        return OtherType(sample, sample) if sample else None
    if name in ("geometry", "geography"):
        shape = _SHAPES.get(rest.partition(",")[0], _SHAPES["point"])
        sample = shape.format(r"[1-8]\d [1-8]\d")
        return OtherType(sample, sample)
    if name == "set":
        members = of.values or re.findall(r"'((?:[^']|'')*)'", of.native)
        one = f"({'|'.join(re.escape(member) for member in members)})"
        return OtherType(f"({one}(,{one})*)?", one)
    if name in ("vector", "halfvec"):
        count = (size or 3) - 1
        sample = rf"\[0\.\d\d(,0\.\d\d){{{count}}}\]"
        numbers = re.compile(rf"\[{_N}(,{_N}){f'{{{count}}}' if size else '*'}\]")
        return OtherType(r"\b\B", sample, numbers.fullmatch)
    if name in ("bit", "bit varying", "varbit"):
        fewest = size if name == "bit" and size else 1
        return OtherType(f"[01]{{{fewest},{size or ''}}}", f"[01]{{{fewest}}}")
    return OtherType(r"\{\}", r"\{\}") if name.endswith("multirange") else _KNOWN.get(name)
