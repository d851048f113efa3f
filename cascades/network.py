"""Small convolution networks. A dense layer is a convolution as large as its input."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cascades.convolution import CHANNEL_BLOCK, convolve

_BATCH = 24


class Layer(NamedTuple):
    weights: np.ndarray
    """float32, shaped (height, width, channels in, channels out)."""
    bias: np.ndarray
    stride: int = 1
    padding: int = 0


class Network(NamedTuple):
    """Convolutions with a ReLU after all but the last, which leaves one vector for each patch."""

    patch_shape: tuple[int, int]
    layers: list[Layer]

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """Outputs for float32 patches shaped (count, height, width)."""
        if len(patches) > _BATCH:  # small batches stay in the cache
            starts = range(0, len(patches), _BATCH)
            return np.concatenate([self(patches[at : at + _BATCH]) for at in starts])
        return self.activations(patches)[-1][:, 0, 0]

    def activations(self, patches: np.ndarray) -> list[np.ndarray]:
        """The input, then the output of each layer."""
        maps = [patches.reshape(len(patches), *self.patch_shape, self.layers[0].weights.shape[2])]
        for layer in self.layers:
            floor = -np.inf if layer is self.layers[-1] else 0.0
            maps.append(convolve(maps[-1], *layer, np.float32(floor)))
        return maps

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        arrays = {
            f"{prefix}.patch_shape": np.array(self.patch_shape),
            f"{prefix}.steps": np.array([(layer.stride, layer.padding) for layer in self.layers]),
        }
        for index, layer in enumerate(self.layers):
            arrays[f"{prefix}.weights{index}"] = layer.weights
            arrays[f"{prefix}.bias{index}"] = layer.bias
        return arrays

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], prefix: str) -> Network:
        """Raises ValueError for layers that do not fit together: the kernels check no bounds."""
        height, width = (int(side) for side in arrays[f"{prefix}.patch_shape"])
        network, channels = Network((height, width), []), 1
        for index, (stride, padding) in enumerate(arrays[f"{prefix}.steps"].tolist()):
            weights = aligned(arrays[f"{prefix}.weights{index}"])
            bias = aligned(arrays[f"{prefix}.bias{index}"])
            rows, columns, inputs, outputs = weights.shape
            if stride < 1 or padding < 0 or (inputs, bias.shape) != (channels, (outputs,)):
                raise ValueError(f"layer {index} of {prefix} does not fit the one before")
            height = (height + 2 * padding - rows) // stride + 1
            width = (width + 2 * padding - columns) // stride + 1
            if min(height, width, outputs) < 1 or outputs % CHANNEL_BLOCK:
                raise ValueError(f"layer {index} of {prefix} has an impossible size")
            network.layers.append(Layer(weights, bias, stride, padding))
            channels = outputs
        if not network.layers:
            raise ValueError(f"{prefix} has no layers")
        return network


def aligned(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    room: np.ndarray = np.empty(values.size + 64, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    copy = room[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy
