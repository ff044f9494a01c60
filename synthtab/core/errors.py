"""The one exception that means "the user can fix this"."""

from collections.abc import Iterable
from difflib import get_close_matches


class SynthtabError(ValueError):
    """A mistake in the input or the options. The message gives the cause and the way out.

    `cell_free` says the same with no real cell in it, for a file that may be forwarded.
    """

    def __init__(self, *args: object, cell_free: str | None = None) -> None:
        super().__init__(*args)
        self.cell_free = cell_free


def nearest_name(typed: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to the one that was typed."""
    by_lower = {name.lower(): name for name in valid}
    closest = get_close_matches(typed.lower(), by_lower, n=1, cutoff=0)
    return f"The nearest is {by_lower[closest[0]]!r}." if closest else "There is none to choose."
