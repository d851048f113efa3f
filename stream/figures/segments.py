"""Segments a picture by K-means on its colours."""

from typing import NamedTuple

import numpy as np

from stream.maths.groups import sum_by_group
from stream.maths.kmeans import fit_kmeans, nearest_centres

_MOST_COLOURS_TO_FIT = 1 << 14
_PIXELS_AT_A_TIME = 1 << 16


class Segments(NamedTuple):
    labels: np.ndarray
    """Each pixel's row in `palette`, as uint8."""
    palette: np.ndarray
    """Rows of uint8 red, green and blue, the commonest first."""
    shares: np.ndarray


def segment_colours(picture: np.ndarray, count: int) -> Segments:
    """Give each pixel of an RGB picture the nearest of `count` colours, or fewer if it has fewer.

    The work is done once for each distinct colour, of which a photo has far fewer than pixels.
    """
    codes = _colour_codes(picture.reshape(-1, 3))
    distinct, pixel_counts = np.unique(codes, return_counts=True)
    colours = distinct.view(np.uint8).reshape(-1, 4)[:, :3].astype(np.float32)
    rows, weights = _pooled(distinct, colours, pixel_counts)
    restarts = 3 if count <= 16 else 1
    centres = fit_kmeans(rows, count, weights, restarts=restarts, max_iterations=50).centres
    palette = np.rint(centres).astype(np.float32)
    nearest = nearest_centres(colours, palette)
    shares = np.bincount(nearest, pixel_counts, len(palette)) / len(codes)
    order = np.argsort(-shares, kind="stable")
    label_of_code = np.zeros(1 << 24, np.uint8)
    label_of_code[distinct] = np.argsort(order)[nearest]
    order = order[shares[order] > 0]
    labels = label_of_code[codes].reshape(picture.shape[:2])
    return Segments(labels, palette[order].astype(np.uint8), shares[order])


def _colour_codes(pixels: np.ndarray) -> np.ndarray:
    """Each pixel as one number, with red in its lowest byte."""
    codes = np.empty(len(pixels), "<u4")
    for first in range(0, len(pixels), _PIXELS_AT_A_TIME):
        red, green, blue = pixels[first : first + _PIXELS_AT_A_TIME].T.astype(np.uint32, order="C")
        codes[first : first + _PIXELS_AT_A_TIME] = red | green << 8 | blue << 16
    return codes


def _pooled(
    codes: np.ndarray, colours: np.ndarray, pixel_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Few enough weighted colours to fit quickly: the means of ever larger cubes of RGB space."""
    weights: np.ndarray = pixel_counts.astype(np.float64)
    bits = 0
    while len(codes) > _MOST_COLOURS_TO_FIT:
        bits += 1 if bits else 2
        mask = (0xFF << bits & 0xFF) * 0x010101
        codes, cubes = np.unique(codes & mask, return_inverse=True)
        sums = sum_by_group(colours * weights[:, None], cubes, len(codes))
        weights = np.bincount(cubes, weights)
        colours = (sums / weights[:, None]).astype(np.float32)
    return colours, weights
