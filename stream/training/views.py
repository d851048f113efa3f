"""Keeps training faces small and with a margin, and shows them as many cameras would."""

import cv2
import numpy as np

from cascades.patches import Pyramid
from cascades.training.degrade import degrade, obstruct
from stream.faces.crops import CROP_SHAPE, crop_poses, even_light

WIDE_SHAPE = (80, 72)
_WIDE_STEP = 1.6
"""Crop pixels to one pixel of a wide crop."""
_FACES_A_CAMERA = 16
"""They share one simulated camera, which is much quicker than one each."""


def wide_crop(pyramid: Pyramid, points: np.ndarray) -> np.ndarray:
    poses = crop_poses(points)
    poses[:, 2:] *= _WIDE_STEP
    return np.rint(pyramid.patches(poses, WIDE_SHAPE)[0]).astype(np.uint8)


def plain_views(wide: np.ndarray) -> np.ndarray:
    """The ordinary crops of wide crops."""
    parts = [wide[at : at + 64] for at in range(0, len(wide), 64)]
    return np.concatenate([even_light(_recrop(part, np.zeros((len(part), 5)))) for part in parts])


def varied_views(wide: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Crops that are misaligned, mirrored, shrunk, compressed, dimmed or partly covered."""
    crops = []
    for at in range(0, len(wide), _FACES_A_CAMERA):
        faces = wide[at : at + _FACES_A_CAMERA]
        if rng.random() < 0.7:
            faces = _through_camera(faces, rng)
        patches = _recrop(faces, rng.standard_normal((len(faces), 5)))
        obstruct(patches, rng, covered=0.2, cut=0.02)
        crops.append(even_light(patches))
    joined = np.concatenate(crops)
    mirrored = rng.random(len(joined)) < 0.5
    joined[mirrored] = joined[mirrored, :, ::-1]
    return joined


def _through_camera(faces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    zoom = min(rng.uniform(0.35, 1.4), 1)
    height, width = (round(side * zoom) for side in WIDE_SHAPE)
    strip = faces.reshape(-1, WIDE_SHAPE[1])
    strip = cv2.resize(strip, (width, height * len(faces)), interpolation=cv2.INTER_AREA)
    patches = degrade(strip.reshape(-1, height, width).astype(np.float32), rng)
    strip = patches.reshape(-1, width).astype(np.uint8)
    if rng.random() < 0.4:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90)))
        strip = cv2.imdecode(cv2.imencode(".jpg", strip, quality)[1], cv2.IMREAD_GRAYSCALE)
    return strip.reshape(-1, height, width)


def _recrop(faces: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    count, height, width = faces.shape
    turn, scale = 0.04 * jitter[:, 2], np.exp(0.035 * jitter[:, 3]) / _WIDE_STEP
    across, down = scale * np.exp(0.015 * jitter[:, 4]), scale
    centre = np.array(WIDE_SHAPE[::-1]) / 2 + 1.1 * jitter[:, :2]
    centre[:, 1] += np.arange(count) * WIDE_SHAPE[0]
    cos, sin = np.cos(turn), np.sin(turn)
    poses = np.column_stack([centre, across * cos, across * sin, -down * sin, down * cos])
    poses *= (width / WIDE_SHAPE[1], height / WIDE_SHAPE[0]) * 3
    return Pyramid(faces.reshape(-1, width)).patches(poses, CROP_SHAPE)
