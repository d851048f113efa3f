"""Runs folders of photos into a CSV."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from cascades.cascade import THRESHOLD, WEAK
from stream.core.progress_bar import progress_bar
from stream.core.results import Face
from stream.core.settings import Settings
from stream.faces.finder import load_finder
from stream.media.many_photos import map_photos
from stream.media.photos import PHOTO_SUFFIXES, find_files
from stream.outputs.tables import DetectionsCsv, IdentitiesCsv

if TYPE_CHECKING:
    from stream.store.gallery import Gallery

log = logging.getLogger(__name__)


def detect_to_csv(paths: Sequence[str], csv: str, settings: Settings, weak: bool) -> None:
    cascade, threshold = load_finder(settings.cascade).cascade, WEAK if weak else THRESHOLD
    _fill(
        DetectionsCsv(csv), paths, lambda grey: cascade.detect(grey, settings.min_size, threshold)
    )


def identify_to_csv(paths: Sequence[str], csv: str, gallery: Gallery, settings: Settings) -> None:
    from stream.faces.in_photos import describe_faces, name_faces

    finder = load_finder(settings.cascade, settings.aligner)
    roster = gallery.roster(settings.false_accept)
    roster.warn_if_empty()

    def identify(grey: np.ndarray) -> list[Face]:
        described = describe_faces(grey, finder, roster.recogniser.embed, settings.min_size)
        return name_faces(described, roster.namer())

    _fill(IdentitiesCsv(csv), paths, identify)


def _fill(
    table: DetectionsCsv | IdentitiesCsv, paths: Sequence[str], work: Callable[[np.ndarray], Any]
) -> None:
    files, rows = find_files(paths, PHOTO_SUFFIXES), 0
    results = map_photos(files, work)
    first = next(results)  # An earlier CSV is replaced only once a photo has proved usable.
    with table, progress_bar() as report:
        for photos, (file, found) in enumerate(chain([first], results), 1):
            table.write(file, found)
            rows += len(found)
            report(f"{photos} of {len(files)} photos", photos / len(files))
    log.info("Found %d in %d photo(s); wrote %s", rows, photos, table.path)
