"""Reads each public set as scenes: a picture, the faces to learn, and the places to avoid."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from cascades.grouping import overlap
from stream.core.spreadsheet import read_table
from stream.media.photos import read_colour, read_grey
from stream.training.aligner import POINT_COLUMNS
from stream.training.face_set import held_back, labels
from stream.training.face_set.labels import Face, Guess, Labeller
from stream.training.labelled import BOX_COLUMNS, read_boxes

CLONES = {
    "Yusepp/YOLOv8-Face": "4ed272d",
    "derronqi/yolov8-face": "18f9fde",
    "X-zhangyang/Real-World-Masked-Face-Dataset": "b677285",
    "RlNZLER/Image-Text-Matching": "56a15d9",
    "EliSchwartz/imagenet-sample-images": "bc69043",
    "ShiqiYu/libfacedetection.train": "0047ac2",
}
"""The GitHub repositories that are read, and their commits. Each is expected under its name."""
LABELLER = "libfacedetection.train/onnx/yunet_n_dynamic.onnx"
_SURE = 0.8
"""The labeller's score from which a face that nobody labelled is learned."""
_LEAST_SIDE = 17
"""A smaller face is a blur that only its surroundings explain."""


class Scene(NamedTuple):
    grey: np.ndarray
    faces: list[Face]
    outlines: list[np.ndarray]
    """Of all that may be a face, however small or doubtful."""


def plain_backgrounds(data: Path) -> list[Path]:
    """But for WIDER's, which are blanked afresh from the whole photos."""
    photos = sorted((data / "backgrounds").glob("*/*"))
    return [each for each in photos if each.parent.name != "people-faces-blanked"]


def faces_with_points(data: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """But for WIDER's, which come from the whole photos and with their authors' boxes."""
    for row, grey, _ in read_boxes(str(data / "faces/faces.csv"), POINT_COLUMNS):
        if row["source"] != "wider-val":
            yield grey, np.array([row.number(column) for column in POINT_COLUMNS]).reshape(5, 2)


def profiles(data: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for photo in sorted((data / "profiles").glob("*.jpg")):
        if not held_back.is_held_profile(photo):
            thirty = np.loadtxt(photo.with_suffix(".txt"), delimiter=",")
            yield read_grey(photo), labels.profile_points(thirty)


def wider_labels(clones: Path) -> Iterator[tuple[Path, np.ndarray]]:
    for entry in (clones / "yolov8-face/data/widerface/val/label.txt").read_text().split("# ")[1:]:
        name, *rows = entry.strip().splitlines()
        outlines = np.array([row.split()[:4] for row in rows], float).reshape(-1, 4)
        yield clones / "YOLOv8-Face/WIDER_val/images" / name, outlines[outlines[:, 2:].min(1) > 0]


def wider(clones: Path, label: Labeller) -> Iterator[Scene]:
    """Leaves out a face that the labeller cannot see at all: most show only a forehead."""
    for photo, outlines in wider_labels(clones):
        grey, guesses = _looked_at(photo, label)
        faces = [
            Face(labels.FOREHEAD_TO_CHIN.squared(outline), guess.points)
            for outline in outlines
            if (guess := _guess_at(outline, guesses))
        ]
        unlabelled = [guess.outline for guess in guesses if guess.score > 0.6]
        yield Scene(grey, _large(faces), [*outlines, *unlabelled])


def mask_labels(data: Path) -> Iterator[tuple[Path, np.ndarray]]:
    table = read_table(str(data / "masks/boxes.csv"), ("file", *BOX_COLUMNS))
    for name, rows in groupby(table, lambda row: row["file"]):
        boxes = [[row.number(column) for column in BOX_COLUMNS] for row in rows]
        yield data / "masks" / name, np.array(boxes)


def mask_scenes(data: Path) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    for photo, outlines in mask_labels(data):
        if not held_back.is_held_mask_scene(photo):
            boxes = map(labels.BROWS_TO_CHIN.squared, outlines)
            yield read_grey(photo), [box for box in boxes if box[2] >= _LEAST_SIDE]


def unlabelled(photos: list[Path], label: Labeller, longest: int) -> Iterator[Scene]:
    """The labeller sees each photo at `longest` pixels."""
    for photo in photos:
        grey, guesses = _looked_at(photo, label, longest / max(read_grey(photo).shape))
        faces = [
            Face(labels.FOREHEAD_TO_CHIN.squared(guess.outline), guess.points)
            for guess in guesses
            if guess.score >= _SURE
        ]
        yield Scene(grey, _large(faces), [guess.outline for guess in guesses])


def _looked_at(photo: Path, label: Labeller, zoom: float = 1) -> tuple[np.ndarray, list[Guess]]:
    return read_grey(photo), label(cv2.cvtColor(read_colour(photo), cv2.COLOR_RGB2BGR), zoom)


def _guess_at(outline: np.ndarray, guesses: list[Guess]) -> Guess | None:
    near = (guess for guess in guesses if overlap(guess.outline, outline)[0] >= 0.4)
    return next(near, None)


def _large(faces: list[Face]) -> list[Face]:
    return [face for face in faces if face.box[2] >= _LEAST_SIDE]
