"""Notices: what the user should know, though the work goes on."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

LOGGER = logging.getLogger("synthtab")


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        LOGGER.warning(notice)


@contextmanager
def without_basic_config() -> Iterator[None]:
    """For importing a library that sets up logging, after which each notice would show twice."""
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
