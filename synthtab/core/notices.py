"""Notices: what the user should know, though the work goes on."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from synthtab.core.wording import joined

LOGGER = logging.getLogger("synthtab")


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        LOGGER.warning(notice)


def by_table(notices: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each notice comes with its table. What several tables have in common is said once."""
    tables = defaultdict(list)
    for table, notice in dict.fromkeys(notices):
        tables[notice].append(repr(table))
    for notice, names in tables.items():
        yield f"Table{'s' * (len(names) > 1)} {joined(names)}: {notice}"


@contextmanager
def without_basic_config() -> Iterator[None]:
    """For importing a library that sets up logging, after which each notice would show twice."""
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
