"""Finds five points on a face: the eyes, the nose tip and the mouth's corners, left first."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cascades.fixed_point import FixedNetwork
from cascades.jit import kernel
from cascades.network import Network
from cascades.patches import Pyramid, box_poses, standardise
from cascades.storage import read_model, write_model

SHIPPED_ALIGNER = Path(__file__).with_name("models") / "aligner.npz"
KIND = "aligner"
CONTEXT = 1.25
"""How much wider than the box the network's patch is."""
POINT_UNIT = 0.1
"""The network gives each point's offset from MEAN_POINTS in this share of the box."""
MEAN_POINTS = np.array([(-0.2, -0.19), (0.2, -0.19), (0, 0.04), (-0.16, 0.235), (0.16, 0.235)])
"""From a box's centre, in box sides."""
_LARGEST_VALUE = 32
"""In the network's maps, which reach about 10."""


class Landmarks(NamedTuple):
    points: np.ndarray
    """(faces, 5, 2)."""
    doubt: np.ndarray
    """The error that the aligner expects of itself, as a share of each face's width."""


class Aligner(NamedTuple):
    network: FixedNetwork
    typical_doubt: float
    """Its doubt about a clear face. More than this lowers a face's quality."""

    @staticmethod
    def of(network: Network, typical_doubt: float = 0.03) -> Aligner:
        return Aligner(FixedNetwork.of(network, _LARGEST_VALUE), typical_doubt)

    def __call__(self, pyramid: Pyramid, boxes: np.ndarray) -> Landmarks:
        """Looks twice: at each box, then at the face set upright by the first look."""
        shape = self.network.patch_shape
        poses = box_poses(boxes, CONTEXT, shape)
        for _ in range(2):
            outputs = self.network(standardise(pyramid.patches(poses, shape)))
            points, poses = _place_points(outputs, poses, shape[0] / CONTEXT)
        return Landmarks(points, outputs[:, 10] * POINT_UNIT)

    def save(self, path: str | Path) -> None:
        doubt = {"typical_doubt": np.array([self.typical_doubt])}
        write_model(path, KIND, self.network.exact.to_arrays("points") | doubt)

    @staticmethod
    def load(path: str | Path = SHIPPED_ALIGNER) -> Aligner:
        def build(arrays: Mapping[str, np.ndarray]) -> Aligner:
            doubt = map(float, arrays.get("typical_doubt", ()))
            return Aligner.of(Network.from_arrays(arrays, "points"), *doubt)

        return read_model(path, KIND, build)


@kernel
def fit_poses(template: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each face, the shift, turn and scale that lay the template closest to its points."""
    poses = np.empty((len(points), 6))
    for face in range(len(points)):
        source_mean = target_mean = product = 0j
        power = 0.0
        for index in range(5):
            source = complex(template[index, 0], template[index, 1])
            target = complex(points[face, index, 0], points[face, index, 1])
            source_mean += source / 5
            target_mean += target / 5
            product += source.conjugate() * target / 5
            power += abs(source) ** 2 / 5
        step = (product - source_mean.conjugate() * target_mean) / (power - abs(source_mean) ** 2)
        centre = target_mean - step * source_mean
        poses[face] = centre.real, centre.imag, step.real, step.imag, -step.imag, step.real
    return poses


@kernel
def _place_points(
    outputs: np.ndarray, poses: np.ndarray, box_pixels: float
) -> tuple[np.ndarray, np.ndarray]:
    points = np.empty((len(poses), 5, 2))
    for face, pose in enumerate(poses):
        for index in range(5):
            x = (MEAN_POINTS[index, 0] + POINT_UNIT * outputs[face, 2 * index]) * box_pixels
            y = (MEAN_POINTS[index, 1] + POINT_UNIT * outputs[face, 2 * index + 1]) * box_pixels
            for axis in range(2):
                points[face, index, axis] = pose[axis] + x * pose[2 + axis] + y * pose[4 + axis]
    return points, fit_poses(MEAN_POINTS * box_pixels, points)
