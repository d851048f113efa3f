"""Trains a `Network` by backpropagation, on the kernels that run it."""

from collections.abc import Callable, Sequence

import numpy as np

from cascades.convolution import gathered_product, receptive_fields
from cascades.jit import kernel
from cascades.network import Layer, Network, aligned
from cascades.workers import seeded_in_parallel

Loss = Callable[[np.ndarray], np.ndarray]
"""Maps a batch's outputs to the gradient of its loss."""
Batch = Callable[[np.random.Generator], tuple[np.ndarray, Loss]]
WeightStep = Callable[..., None]
"""Takes a layer's weights, their momentum and their gradient as matrices, and a rate."""

_SHARDS = 2
"""Fixed, so that a model does not depend on the number of cores."""
_WEIGHT_DECAY = 0.05


def new_network(
    patch_shape: tuple[int, int],
    convolutions: Sequence[tuple[int, int, int]],
    dense: Sequence[int],
    rng: np.random.Generator,
) -> Network:
    """Unpadded convolutions of (side, stride, channels), then dense layers of these widths."""
    (height, width), channels, layers = patch_shape, 1, []

    def add(tall: int, wide: int, stride: int, outputs: int) -> None:
        nonlocal height, width, channels
        spread = np.sqrt(2 / (tall * wide * channels))
        weights = rng.normal(0, spread, (tall, wide, channels, outputs))
        layers.append(Layer(aligned(weights), aligned(np.zeros(outputs)), stride))
        height, width = (height - tall) // stride + 1, (width - wide) // stride + 1
        channels = outputs

    for side, stride, outputs in convolutions:
        add(side, side, stride, outputs)
    for outputs in dense:
        add(height, width, 1, outputs)
    layers[-1].weights[:] *= 0.1
    return Network(patch_shape, layers)


def gradients(network: Network, patches: np.ndarray, loss: Loss) -> list[np.ndarray]:
    """The loss's gradient for each layer's weights and then its bias."""
    maps = network.activations(patches)
    slope = np.ascontiguousarray(loss(maps[-1][:, 0, 0]), np.float32).ravel()
    found: list[np.ndarray] = []
    for index, layer in reversed(list(enumerate(network.layers))):
        *of_layer, slope = _backward(maps[index], layer.weights, layer.stride, slope, index > 0)
        found[:0] = of_layer
    return found


def fit(
    network: Network,
    batch: Batch,
    rates: np.ndarray,
    rng: np.random.Generator,
    on_step: Callable[[], None] = lambda: None,
    hidden_step: WeightStep | None = None,
) -> None:
    """One AdamW step, in place, for each learning rate.

    With `hidden_step`, that moves the hidden layers' weights instead.
    """
    parameters = [values.reshape(-1) for layer in network.layers for values in layer[:2]]
    moments = [np.zeros((2, len(values)), np.float32) for values in parameters]
    for step, rate in enumerate(rates, 1):
        shards = seeded_in_parallel(lambda own: gradients(network, *batch(own)), rng, _SHARDS)
        unbiased = rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step) * min(step / 100, 1)
        for index, (values, moment, *slopes) in enumerate(
            zip(parameters, moments, *shards, strict=True)
        ):
            slope, (layer, is_bias) = sum(slopes[1:], slopes[0]), divmod(index, 2)
            if hidden_step and not is_bias and layer < len(network.layers) - 1:
                width = len(network.layers[layer].bias)
                matrices = (each.reshape(-1, width) for each in (values, moment[0], slope))
                hidden_step(*matrices, float(rate) * min(step / 100, 1))
            else:
                _adam(values, moment, slope, unbiased, 1 - rate * _WEIGHT_DECAY)
        on_step()


def falling_rates(peak: float, steps: int) -> np.ndarray:
    return peak * np.minimum(np.linspace(1.4, 0.003, steps), 1)


@kernel
def _backward(
    maps: np.ndarray, weights: np.ndarray, stride: int, slope: np.ndarray, go_on: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gradients of the weights, the bias and, through the ReLU before it, the layer's input."""
    fields, offsets = receptive_fields(maps.shape, weights.shape, stride)
    starts, inputs = fields.ravel(), maps.ravel()
    width, terms = weights.shape[3], len(offsets)
    of_bias, no_bias = np.zeros(width, np.float32), np.zeros(max(width, terms), np.float32)
    for row in slope.reshape(-1, width):
        for channel in range(width):
            of_bias[channel] += row[channel]
    of_weights, of_inputs = np.zeros(weights.size, np.float32), np.zeros_like(inputs)
    turned = weights.reshape(terms, width).T.copy().ravel()
    channels, run = np.arange(width).astype(np.uint64), terms // weights.shape[0]
    linear = np.float32(-np.inf)
    for first in range(0, len(starts), 240):  # a stretch that stays in the cache
        some, their_slope = starts[first : first + 240], slope[first * width :]
        of_weights += gathered_product(inputs, offsets, some, their_slope, no_bias[:width], linear)
        if not go_on:
            continue
        rows = (np.arange(len(some)) * width).astype(np.uint64)
        of_fields = gathered_product(their_slope, rows, channels, turned, no_bias[:terms], linear)
        for index, start in enumerate(some):
            for term in range(0, terms, run):
                into, part = start + offsets[term], np.uint64(index * terms + term)
                for along in range(np.uint64(run)):
                    of_inputs[into + along] += of_fields[part + along]
    for at in range(len(inputs) if go_on else 0):
        of_inputs[at] = of_inputs[at] if inputs[at] > 0 else np.float32(0)
    return of_weights, of_bias, of_inputs


@kernel
def _adam(
    values: np.ndarray, moments: np.ndarray, slope: np.ndarray, rate: float, shrink: float
) -> None:
    mean, power, single = moments[0], moments[1], np.float32
    for at in range(len(values)):
        # The tiny terms keep a dead unit's numbers from sinking into slow subnormals.
        mean[at] += single(0.1) * (slope[at] - mean[at]) + single(1e-20)
        power[at] += single(0.01) * (slope[at] * slope[at] - power[at]) + single(1e-14)
        values[at] = values[at] * single(shrink) - single(rate) * mean[at] / np.sqrt(power[at])
