"""A face in colour and with room around it: enough for any later recogniser to start from."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from stream.faces.crops import crop_poses

_SIDE = 224
_STEP = 0.8
"""Pixels of a 112×92 crop to one of these, so they are finer, and show twice its width."""
_JPEG_QUALITY = 92
"""About 15 kB a face."""


class WideCrop(NamedTuple):
    jpeg: bytes
    points: np.ndarray
    """(5, 2) float32, in its own pixels."""

    @staticmethod
    def stored(jpeg: bytes, points: bytes) -> WideCrop:
        return WideCrop(jpeg, np.frombuffer(points, np.float32).reshape(5, 2))

    @staticmethod
    def cut(colour: np.ndarray, points: np.ndarray) -> WideCrop:
        """From a BGR picture and the five points of a face in it."""
        centre, right, down = crop_poses(points[None])[0].reshape(3, 2)
        axes = _STEP * np.column_stack([right, down])
        own_points = np.linalg.solve(axes, (points - centre).T).T + _SIDE / 2
        # Cut at the picture's own fineness and then shrunk, so that a large face is not aliased.
        fineness = int(np.clip(np.ceil(np.hypot(*axes[:, 0])), 1, 8))
        side, fine_axes = _SIDE * fineness, axes / fineness
        warp = np.column_stack([fine_axes, centre - 0.5 - fine_axes.sum(axis=1) * (side - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        fine = cv2.warpAffine(colour, warp, (side, side), None, flags, cv2.BORDER_REPLICATE)
        wide = cv2.resize(fine, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", wide, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1]
        return WideCrop(jpeg.tobytes(), own_points.astype(np.float32))
