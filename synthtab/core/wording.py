"""Names and figures as they stand in a sentence."""

import re
import shlex
from collections.abc import Sequence

MOST_NAMES = 4
# Escape sequences, line breaks and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(words: str) -> str:
    """Words that a terminal shows and does not obey, whoever wrote them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], words)


def listed(names: Sequence[str]) -> str:
    return joined([f"“{name}”" for name in names])


def joined(items: Sequence[str]) -> str:
    if len(items) > MOST_NAMES:
        items = [*items[: MOST_NAMES - 1], f"{len(items) - MOST_NAMES + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def correction(column: str, kind: str) -> str:
    """The flag that gives a column another kind, as a shell takes it."""
    return f"--column {shlex.quote(f'{column}={kind}')}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def kept_share(share: float) -> str:
    """A copy can keep more than all of a strength, but not less than none."""
    return f"{max(0, share):.0%}"


def percent(share: float) -> str:
    """Never rounds a few rows to none, or most rows to all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def figure(number: float, *, grouped: bool = True) -> str:
    """Unless `grouped`, four digits have no comma, since they may be a year."""
    comma = "," if grouped or abs(number) >= 10_000 else ""
    return f"{number:z{comma}.12g}".replace("-", "−")
