"""Reads many photos ahead of the code that uses them, and skips the bad ones."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from stream.core.errors import FacestreamError, UnusablePicture
from stream.media.photos import read_grey

Result = TypeVar("Result")
log = logging.getLogger(__name__)


def map_photos(
    files: Sequence[str], work: Callable[[np.ndarray], Result]
) -> Iterator[tuple[str, Result]]:
    """`work` on each grey photo."""
    return map_files(files, lambda file: work(read_grey(file)))


def map_files(
    files: Sequence[str], work: Callable[[str], Result], needs_one: bool = True
) -> Iterator[tuple[str, Result]]:
    """`work` on each file, in order, on several cores. With `needs_one`, one must be usable."""
    threads = min(os.cpu_count() or 1, 8)
    pending: deque[tuple[str, Future[Result]]] = deque()
    skipped = 0

    def read_and_work(file: str) -> Result:
        try:
            return work(file)
        except UnusablePicture as error:
            raise FacestreamError(f"{file}: {error}") from None

    with ThreadPoolExecutor(threads) as pool:
        for position in range(len(files)):
            for file in files[position + len(pending) : position + 2 * threads]:
                pending.append((file, pool.submit(read_and_work, file)))
            file, future = pending.popleft()
            try:
                result = future.result()
            except FacestreamError as error:
                skipped += 1
                if needs_one and skipped == len(files):
                    raise
                log.warning("skipped %s", error)
            else:
                yield file, result


def read_photos(files: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    return map_photos(files, lambda grey: grey)
