"""Trains the five-point aligner."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cascades.backprop import Loss, falling_rates, fit, new_network
from cascades.chances import Chances
from cascades.convolution import CHANNEL_BLOCK
from cascades.patches import Pyramid, standardise
from cascades.training.degrade import degrade, obstruct
from cascades.training.examples import cut_out
from cascades.training.spots import Bank, Spots
from stream.core.errors import FacestreamError
from stream.faces.aligner import CONTEXT, MEAN_POINTS, POINT_UNIT, Aligner, fit_poses
from stream.training.labelled import read_boxes

POINT_COLUMNS = [
    f"{point}_{axis}"
    for point in ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
    for axis in "xy"
]
_MIRRORED = [1, 0, 2, 4, 3]
_CONVOLUTIONS = ((4, 2, 16), (3, 2, 32), (3, 1, 64), (4, 2, 64))
_STEPS = 50_000
_BATCH = 64
_HELD_BACK = 14
"""One face in this many measures the result."""
_MODEL_LABEL_WEIGHT = 0.25
"""A model's points are less exact than a person's."""


class LabelledFace(NamedTuple):
    picture: np.ndarray
    box: np.ndarray
    points: np.ndarray
    exact: bool
    """False where a model, not a person, placed the points."""


def read_faces(path: str) -> tuple[list[LabelledFace], list[LabelledFace]]:
    """The faces to train on, and the exactly labelled ones that are held back."""
    faces = []
    for row, grey, box in read_boxes(path, POINT_COLUMNS):
        points = np.array([row.number(column) for column in POINT_COLUMNS]).reshape(5, 2)
        picture, kept = cut_out(grey, box)
        points = (points - box[:2]) / box[2:] * kept[2:] + kept[:2]
        faces.append(LabelledFace(picture, kept, points, row["labelled_by"].lower() != "model"))
    if len(faces) < _HELD_BACK:
        raise FacestreamError(f"{path}: training needs at least {_HELD_BACK} faces")
    training = [face for index, face in enumerate(faces) if index % _HELD_BACK]
    return training, [face for face in faces[::_HELD_BACK] if face.exact]


def train_aligner(
    faces: list[LabelledFace], effort: float, seed: int, on_progress: Callable[[str, float], None]
) -> Aligner:
    rng = np.random.default_rng(seed)
    network = new_network((44, 44), _CONVOLUTIONS, (128, CHANNEL_BLOCK), rng)
    bank, points = Bank([face.picture for face in faces]), np.array([face.points for face in faces])
    boxed = Spots.of_boxes(np.arange(len(faces)), np.array([face.box for face in faces])).frames
    upright = fit_poses(MEAN_POINTS, points)
    chances = Chances(np.where([face.exact for face in faces], 1, _MODEL_LABEL_WEIGHT))

    def batch(own: np.random.Generator) -> tuple[np.ndarray, Loss]:
        chosen = chances.draw(_BATCH, own)
        second_look = own.random((_BATCH, 1)) < 0.6
        jitter = own.standard_normal((_BATCH, 5)) * np.where(second_look, 0.4, 1)
        mirrored = own.random(_BATCH) < 0.5
        spots = Spots(chosen, np.where(second_look, upright[chosen], boxed[chosen]))
        spots = spots.moved(0.07 * jitter[:, :2]).turned(0.25 * jitter[:, 2]).mirrored(mirrored)
        spots = spots.stretched(np.exp(0.09 * jitter[:, 3:4] + own.normal(0, 0.04, (_BATCH, 2))))
        truth = np.where(mirrored[:, None, None], points[chosen][:, _MIRRORED], points[chosen])
        in_box = (truth - spots.frames[:, None, :2]) @ np.linalg.inv(
            spots.frames[:, 2:].reshape(-1, 2, 2)
        )
        patches = bank.render(spots, CONTEXT, network.patch_shape)
        obstruct(patches, own, covered=0.25, cut=0.08)
        wanted = (in_box - MEAN_POINTS) / POINT_UNIT
        return standardise(degrade(patches, own)), lambda outputs: _loss_slope(outputs, wanted)

    rates = falling_rates(2e-3, max(round(_STEPS * effort), 200))
    shares = iter(np.linspace(0, 1, len(rates)))
    fit(network, batch, rates, rng, lambda: on_progress("aligner", next(shares)))
    return Aligner.of(network)


def _loss_slope(outputs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The distance of each point from its label, and the squared error of the doubt."""
    errors = outputs[:, :10].reshape(-1, 5, 2) - wanted
    distances = np.linalg.norm(errors, axis=2, keepdims=True)
    slope = np.zeros_like(outputs)
    slope[:, :10] = (errors / (distances + 0.03)).reshape(-1, 10)
    slope[:, 10] = 2 * (outputs[:, 10] - distances.mean(axis=(1, 2))).clip(-0.5, 0.5)
    return slope / len(outputs)


def mean_error(aligner: Aligner, faces: list[LabelledFace]) -> float:
    """The points' mean distance from their labels, as a share of the distance between the eyes."""
    errors = [
        np.linalg.norm(aligner(Pyramid(picture), box[None]).points[0] - points, axis=1).mean()
        / np.linalg.norm(points[0] - points[1])
        for picture, box, points, _ in faces
    ]
    return float(np.mean(errors))
