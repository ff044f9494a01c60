"""Refusing a database's URL where no flag takes one."""

import re
from collections.abc import Sequence

from synthtab.core.errors import SynthtabError

_SERVER_URL = re.compile(r"(?i)(jdbc:)?(postgres|mysql|mariadb)[\w+]*://")
_URL_FLAGS = {"--database", "--real", "--synthetic", "--holdout"}


def refuse_stray_urls(words: Sequence[str]) -> None:
    """A URL in the wrong place would be taken for a file's name, and shown with its password."""
    flags = _URL_FLAGS | ({"--out"} if words and words[0] in ("generate", "sample") else set())
    for before, word in zip(["", *words], words, strict=False):
        flag, value = word.split("=", 1) if re.match(r"--[\w-]+=", word) else (before, word)
        if _SERVER_URL.match(value) and flag not in flags:
            raise SynthtabError(
                "A database's URL goes after --database, or after the --out of generate or sample."
            )
