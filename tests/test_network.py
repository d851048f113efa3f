"""Holds the convolution kernels and backpropagation to plain numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cascades.backprop import falling_rates, fit, gradients, new_network
from cascades.convolution import convolve
from cascades.fixed_point import FixedNetwork
from cascades.training.muon import fit_from_scratch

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
    found = convolve(maps, weights, bias, stride, padding, np.float32(0 if relu else -np.inf))
    assert np.allclose(found, expected, atol=1e-4)


@settings(max_examples=40)
@given(seeds, st.integers(0, 30), st.sampled_from([16, 32, 48]), st.sampled_from([1, 50]))
def test_sixteen_bits_give_what_floats_give(seed, count, width, weight_scale):
    rng = np.random.default_rng(seed)
    network = new_network(
        tuple(rng.integers(12, 25, 2)), [(4, 2, 16), (3, 2, width)], (16, 16), rng
    )
    network.layers[-1].weights[:] *= weight_scale
    for layer in network.layers:
        layer.bias[:] = rng.normal(0, 0.3, len(layer.bias))
    patches = rng.standard_normal((count, *network.patch_shape), np.float32)
    fixed = FixedNetwork.of(network, 128)
    assert np.allclose(fixed(patches), network(patches), atol=0.006 * weight_scale)
    assert np.array_equal(fixed(patches[:1]), fixed(patches)[:1])


def test_values_past_the_reach_are_cut_off_and_keep_their_sign():
    network = new_network((2, 2), [], (16,), np.random.default_rng(0))
    network.layers[0].weights[:] = np.resize([1, -1], 16)
    assert FixedNetwork.of(network, 16)(np.full((1, 2, 2), 9, np.float32))[
        0, :2
    ].round().tolist() == [16, -16]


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


@pytest.mark.parametrize("train", [fit, fit_from_scratch])
def test_fitting_learns_what_no_line_can(train):
    rng = np.random.default_rng(0)
    network = new_network((1, 2), [], (32, 16), rng)

    def batch(own):
        points = own.standard_normal((64, 2), np.float32)
        return points, lambda outputs: (outputs - np.sign(points.prod(1, keepdims=True))) / 64

    train(network, batch, falling_rates(1e-2, 400), rng, lambda: None)
    corners = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)], np.float32)
    assert np.sign(network(corners)[:, 0]).tolist() == [1, -1, -1, 1]
