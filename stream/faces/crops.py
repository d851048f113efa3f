"""Normalises a face to a 112×92 grey crop: eyes and mouth in fixed places, the light evened."""

import numpy as np

from cascades.jit import summing_kernel
from cascades.patches import Pyramid
from stream.faces.aligner import fit_poses

CROP_SHAPE = (112, 92)
CROP_POINTS = np.array([(27, 42), (65, 42), (46, 64), (31, 83), (61, 83)], float)
CROP_BRIGHTNESS = 140.0
"""The mean of the face in every crop."""
_FROM_CENTRE = CROP_POINTS - (CROP_SHAPE[1] / 2, CROP_SHAPE[0] / 2)
# The part of the crop that is face, whatever the hair and background:
_TOP = 28
_BOTTOM = 96
_LEFT = 16
_RIGHT = 76
_BLOCK = 4
"""Sharpness is judged on blocks this wide, which average a camera's noise away."""
_SMEARED = 7.0
"""The detail, in grey levels, of a face that is past recognising."""
_SHARP = 16.0
"""The same of an ordinary face, in any group of people."""


def crop_poses(points: np.ndarray) -> np.ndarray:
    return fit_poses(_FROM_CENTRE, points)


def cut_crops(pyramid: Pyramid, points: np.ndarray) -> np.ndarray:
    return even_light(pyramid.patches(crop_poses(points), CROP_SHAPE))


@summing_kernel
def even_light(patches: np.ndarray) -> np.ndarray:
    """Divides out light that comes from one side, then sets a standard brightness and contrast."""
    crops = np.empty(patches.shape, np.uint8)
    single, middle, area = np.float32, (_LEFT + _RIGHT) // 2, (_BOTTOM - _TOP) * (_RIGHT - _LEFT)
    gains = np.empty(CROP_SHAPE[1], np.float32)
    for index in range(len(patches)):
        patch = patches[index]
        left = right = single(area)
        for y in range(_TOP, _BOTTOM):
            for x in range(_LEFT, middle):
                left += patch[y, x]
                right += patch[y, x + middle - _LEFT]
        for x in range(len(gains)):
            side = (min(max(x + 0.5, _LEFT), _RIGHT) - middle) / (middle - _LEFT)
            gains[x] = (left / right) ** (0.7 * side)
        total = power = single(0)
        for y in range(_TOP, _BOTTOM):
            for x in range(_LEFT, _RIGHT):
                total += patch[y, x] * gains[x]
                power += (patch[y, x] * gains[x]) ** 2
        mean = total / single(area)
        contrast = single(34 / (np.sqrt(np.abs(power / area - mean * mean)) + 1))
        for y in range(CROP_SHAPE[0]):
            for x in range(CROP_SHAPE[1]):
                value = (patch[y, x] * gains[x] - mean) * contrast + single(CROP_BRIGHTNESS + 0.5)
                crops[index, y, x] = np.int32(min(max(value, single(0)), single(255)))
    return crops


@summing_kernel
def sharpness(crops: np.ndarray) -> np.ndarray:
    """From 0 for a face that is smeared by motion or out of focus, to 1 for an ordinary one."""
    rows, columns = (_BOTTOM - _TOP) // _BLOCK, (_RIGHT - _LEFT) // _BLOCK
    shares = np.empty(len(crops))
    for index in range(len(crops)):
        blocks = np.zeros((rows, columns), np.float32)
        for y in range(rows * _BLOCK):
            for x in range(columns * _BLOCK):
                blocks[y // _BLOCK, x // _BLOCK] += crops[index, _TOP + y, _LEFT + x]
        detail = np.sqrt(_mean_bend(blocks) * _mean_bend(blocks.T)) / _BLOCK**2
        shares[index] = min(max((detail - _SMEARED) / (_SHARP - _SMEARED), 0), 1)
    return shares


@summing_kernel
def _mean_bend(blocks: np.ndarray) -> float:
    """The mean size of the second difference along the rows."""
    total, (rows, columns) = 0.0, blocks.shape
    for y in range(rows):
        for x in range(1, columns - 1):
            total += abs(blocks[y, x - 1] - 2 * blocks[y, x] + blocks[y, x + 1])
    return total / (rows * (columns - 2))
