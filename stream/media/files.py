"""Finds the photos and recordings in folders. Knowing their kinds imports no video decoder."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from stream.core.errors import FacestreamError
from stream.media.address import Address
from stream.media.photos import is_still

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".heic", ".heif", ".hif", ".avif", ".webp"}
    | {".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".tif", ".tiff"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv"}
    | {".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".mxf", ".dav", ".gif"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)
MEDIA_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES

_A_SUFFIX = re.compile(r"\.(?=\d*[a-z])[a-z\d]{1,4}")
"""Unlike the end of `J. Smith` or `scan.2`."""
_LITTER = frozenset(
    {"thumbs.db", "desktop.ini", "@eadir", "@__thumb", "__macosx", "lost+found"}
    | {"#recycle", "@recycle", "@recycle.bin", "$recycle.bin", "recycler", "recycled", "trashbox"}
    | {"network trash folder", "#snapshot", "@recently-snapshot", "system volume information"}
)
"""What systems and NASes leave about: thumbnails, recycle bins and snapshots."""
_MOST_KINDS_NAMED = 4


class PassedOver(set[str]):
    """The files in folders that were of no kind that was looked for."""

    def __str__(self) -> str:
        """For the end of a closing line."""
        kinds = Counter(suffix_of(file) or "no suffix" for file in self)
        named = [kind for kind, _ in kinds.most_common(_MOST_KINDS_NAMED)]
        listed = ", ".join(named + ["…"] * (len(kinds) > len(named)))
        return f". Passed over {len(self)} file(s) of other kinds ({listed})" if self else ""


_passed_over: ContextVar[PassedOver] = ContextVar("passed_over")


@contextmanager
def counting_passed_over() -> Iterator[PassedOver]:
    token = _passed_over.set(passed_over := PassedOver())
    try:
        yield passed_over
    finally:
        _passed_over.reset(token)


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def is_photo(path: str) -> bool:
    """By its name or, for a GIF and a name with no suffix, by its header."""
    suffix = suffix_of(path)
    if suffix in MEDIA_SUFFIXES and suffix != ".gif":
        return suffix in PHOTO_SUFFIXES
    return (suffix == ".gif" or not _A_SUFFIX.fullmatch(suffix)) and is_still(path)


def find_files(paths: Iterable[str], suffixes: Collection[str]) -> list[str]:
    """Each named file, and those in each named folder that are of the kinds of these suffixes."""
    files = []
    for path in map(os.fspath, paths):
        if not os.path.exists(path):
            raise FacestreamError(f"{Address(path).name}: no such file or folder")
        found = _of_kinds(_walk(path, set()), suffixes) if os.path.isdir(path) else [path]
        if not found:
            kinds = " ".join(sorted(suffixes))
            raise FacestreamError(f"{path}: the folder has no usable file ({kinds})")
        files += found
    return files


def _of_kinds(files: Iterable[str], suffixes: Collection[str]) -> list[str]:
    found, passed_over = [], _passed_over.get(PassedOver())
    for file in files:
        if (".jpg" if is_photo(file) else suffix_of(file)) in suffixes:
            found.append(file)
        else:
            passed_over.add(file)
    return found


def _walk(folder: str, above: set[str]) -> Iterator[str]:
    real_folder = os.path.realpath(folder)
    if real_folder in above:  # a link back up the tree
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: _natural_order(entry.name))
    except OSError as error:
        raise FacestreamError(f"{folder}: {error.strerror}") from error
    for entry in entries:
        name = entry.name.lower()
        if name.startswith(".") or name in _LITTER:
            continue
        if entry.is_dir():
            yield from _walk(entry.path, above | {real_folder})
        elif entry.is_file():
            yield entry.path


def _natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts], name
