"""Reads training examples: a CSV of boxes, a folder of crops, a folder of backgrounds."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from cascades.training.examples import Example, cut_out, paste
from stream.core.spreadsheet import Row, read_table
from stream.media.files import PHOTO_SUFFIXES, find_files
from stream.media.many_photos import read_photos
from stream.media.photos import read_grey

BOX_COLUMNS = ("x", "y", "w", "h")
_BACKGROUND_PIXELS = 1_000_000
_ALL_BACKGROUND_PIXELS = 1_500_000_000


def read_backgrounds(paths: Sequence[str]) -> list[np.ndarray]:
    files = find_files(paths, PHOTO_SUFFIXES)
    most = min(_BACKGROUND_PIXELS, _ALL_BACKGROUND_PIXELS / len(files))

    def shrunk(grey: np.ndarray) -> np.ndarray:
        scale = np.sqrt(most / grey.size)
        if scale >= 1:
            return grey
        return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    return [shrunk(grey) for _, grey in read_photos(files)]


def read_objects(path: str, backgrounds: Sequence[np.ndarray]) -> list[Example]:
    if not os.path.isdir(path):
        return [cut_out(grey, box) for _, grey, box in read_boxes(path)]
    rng, crops = np.random.default_rng(0), read_photos(find_files([path], PHOTO_SUFFIXES))
    return [paste(crop, backgrounds[int(rng.integers(len(backgrounds)))], rng) for _, crop in crops]


def read_boxes(
    path: str, more_columns: Sequence[str] = ()
) -> Iterator[tuple[Row, np.ndarray, np.ndarray]]:
    """Each row with its picture, which is named relative to the CSV, and its box."""
    table = read_table(path, ("file", *BOX_COLUMNS, *more_columns))
    for file, rows in groupby(table, lambda row: row["file"].replace("\\", "/")):
        grey = None
        for row in rows:
            if not (Path(path).parent / file).is_file():
                raise row.error(f"no picture {file!r}; paths count from the CSV's folder")
            grey = read_grey(Path(path).parent / file) if grey is None else grey
            box = np.array([row.number(column) for column in BOX_COLUMNS])
            centre = box[:2] + box[2:] / 2
            if box[2:].min() < 2:
                raise row.error("w and h must be at least 2; they count pixels")
            if (centre < 0).any() or (centre > grey.shape[::-1]).any():
                raise row.error(f"the box lies outside {file}, of {grey.shape[1]}×{grey.shape[0]}")
            yield row, grey, box
