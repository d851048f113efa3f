"""Teaches the sieve, the screen and the judge to rescore and refit what the trees propose."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cascades.backprop import Loss, new_network
from cascades.cascade import CONTEXT, SHIFT_UNIT, apply_outputs, fixed
from cascades.chances import Chances
from cascades.convolution import CHANNEL_BLOCK
from cascades.network import Network
from cascades.patches import standardise
from cascades.training.degrade import degrade, obstruct
from cascades.training.examples import Material
from cascades.training.muon import fit_from_scratch
from cascades.training.spots import Spots
from cascades.workers import in_parallel

_OBJECTS, _PARTS, _SCENERY, _ALARMS = 96, 16, 16, 128
"""In each thread's share of a step."""
_MOST_ASPECT = 1.5
"""A patch that was longer would be too narrow for the judge's layers."""


class Recipe(NamedTuple):
    side: int
    convolutions: tuple[tuple[int, int, int], ...]
    hidden: int
    misplacement: float
    """The typical error of the boxes that the network is given, as a share of their size."""
    steps: int
    rounds: int
    """Hard negatives are mined before each round."""

    def network(self, aspect: float, rng: np.random.Generator) -> Network:
        widening = np.sqrt(np.clip(aspect, 1 / _MOST_ASPECT, _MOST_ASPECT))
        shape = round(self.side / widening), round(self.side * widening)
        return new_network(shape, self.convolutions, (self.hidden, CHANNEL_BLOCK), rng)


_STEM = ((4, 2, 16), (3, 2, 32))
RECIPES = {
    "sieve": Recipe(16, _STEM, 64, 0.12, 20_000, 3),
    "screen": Recipe(24, (*_STEM, (3, 1, 32)), 64, 0.1, 30_000, 4),
    "judge": Recipe(40, (*_STEM, (3, 1, 32), (3, 1, 64), (3, 1, 64)), 128, 0.07, 45_000, 7),
}
"""Each network learns from the false alarms that the one before finds hardest."""


def refit_spots(network: Network, material: Material, spots: Spots) -> tuple[Spots, np.ndarray]:
    """The spots as the network would move them, and its log-odds for each."""

    quick = fixed(network)

    def run(start: int) -> np.ndarray:
        patches = material.bank.render(spots[start : start + 960], CONTEXT, network.patch_shape)
        return quick(standardise(patches))

    outputs = np.concatenate(in_parallel(run, range(0, len(spots), 960)))
    unit_boxes = np.tile([0.0, 0, 1, 1, 1], (len(spots), 1))
    return spots.inside(apply_outputs(unit_boxes, outputs, 0.0)), outputs[:, 0]


def random_windows(material: Material, count: int, rng: np.random.Generator) -> Spots:
    scenes = material.draw_scenery(count, 160, rng).moved(rng.uniform(-0.4, 0.4, (count, 2)))
    return scenes.with_aspect(material.aspect).stretched(np.full((count, 1), 0.15))


def train_round(
    network: Network,
    recipe: Recipe,
    material: Material,
    alarms: Spots,
    rates: np.ndarray,
    rng: np.random.Generator,
    on_step: Callable[[], None],
) -> None:
    # The root spreads the draws, so that a few mislabelled backgrounds cannot take them all.
    odds = refit_spots(network, material, alarms)[1]
    chances = Chances(np.exp(0.6 * np.minimum(odds.astype(float), -1)))
    parts = material.draw_parts(len(rates) * _PARTS, rng)
    part_odds = refit_spots(network, material, parts)[1]
    hard_parts = parts[np.argsort(-part_odds)[: len(parts) // 2]]
    scenery = random_windows(material, len(rates) * _SCENERY, rng)

    def batch(own: np.random.Generator) -> tuple[np.ndarray, Loss]:
        objects, fits = _misplaced_objects(material, recipe, own)
        hard = alarms[chances.draw(_ALARMS, own)]
        others = Spots.joined([hard_parts.draw(_PARTS, own), scenery.draw(_SCENERY, own), hard])
        jitter = own.normal(0, 0.03, (len(others), 3))
        others = others.moved(jitter[:, :2]).stretched(np.exp(jitter[:, 2:]))
        patches = material.bank.render(
            Spots.joined([objects, others]), CONTEXT, network.patch_shape
        )
        obstruct(patches, own, covered=0.15, cut=0.12, least_cut=0.3)
        degrade(patches, own, most_blur=(recipe.side / 10) ** 2)
        return standardise(patches), lambda outputs: _loss_slope(outputs, fits)

    fit_from_scratch(network, batch, rates, rng, on_step)


def _misplaced_objects(
    material: Material, recipe: Recipe, rng: np.random.Generator
) -> tuple[Spots, np.ndarray]:
    """Boxes near objects, and the outputs that would put them right."""
    exact = material.draw_objects(_OBJECTS, rng, tilt_scale=1.3)
    spread = recipe.misplacement * rng.choice([0.6, 1, 1.7], (_OBJECTS, 1))
    shifts = (spread * rng.standard_normal((_OBJECTS, 2))).clip(-0.3, 0.3)
    growth = (1.4 * spread * rng.standard_normal((_OBJECTS, 1))).clip(-0.45, 0.45)
    squared_up = exact.with_aspect(material.aspect).sizes / exact.sizes
    factors = np.exp(growth) * squared_up ** rng.uniform(0, 1.5, (_OBJECTS, 1)).clip(0, 1)
    return exact.stretched(factors).moved(-shifts), np.hstack(
        [shifts, -np.log(factors)]
    ) / SHIFT_UNIT


def _loss_slope(outputs: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """Log loss on the first output, and Huber loss on the objects' fits."""
    slope = np.zeros_like(outputs)
    slope[:, 0] = 0.5 + 0.5 * np.tanh(outputs[:, 0] / 2)
    slope[: len(fits), 0] -= 1
    slope[: len(fits), 1:5] = 0.25 * (outputs[: len(fits), 1:5] - fits).clip(-0.6, 0.6)
    return slope / len(outputs)
