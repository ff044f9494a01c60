"""Notices: what the user should know, though the work goes on."""

import logging
from collections.abc import Iterable

LOGGER = logging.getLogger("synthtab")


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        LOGGER.warning(notice)
