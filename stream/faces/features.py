"""Ways to describe a crop as a row of numbers, before PCA and LDA."""

from collections.abc import Callable

import cv2
import numpy as np

from cascades.jit import kernel
from stream.faces.crops import CROP_SHAPE

HALF_SHAPE = (CROP_SHAPE[0] // 2, CROP_SHAPE[1] // 2)

_CELL = 8
_CELL_OF_PIXEL = np.add.outer(
    np.arange(CROP_SHAPE[0]) // _CELL * 12, (np.arange(CROP_SHAPE[1]) + 2) // _CELL
)
_RING = ((-2, -2), (-2, 0), (-2, 2), (0, 2), (2, 2), (2, 0), (2, -2), (0, -2))
_BARS = [np.array([[-1] * 3, [0] * 3, [1] * 3]), np.array([[0, -1, -1], [1, 1, -1], [0, 1, 0]])]
_HIT_OR_MISS = [np.ascontiguousarray(np.rot90(bar, turn)) for bar in _BARS for turn in range(4)]


@kernel
def network_input(crops: np.ndarray) -> np.ndarray:
    """Crops at half size, with about zero mean and unit contrast."""
    halves = np.empty((len(crops), *HALF_SHAPE), np.float32)
    for index in range(len(crops)):
        for y in range(HALF_SHAPE[0]):
            upper, lower = crops[index, 2 * y], crops[index, 2 * y + 1]
            for x in range(HALF_SHAPE[1]):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                halves[index, y, x] = np.float32(total) * np.float32(1 / 200) - np.float32(2.6)
    return halves


def _pixels(crop: np.ndarray) -> np.ndarray:
    return crop.ravel() / np.float32(255)


def _morphology(crop: np.ndarray) -> np.ndarray:
    """Grey and binary dilation and erosion at four scales, and hit-or-miss edges and corners."""
    light = (crop > cv2.blur(crop, (15, 15))) * np.uint8(255)
    maps = [cv2.morphologyEx(light, cv2.MORPH_HITMISS, pattern) for pattern in _HIT_OR_MISS]
    for side in (3, 5, 9, 13):
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        maps += [cv2.dilate(crop, disc) - crop, crop - cv2.erode(crop, disc)]
        maps += [cv2.dilate(light, disc) // 4, cv2.erode(light, disc) // 4]
    pooled = [cv2.resize(each, (15, 18), interpolation=cv2.INTER_AREA) for each in maps]
    return np.sqrt(np.ravel(pooled) / np.float32(255))


def _histograms(crop: np.ndarray) -> np.ndarray:
    """For each cell, gradient directions and the two halves of a local binary pattern."""
    smooth = cv2.GaussianBlur(crop.astype(np.float32), (0, 0), 0.8)
    strength, angle = cv2.cartToPolar(*(cv2.Sobel(smooth, -1, dx, 1 - dx) for dx in (1, 0)))
    brighter = [np.roll(smooth, step, (0, 1)) > smooth for step in _RING]
    patterns = [sum(bit << at for at, bit in enumerate(brighter[first::2])) for first in (0, 1)]
    histograms = []
    for bins, weights in ((angle * 8 / np.pi % 16, strength + 1), *((p, None) for p in patterns)):
        slots = (_CELL_OF_PIXEL * 16 + np.asarray(bins, int)).ravel()
        counts = np.bincount(slots, None if weights is None else weights.ravel(), 14 * 12 * 16)
        cells = counts.reshape(-1, 16)
        histograms.append(np.sqrt(cells / cells.sum(axis=1, keepdims=True)))
    return np.ravel(histograms).astype(np.float32)


DESIGNED_FEATURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "pixels": _pixels,
    "morphology": _morphology,
    "histograms": _histograms,
}


def designed_features(kind: str, crops: np.ndarray) -> np.ndarray:
    """Features of any kind but "learned", which come from a network."""
    return np.array([DESIGNED_FEATURES[kind](crop) for crop in crops])
