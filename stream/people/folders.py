"""Works out whose photos and videos are where."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from stream.core.errors import FacestreamError
from stream.media.files import PHOTO_SUFFIXES, find_files
from stream.people.portraits import photo_portraits

log = logging.getLogger(__name__)


def files_by_person(folders: Sequence[str], suffixes: Collection[str]) -> dict[str, list[str]]:
    """Each of `folders` holds a folder for each person, or is one person's folder."""
    people: dict[str, list[str]] = defaultdict(list)
    for folder in folders:
        files = find_files([folder], suffixes)
        if not os.path.isdir(folder):
            raise FacestreamError(f"{folder}: say who this is with --name, or give a folder")
        places = {file: Path(os.path.relpath(file, folder)).parts for file in files}
        loose = [file for file in files if len(places[file]) == 1]
        if len(loose) == len(files):
            people[Path(os.path.abspath(folder)).name] += files
            continue
        if 2 * len(loose) > len(files):
            raise FacestreamError(
                f"{folder}: holds both photos and folders of photos. If they all show one "
                "person, say who with --name; otherwise put each photo in its person's folder"
            )
        for file in files:
            if len(places[file]) == 1:
                log.warning("skipped %s: it is in nobody's folder", file)
            else:
                people[places[file][0]].append(file)
    return dict(people)


def read_crops(folder: str) -> tuple[np.ndarray, list[str]]:
    """The 112×92 crop of each usable photo, and the name of its person."""
    people = files_by_person([folder], PHOTO_SUFFIXES)
    owners = {file: name for name, files in people.items() for file in files}
    crops = dict(photo_portraits(list(owners)))
    return np.array(list(crops.values())), [owners[file] for file in crops]
