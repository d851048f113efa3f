"""Holds the convolution kernels and backpropagation to plain numpy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cascades.backprop import falling_rates, fit, gradients, new_network
from cascades.network import convolve

seeds = st.integers(0, 2**32 - 1)


def plain_convolve(maps, weights, bias, stride, padding):
    maps = np.pad(maps.astype(float), ((0, 0), (padding,) * 2, (padding,) * 2, (0, 0)))
    fields = np.lib.stride_tricks.sliding_window_view(maps, weights.shape[:2], axis=(1, 2))
    return np.einsum("nyxcij,ijco->nyxo", fields[:, ::stride, ::stride], weights) + bias


@given(seeds, st.integers(1, 2), st.integers(0, 1), st.sampled_from([16, 32, 48]), st.booleans())
def test_convolution(seed, stride, padding, outputs, relu):
    rng = np.random.default_rng(seed)
    count, tall, wide, inputs = rng.integers(1, 5, 4)
    maps = rng.standard_normal((count, *rng.integers(4, 10, 2), inputs), np.float32)
    weights = rng.standard_normal((tall, wide, inputs, outputs), np.float32)
    bias = rng.standard_normal(outputs, np.float32)
    expected = plain_convolve(maps, weights, bias, stride, padding).clip(0 if relu else -np.inf)
    assert np.allclose(convolve(maps, weights, bias, stride, padding, relu), expected, atol=1e-4)


@settings(max_examples=8)
@given(seeds)
def test_gradients_match_small_differences(seed):
    rng = np.random.default_rng(seed)
    network = new_network((21, 18), [(4, 2, 16), (3, 2, 32)], (16, 16), rng)
    patches, pull = rng.standard_normal((25, 21, 18), np.float32), rng.standard_normal((25, 16))
    parameters = [values.astype(float) for layer in network.layers for values in layer[:2]]

    def loss():
        maps = patches[..., None]
        for index, layer in enumerate(network.layers):
            maps = plain_convolve(maps, *parameters[2 * index :][:2], layer.stride, 0)
            maps = maps if layer is network.layers[-1] else maps.clip(0)
        return (maps[:, 0, 0] * pull).sum()

    for values, slope in zip(parameters, gradients(network, patches, lambda _: pull), strict=True):
        before, step = loss(), 1e-8 * rng.standard_normal(values.shape)
        values += step
        assert np.isclose((loss() - before) * 1e8, slope @ step.ravel() * 1e8, 1e-2, 1e-2)
        values -= step


def test_fitting_learns_what_no_line_can():
    rng = np.random.default_rng(0)
    network = new_network((1, 2), [], (32, 16), rng)

    def batch(own):
        points = own.standard_normal((64, 2), np.float32)
        return points, lambda outputs: (outputs - np.sign(points.prod(1, keepdims=True))) / 64

    fit(network, batch, falling_rates(1e-2, 400), rng)
    corners = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)], np.float32)
    assert np.sign(network(corners)[:, 0]).tolist() == [1, -1, -1, 1]
