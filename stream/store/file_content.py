"""Knows a recording by all of its bytes, wherever it lies and whatever it is called."""

from __future__ import annotations

import hashlib
import os
from ast import literal_eval
from typing import NamedTuple

from stream.core.errors import FacestreamError

_HEADER_BYTES = 12288
"""What a recorder may write again when it closes a file, in MKV and AVI."""
_LEAST_WITH_HEADER = 8 * _HEADER_BYTES
"""In a shorter file, those bytes may be all that tells it from another."""
_CHUNK_BYTES = 1 << 20


class FileContent(NamedTuple):
    size: int
    header: str
    body: str
    """Digests of its first bytes, and of the rest."""

    @staticmethod
    def of(path: str, size: int) -> FileContent:
        """Of the first `size` bytes, since the file may be growing."""
        header_bytes = _HEADER_BYTES if size >= _LEAST_WITH_HEADER else 0
        try:
            with open(path, "rb") as file:
                header, body = hashlib.sha256(file.read(header_bytes)), hashlib.sha256()
                while chunk := file.read(min(_CHUNK_BYTES, size - file.tell())):
                    body.update(chunk)
        except OSError as error:
            raise FacestreamError(f"Cannot read {path}: {error.strerror}") from error
        return FileContent(size, header.hexdigest()[:32], body.hexdigest()[:32])

    @property
    def digest(self) -> str:
        """Visits' ids follow from this, so they are the same in a log and in an index."""
        return self.header + self.body

    def has_grown_into(self, path: str, size: int) -> bool:
        return size > self.size and FileContent.of(path, self.size).body == self.body


class FileState(NamedTuple):
    """A file as it stood at one moment. While that is unchanged, so is its content."""

    path: str
    size: int
    modified_ns: int
    stamp: str
    """What a program that sets the modification time cannot set."""

    @staticmethod
    def of(path: str) -> FileState:
        try:
            status = os.stat(path)
        except OSError as error:
            raise FacestreamError(f"Cannot read {path}: {error.strerror}") from error
        # Escaped, because SQLite takes no file name that is not UTF-8.
        real_path = ascii(os.path.normcase(os.path.realpath(path)))
        return FileState(real_path, status.st_size, status.st_mtime_ns, stamp_of(status))


def path_of(stored: str) -> str:
    """From a FileState's `path`."""
    return str(literal_eval(stored))


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
