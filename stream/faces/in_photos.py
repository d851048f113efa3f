"""Describes, names and compares the faces in single pictures."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from cascades.detection import Detection
from cascades.patches import Pyramid
from stream.core.results import UNKNOWN, Box, Face
from stream.faces.calibration import Calibration
from stream.faces.crops import cut_crops
from stream.faces.finder import FaceFinder
from stream.faces.naming import Namer
from stream.faces.recogniser import Embedder

_SCENE = (16, 16)
_SAME_SCENE = 0.6
"""Two thumbnails of one room correlate better than this, whoever stands in it."""


class Description(NamedTuple):
    box: Box
    points: np.ndarray
    """(5, 2): the eyes, the nose and the corners of the mouth, the picture's left first."""
    embedding: np.ndarray
    """Of unit length. The product of two is their cosine."""
    is_whole: bool
    """Both eyes are inside the picture."""
    quality: float
    """From 0 to 1: lower for a small, turned or covered face."""


class Verification(NamedTuple):
    same: bool
    score: float
    """The chance that two different people would match less well."""


def describe_faces(
    grey: np.ndarray, finder: FaceFinder, embed: Embedder, min_size: float, name: str = ""
) -> list[Description]:
    return [face for face, _ in describe_crops(grey, finder, embed, min_size, name)]


def describe_crops(
    grey: np.ndarray, finder: FaceFinder, embed: Embedder, min_size: float, name: str = ""
) -> list[tuple[Description, np.ndarray]]:
    pyramid = Pyramid(grey)
    aligned = finder.faces_in_photo(pyramid, min_size, name)
    if not len(aligned.boxes):
        return []
    embeddings = embed.mirror_averaged(crops := cut_crops(pyramid, aligned.points))
    boxes = map(Box.of, Detection.from_rows(aligned.boxes))
    is_whole = (aligned.whole & finder.finds_faces).tolist()
    faces = map(Description, boxes, aligned.points, embeddings, is_whole, aligned.quality.tolist())
    return list(zip(faces, crops, strict=True))


def name_faces(described: list[Description], namer: Namer) -> list[Face]:
    """No name is given twice: it goes to the better match."""
    faces, given = [Face(each.box) for each in described], set()
    verdicts = {
        at: namer.verdict(d.embedding, d.quality) for at, d in enumerate(described) if d.is_whole
    }
    for at in sorted(verdicts, key=lambda at: -verdicts[at].similarity):
        name = namer.name(verdicts[at])
        faces[at] = Face(faces[at].box, UNKNOWN if name in given else name, verdicts[at].score)
        given.add(name)
    return faces


def compare(
    cosine: float, one_camera: bool, calibration: Calibration, false_accept: float
) -> Verification:
    """Pictures that are not plainly from one camera still may be, so get half the hard case."""
    standing = calibration.hard_standing(cosine)
    if not one_camera:
        spread = (calibration.least_spread + calibration.hard_spread) / 2
        standing = (cosine - calibration.hard_mean / 2) / spread
    score = calibration.score(standing, 1)
    return Verification(1 - score <= false_accept, score)


def show_one_scene(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two grey pictures have the size and the surroundings of one fixed camera."""
    if one.shape != other.shape:
        return False
    small = [cv2.resize(each, _SCENE, interpolation=cv2.INTER_AREA) for each in (one, other)]
    return bool(cv2.matchTemplate(*small, cv2.TM_CCOEFF_NORMED)[0, 0] > _SAME_SCENE)
