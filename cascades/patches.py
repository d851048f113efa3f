"""Cuts patches of any position, size and tilt out of a picture.

A pose is six numbers: the patch's centre (x, y) in the picture, the picture vector that one
pixel to the right in the patch spans, and the vector that one pixel down spans. A picture's
pixel (0, 0) covers the square from 0 to 1.
"""

import cv2
import numba
import numpy as np

from cascades.jit import ANY_GREY, kernel, kernel_for, summing_kernel
from cascades.resampling import MOST_STEP, resampled

_NOISE_FLOOR = 2.0
"""Keeps a blank patch's noise from being stretched to full contrast."""


class Pyramid:
    """A grey picture and its halvings, each made when first needed."""

    def __init__(self, grey: np.ndarray) -> None:
        if grey.ndim != 2 or grey.dtype != np.uint8 or not grey.size:
            raise ValueError(f"expected a 2-D uint8 picture, not {grey.dtype} {grey.shape}")
        self.height, self.width = grey.shape
        self.deepest = min(grey.shape).bit_length() - 1
        self._octaves = [grey if grey.strides[1] == 1 else np.ascontiguousarray(grey)]

    def octave(self, halvings: int) -> np.ndarray:
        while len(self._octaves) <= halvings:
            last = self._octaves[-1]
            height, width = last.shape[0] // 2, last.shape[1] // 2
            even = last[: 2 * height, : 2 * width]
            self._octaves.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        return self._octaves[halvings]

    def patches(self, poses: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """float32 brightness, shaped (count, height, width). The picture's edge is repeated."""
        out = np.empty((len(poses), *shape), np.float32)
        octaves = octaves_for(poses, self.deepest)
        for halvings in set(octaves.tolist()):
            _sample_octave(self.octave(halvings), halvings, octaves, poses, out)
        return out

    def upright(self, boxes: np.ndarray, context: float, shape: tuple[int, int]) -> np.ndarray:
        """Standardised patches of (x, y, w, h) boxes, each enlarged `context` times."""
        out, poses = np.empty((len(boxes), *shape), np.float32), box_poses(boxes, context, shape)
        octaves = octaves_for(poses, self.deepest)
        for halvings in set(octaves.tolist()):
            _resample_octave(self.octave(halvings), halvings, octaves, poses, out)
        return out


@kernel
def octaves_for(poses: np.ndarray, deepest: int) -> np.ndarray:
    """The octave in which a patch steps 0.8 to 1.6 pixels: sharp, yet hardly aliased."""
    octaves = np.zeros(len(poses), np.int64)
    for index, pose in enumerate(poses):
        step = np.sqrt(abs(pose[2] * pose[5] - pose[3] * pose[4]))
        step = max(step, abs(pose[2]) * 1.6 / MOST_STEP)
        while step >= 1.6 and octaves[index] < deepest:
            step /= 2
            octaves[index] += 1
    return octaves


@kernel_for(ANY_GREY, numba.int64, numba.float64[::1], numba.float32[:, ::1])
def sample(octave: np.ndarray, halvings: int, pose: np.ndarray, out: np.ndarray) -> None:
    """Bilinear, in fixed point."""
    height, width = out.shape
    one = 1 << 16
    unit = one / (1 << halvings)
    right_x, right_y, down_x, down_y = pose[2], pose[3], pose[4], pose[5]
    left = (pose[0] - right_x * (width - 1) / 2 - down_x * (height - 1) / 2) * unit - one / 2
    top = (pose[1] - right_y * (width - 1) / 2 - down_y * (height - 1) / 2) * unit - one / 2
    step_x, step_y = int(right_x * unit), int(right_y * unit)
    # Stopping a hair short of the last pixel keeps its neighbour inside the picture.
    last_x = max((octave.shape[1] - 1) * one - 1, 0)
    last_y = max((octave.shape[0] - 1) * one - 1, 0)
    next_x, next_y = np.uint64(last_x > 0), np.uint64(last_y > 0)
    for row in range(height):
        at_x, at_y = int(left + row * down_x * unit), int(top + row * down_y * unit)
        for column in range(width):
            x, y = min(max(at_x, 0), last_x), min(max(at_y, 0), last_y)
            x0, y0, part_x, part_y = np.uint64(x >> 16), np.uint64(y >> 16), x & 65535, y & 65535
            a, b = np.int64(octave[y0, x0]), np.int64(octave[y0, x0 + next_x])
            c, d = np.int64(octave[y0 + next_y, x0]), np.int64(octave[y0 + next_y, x0 + next_x])
            upper, lower = (a << 16) + (b - a) * part_x, (c << 16) + (d - c) * part_x
            out[row, column] = np.float32((upper << 16) + (lower - upper) * part_y) * np.float32(
                2.0**-32
            )
            at_x += step_x
            at_y += step_y


@kernel_for(
    ANY_GREY, numba.int64, numba.int64[::1], numba.float64[:, ::1], numba.float32[:, :, ::1]
)
def _sample_octave(
    octave: np.ndarray, halvings: int, octaves: np.ndarray, poses: np.ndarray, out: np.ndarray
) -> None:
    for index in range(len(poses)):
        if octaves[index] == halvings:
            sample(octave, halvings, poses[index], out[index])


@summing_kernel
def standardise(patches: np.ndarray) -> np.ndarray:
    """Gives each patch zero mean and unit contrast, in place."""
    for index in range(len(patches)):
        values = patches[index].ravel()
        total = spread = np.float32(0)
        for at in range(len(values)):
            total += values[at]
        mean = total / np.float32(len(values))
        for at in range(len(values)):
            spread += (values[at] - mean) * (values[at] - mean)
        gain = np.float32(1 / (np.sqrt(spread / len(values)) + _NOISE_FLOOR))
        for at in range(len(values)):
            values[at] = (values[at] - mean) * gain
    return patches


@kernel
def box_poses(boxes: np.ndarray, context: float, shape: tuple[int, int]) -> np.ndarray:
    """Upright poses that show each (x, y, w, h) box, enlarged `context` times."""
    poses = np.zeros((len(boxes), 6))
    for index in range(len(boxes)):
        x, y, w, h = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        poses[index, 0], poses[index, 1] = x + w / 2, y + h / 2
        poses[index, 2], poses[index, 5] = w * context / shape[1], h * context / shape[0]
    return poses


@kernel_for(
    ANY_GREY, numba.int64, numba.int64[::1], numba.float64[:, ::1], numba.float32[:, :, ::1]
)
def _resample_octave(
    octave: np.ndarray, halvings: int, octaves: np.ndarray, poses: np.ndarray, out: np.ndarray
) -> None:
    _, height, width = out.shape
    shrink = 0.5**halvings
    for index, pose in enumerate(poses):
        if octaves[index] != halvings:
            continue
        x, y, step_x, step_y = (
            pose[0] * shrink,
            pose[1] * shrink,
            pose[2] * shrink,
            pose[5] * shrink,
        )
        corner = x - step_x * width / 2, y - step_y * height / 2
        source = resampled(octave, corner, (step_x, step_y), (height, width)).ravel()
        target = out[index].ravel()
        for at in range(len(source)):
            target[at] = source[at]
        standardise(out[index : index + 1])
