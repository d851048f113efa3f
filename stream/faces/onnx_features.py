"""Describes crops with the user's own network, of the kind that ArcFace and SFace are."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

import cv2
import numpy as np

from stream.core.errors import FacestreamError
from stream.faces.aligner import fit_poses
from stream.faces.crops import CROP_BRIGHTNESS, CROP_POINTS

INPUT_SIDE = 112
INPUT_POINTS = np.array([(38.3, 51.7), (73.5, 51.5), (56.0, 71.7), (41.5, 92.4), (70.7, 92.2)])
"""Where such a network expects the eyes, the nose and the corners of the mouth."""
PIXEL_RANGES = ((-1.0, 1.0), (0.0, 255.0))
"""What black and white are to it: ArcFace's way, and SFace's. Training finds out which."""
_CONTRAST = 1.6
"""A crop's evened light is flatter than the photos that such a network learned from."""

_POSE = fit_poses(CROP_POINTS, INPUT_POINTS[None])[0]
_CROP_TO_INPUT = _POSE.reshape(3, 2)[[1, 2, 0]].T.copy()


@dataclass(frozen=True, eq=False)
class OnnxFeatures:
    model: np.ndarray
    """The bytes of the ONNX file."""
    pixel_range: tuple[float, float]
    _loaded: threading.local = field(default_factory=threading.local)
    """OpenCV's networks keep their input, so each thread has its own."""

    def __call__(self, crops: np.ndarray) -> np.ndarray:
        try:
            if not hasattr(self._loaded, "network"):
                self._loaded.network = cv2.dnn.readNetFromONNX(self.model)
            return np.array([self._describe(crop) for crop in crops], np.float32)
        except cv2.error as error:
            raise FacestreamError(
                f"not an ONNX network that OpenCV runs on a 1×3×{INPUT_SIDE}×{INPUT_SIDE} picture"
            ) from error

    def _describe(self, crop: np.ndarray) -> np.ndarray:
        size, (black, white) = (INPUT_SIDE, INPUT_SIDE), self.pixel_range
        grey = cv2.warpAffine(crop, _CROP_TO_INPUT, size, borderMode=cv2.BORDER_REPLICATE)
        grey = np.clip(CROP_BRIGHTNESS + _CONTRAST * (grey - CROP_BRIGHTNESS), 0, 255)
        values = (black + grey * ((white - black) / 255)).astype(np.float32)
        self._loaded.network.setInput(np.tile(values, (1, 3, 1, 1)))
        return self._loaded.network.forward().flatten()
