"""SQL's patterns as regular expressions."""

import re


def of_like(pattern: str, escape: str | None) -> str:
    pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    return _whole("".join({"%": ".*", "_": "."}.get(p) or re.escape(p[-1]) for p in pieces))


def of_glob(pattern: str) -> str:
    pieces = re.findall(r"\[\^?\]?[^\]]*\]|.", pattern, re.DOTALL)
    signs = {"*": ".*", "?": "."}
    return _whole("".join(p if p[1:] else signs.get(p) or re.escape(p) for p in pieces))


def of_similar(pattern: str) -> str:
    pieces = re.findall(r"\\.|\[[^\]]*\]+|.", pattern, re.DOTALL)
    return _whole("".join({"%": ".*", "_": ".", ".": r"\."}.get(p, p) for p in pieces))


def _whole(pattern: str) -> str:
    return f"^(?s:{pattern})$"
