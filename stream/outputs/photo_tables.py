"""Runs folders of photos into a CSV."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from cascades.cascade import THRESHOLD, WEAK
from cascades.patches import Pyramid
from stream.core.progress_bar import progress_bar
from stream.core.results import Face
from stream.core.settings import Settings
from stream.faces.finder import load_finder
from stream.media.files import PHOTO_SUFFIXES, counting_passed_over, find_files
from stream.media.many_photos import map_files
from stream.media.photos import read_grey
from stream.outputs.tables import DetectionsCsv, IdentitiesCsv

if TYPE_CHECKING:
    from stream.store.gallery import Gallery

log = logging.getLogger(__name__)


def detect_to_csv(paths: Sequence[str], csv: str, settings: Settings, weak: bool) -> None:
    finder, threshold = load_finder(settings.cascade), WEAK if weak else THRESHOLD

    def detect(file: str) -> np.ndarray:
        pyramid = Pyramid(read_grey(file))
        return finder.upright(pyramid, settings.min_size, threshold, file).boxes_as_given()

    _fill(DetectionsCsv(csv), paths, detect)


def identify_to_csv(paths: Sequence[str], csv: str, gallery: Gallery, settings: Settings) -> None:
    from stream.faces.in_photos import describe_faces, name_faces

    finder = load_finder(settings.cascade, settings.aligner)
    roster = gallery.roster(settings.false_accept)
    roster.warn_if_empty()

    def identify(file: str) -> list[Face]:
        embed = roster.recogniser.embed
        described = describe_faces(read_grey(file), finder, embed, settings.min_size, file)
        return name_faces(described, roster.namer())

    _fill(IdentitiesCsv(csv), paths, identify)


def _fill(
    table: DetectionsCsv | IdentitiesCsv, paths: Sequence[str], work: Callable[[str], Any]
) -> None:
    with counting_passed_over() as passed_over:
        files, rows = find_files(paths, PHOTO_SUFFIXES), 0
    results = map_files(files, work)
    first = next(results)  # An earlier CSV is replaced only once a photo has proved usable.
    with table, progress_bar() as report:
        for photos, (file, found) in enumerate(chain([first], results), 1):
            table.write(file, found)
            rows += len(found)
            report(f"{photos} of {len(files)} photos", photos / len(files))
    log.info("Found %d in %d photo(s); wrote %s%s", rows, photos, table.path, passed_over)
