"""Runs a trained network in 16 bits, which is twice as fast and errs by a few thousandths."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cascades.convolution import MOST_FIXED, convolve
from cascades.jit import kernel
from cascades.network import Network, aligned

_MOST_WEIGHT_BITS = 14
"""Leaves a sum room for four times the largest value that a map holds."""
_BATCH = 12
"""Patches that go through together: more would leave the cache."""


class FixedNetwork(NamedTuple):
    """All layers in a few arrays, so that one kernel runs them."""

    exact: Network
    weights: np.ndarray
    """int32, each two int16 weights."""
    biases: np.ndarray
    layout: np.ndarray
    """For each layer: height, width, channels out, stride, padding, and its weights' bits."""
    unit: int
    """Stands for 1 in every map."""

    @staticmethod
    def of(network: Network, reach: int) -> FixedNetwork:
        """Values in the maps are cut off at `reach`. The less that is, the finer their steps.

        Raises ValueError for a network whose inputs do not come in pairs.
        """
        weights, biases, layout, unit = [], [], [], (MOST_FIXED + 1) // reach
        for layer in network.layers:
            tall, wide, inputs, outputs = layer.weights.shape
            largest = float(np.abs(layer.weights).max())
            if wide * inputs % 2 or not largest < MOST_FIXED:
                raise ValueError("a layer cannot be run in 16 bits")
            bits = min(int(MOST_FIXED / max(largest, 1)).bit_length() - 1, _MOST_WEIGHT_BITS)
            pairs = np.rint(layer.weights * 2**bits).astype(np.int16).reshape(-1, 2, outputs)
            weights.append(pairs.swapaxes(1, 2).ravel().view(np.int32))
            biases.append(np.rint((layer.bias.astype(float) * unit + 0.5) * 2**bits))
            layout.append((tall, wide, outputs, layer.stride, layer.padding, bits))
        packed = (aligned(np.concatenate(each), np.int32) for each in (weights, biases))
        return FixedNetwork(network, next(packed), next(packed), np.array(layout), unit)

    @property
    def patch_shape(self) -> tuple[int, int]:
        return self.exact.patch_shape

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """Outputs for float32 patches shaped (count, height, width)."""
        return _run(patches, self.weights, self.biases, self.layout, self.unit)


@kernel
def _run(
    patches: np.ndarray, weights: np.ndarray, biases: np.ndarray, layout: np.ndarray, unit: int
) -> np.ndarray:
    outputs = np.empty((len(patches), layout[-1, 2]), np.float32)
    for first in range(0, len(patches), _BATCH):
        maps = _in_fixed_point(patches[first : first + _BATCH], np.float32(unit))
        weights_at = bias_at = 0
        for index in range(len(layout)):
            tall, wide, width, stride, padding, bits = layout[index]
            count = tall * wide * maps.shape[3] * width // 2
            own = weights[weights_at : weights_at + count].reshape((tall, wide, -1))
            least = -MOST_FIXED if index == len(layout) - 1 else 0
            maps = convolve(
                maps, own, biases[bias_at : bias_at + width], stride, padding, (least, bits)
            )
            weights_at, bias_at = weights_at + count, bias_at + width
        for patch in range(len(maps)):
            for channel in range(outputs.shape[1]):
                outputs[first + patch, channel] = maps[patch, 0, 0, channel] * np.float32(1 / unit)
    return outputs


@kernel
def _in_fixed_point(patches: np.ndarray, unit: np.float32) -> np.ndarray:
    count, height, width = patches.shape
    maps = np.empty((count, height, width, 1), np.int16)
    source, target = patches.ravel(), maps.ravel()
    most = np.float32(MOST_FIXED)
    for at in range(len(source)):
        target[at] = np.int32(np.rint(min(max(source[at] * unit, -most), most)))
    return maps
