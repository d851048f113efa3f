"""Says where the copy of each file goes, and refuses before any work what would lose a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stream.core.errors import FacestreamError
from stream.core.safe_files import refuse_to_replace
from stream.media.files import MEDIA_SUFFIXES, PHOTO_SUFFIXES, find_files, is_photo, suffix_of
from stream.media.sources import is_live, source_name
from stream.media.writer import WRITTEN_SUFFIXES

_PHOTOS_WRITTEN = PHOTO_SUFFIXES | {".gif"}


class Copy(NamedTuple):
    original: str
    path: Path

    @property
    def is_photo(self) -> bool:
        return is_photo(self.original)


def plan_copies(paths: Sequence[str], output: str, overwrite: bool) -> list[Copy]:
    for path in paths:
        if is_live(path) and not os.path.isdir(path):
            raise FacestreamError(f"{source_name(path)}: is not a file; for that, use run --blur")
    if suffix_of(output) in MEDIA_SUFFIXES and not os.path.isdir(output):
        copies = [_to_file(paths, output)]
    else:
        copies = [copy for path in paths for copy in _to_folder(path, output, len(paths) > 1)]
    originals = {os.path.realpath(copy.original) for copy in copies}
    taken: dict[str, str] = {}
    for original, target in copies:
        refuse_to_replace(target, original)
        if os.path.realpath(target) in originals:
            raise FacestreamError(f"{target} is an input; choose another output")
        # Many disks do not tell letter cases apart.
        if (other := taken.setdefault(str(target).casefold(), original)) != original:
            raise FacestreamError(f"{other} and {original} would both be written to {target}")
        check_free(target, overwrite)
    return list(dict.fromkeys(copies))


def check_free(path: Path, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise FacestreamError(f"{path} already exists; pass --overwrite to replace it")


def _to_file(paths: Sequence[str], output: str) -> Copy:
    if len(paths) > 1 or os.path.isdir(paths[0]):
        raise FacestreamError(f"{output}: is a file's name; for several files, give a folder")
    copy = Copy(find_files(paths, ())[0], Path(output))
    kind, suffixes = ("photo", _PHOTOS_WRITTEN) if copy.is_photo else ("video", WRITTEN_SUFFIXES)
    if suffix_of(output) not in suffixes:
        endings = ", ".join(sorted(suffixes))
        raise FacestreamError(f"{output}: a {kind}'s name must end in {endings}")
    return copy


def _to_folder(path: str, output: str, keeps_its_name: bool) -> list[Copy]:
    if os.path.exists(output) and not os.path.isdir(output):
        raise FacestreamError(f"{output}: is not a folder, nor the name of a video or a photo")
    place, files = Path(os.path.abspath(path)), find_files([path], MEDIA_SUFFIXES)
    root = place if place.is_dir() and not keeps_its_name else place.parent
    if place.resolve() in Path(output).resolve().parents:  # Earlier copies are no originals.
        files = [f for f in files if not Path(f).resolve().is_relative_to(Path(output).resolve())]
    copies = []
    for file in files:
        target = Path(output, os.path.relpath(file, root))
        writable, otherwise = (
            (_PHOTOS_WRITTEN, ".png") if is_photo(file) else (WRITTEN_SUFFIXES, ".mp4")
        )
        is_writable = suffix_of(file) in writable
        copies.append(Copy(file, target if is_writable else Path(f"{target}{otherwise}")))
    return copies
