"""Visits to log, and real ways for a log to become unwritable."""

import builtins
import csv
import io
import os
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from stream.core.log_rows import LogRow
from stream.core.results import Visit
from stream.store.record import Entry

NOON = datetime(2024, 2, 1, 12, tzinfo=UTC)
EIGHT_COLUMNS = "source,name,start,end,start_s,end_s,frames,score"


def visit(number, **changes):
    start = NOON + timedelta(seconds=number)
    end = start + timedelta(seconds=0.5)
    return replace(
        Visit("door", "Ada", start, end, number, number + 0.5, 12, 0.75, f"v{number}"), **changes
    )


def entry(number, **changes):
    return Entry(LogRow.of(visit(number, **changes)))


def read_rows(path, separator=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        whole = io.StringIO(file.read(), newline="")  # A run may be writing it just now.
    return list(csv.DictReader(whole, delimiter=separator))


def column(path, name):
    return [row[name] for row in read_rows(path)]


@contextmanager
def room_for(size):
    """No file may grow past `size` bytes, as on a disk that is full."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def held_by_excel(path):
    """Refuse to open `path` for writing, as Windows does while Excel has it. POSIX cannot."""
    real_open = io.open

    def refusing_open(file, mode="r", *args, **kwargs):
        if str(file) == os.path.realpath(path) and set(mode) & set("wa+"):
            raise PermissionError(13, "Permission denied")
        return real_open(file, mode, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(io, "open", refusing_open)
        patch.setattr(builtins, "open", refusing_open)
        yield
