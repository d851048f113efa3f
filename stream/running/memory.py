"""Keeps the memory of a run that lasts for months near to what it is using."""

import ctypes
import platform
from time import monotonic

from stream.running.pools import available_cores

_M_ARENA_MAX = -8
"""From glibc's malloc.h."""
_RETURN_EVERY_S = 10.0


class Heap:
    """glibc hoards the frames that are freed: in a heap for each thread, and between live ones."""

    def __init__(self) -> None:
        self._glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._returned = monotonic()
        if self._glibc:
            self._glibc.mallopt(_M_ARENA_MAX, available_cores())

    def return_if_due(self) -> None:
        if self._glibc and monotonic() - self._returned > _RETURN_EVERY_S:
            self._returned = monotonic()
            self._glibc.malloc_trim(0)
