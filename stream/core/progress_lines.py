"""Tells how far a long job has come, through the logger, so that a program can ignore it."""

import logging
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")
_LINE_EVERY_S = 3.0
"""About when a user starts to wonder whether anything is happening."""
log = logging.getLogger(__name__)


def with_progress(items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
    """Says nothing of a job that is soon over."""
    told = monotonic()
    for done, item in enumerate(items):
        if monotonic() - told > _LINE_EVERY_S:
            told = monotonic()
            log.info("%s (%.0f%%)", doing, 100 * done / total)
        yield item
