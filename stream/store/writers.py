"""Tells whether the process that left a visit open is still running."""

import json
import os
import platform
import time
from contextlib import suppress

_CLOCK_ERROR_S = 2.0
"""A process's start is known only to about a second."""


def this_writer() -> str:
    return json.dumps([platform.node(), os.getpid(), time.time()])


def is_alive(writer: str | None) -> bool:
    """One on another machine counts as dead. If it is not, it replaces the row that it gets."""
    import psutil

    machine, pid, began = json.loads(writer or "[null, 0, 0]")
    if machine == platform.node():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            is_the_same = process.create_time() <= began + _CLOCK_ERROR_S
            return is_the_same and process.status() != psutil.STATUS_ZOMBIE
    return False
