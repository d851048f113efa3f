"""Trains a cascade from nothing, stage by stage, and resumes where it was interrupted."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from cascades.backprop import falling_rates
from cascades.cascade import (
    FORMAT_VERSION,
    KIND,
    Cascade,
    fixed,
    trees_from_arrays,
    trees_to_arrays,
)
from cascades.errors import CascadeError
from cascades.network import Network
from cascades.scanner import MAX_TREES, Trees
from cascades.storage import check_replaceable, read_model, write_model
from cascades.training import mining, refiners
from cascades.training.assessment import Assessment, assess, calibrate
from cascades.training.boosting import Booster
from cascades.training.examples import Example, Material
from cascades.training.features import FeaturePool, plane_recipes
from cascades.training.plan import TrainingPlan
from cascades.training.spots import Spots

Item = TypeVar("Item")
MIN_EXAMPLES = 10
_STAGE_ENDS = (4, 12, 24, 48, 80, 128, 192, 256, 384, MAX_TREES)
_OBJECT_AREA = 100
_WINDOWS = 100_000
_TOO_FEW_NEGATIVES = 50
_HELD_BACK = 14
_HARDER = 4
"""A network hands one false alarm in this many to the next."""
_PHASES = {"trees": (0.0, 0.1), "sieve": (0.1, 0.2), "screen": (0.2, 0.36), "judge": (0.36, 1.0)}
"""Each phase's share of the time."""

log = logging.getLogger(__name__)


def train_cascade(
    objects: Sequence[Example],
    backgrounds: Sequence[np.ndarray],
    output: Path,
    plan: TrainingPlan,
    on_progress: Callable[[str, float], None] = lambda stage, share_done: None,
) -> tuple[Cascade, Assessment]:
    """Writes the cascade to `output`, and says how it does on examples that it never saw."""
    for what, given in (("objects", objects), ("backgrounds", backgrounds)):
        if len(given) < MIN_EXAMPLES:
            raise CascadeError(f"training needs at least {MIN_EXAMPLES} {what}, not {len(given)}")
    check_replaceable(output, KIND, FORMAT_VERSION)
    material = Material(
        _all_but(objects, (0,)), _all_but(backgrounds, (0, 1)), plan.tilt, plan.mirror
    )
    # Stored checkpoints hold a digest of this very text.
    choices = ", ".join(f"{name}={value!r}" for name, value in plan._asdict().items())
    fingerprint = hashlib.sha256(f"Settings({choices})".encode())
    for array in (*(part for each in objects for part in each), *backgrounds):
        fingerprint.update(array.tobytes())
    training = _Training(material, plan, Path(f"{output}.partial"), fingerprint.hexdigest())
    training.on_progress = on_progress

    trees = training.grow_trees()
    on_progress("collecting false alarms for the networks", _PHASES["sieve"][0])
    alarms, networks = training.false_alarms(trees), []
    for name, recipe in refiners.RECIPES.items():
        networks.append(training.train_network(name, recipe, alarms))
        alarms, odds = refiners.refit_spots(networks[-1], material, alarms)
        alarms = alarms[np.argsort(-odds)[: len(alarms) // _HARDER]]

    on_progress("setting the threshold", 1.0)
    *screens, judge = map(fixed, networks)
    cascade = calibrate(Cascade(trees, tuple(screens), judge, 0.0), backgrounds[1::_HELD_BACK])
    cascade.save(output)
    training.checkpoint.unlink(missing_ok=True)
    return cascade, assess(cascade, objects[::_HELD_BACK], backgrounds[::_HELD_BACK])


def _all_but(items: Sequence[Item], held_back: tuple[int, ...]) -> list[Item]:
    return [item for index, item in enumerate(items) if index % _HELD_BACK not in held_back]


class _Training:
    """Every stage seeds its own randomness, so that a resumed run equals an unbroken one."""

    on_progress: Callable[[str, float], None]

    def __init__(
        self, material: Material, plan: TrainingPlan, checkpoint: Path, fingerprint: str
    ) -> None:
        self.material, self.plan, self.checkpoint = material, plan, checkpoint
        self.state = {"fingerprint": np.array(fingerprint)}
        if checkpoint.exists():
            saved: dict[str, np.ndarray] = read_model(checkpoint, "checkpoint", dict)
            if str(saved["fingerprint"]) != fingerprint:
                raise CascadeError(
                    f"{checkpoint}: is from a training with other examples or settings; "
                    "repeat that command to resume it, or delete the file to start afresh"
                )
            log.info("Resuming from %s", checkpoint)
            self.state = saved

    def _save(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.state |= arrays
        write_model(self.checkpoint, "checkpoint", self.state)

    def _rng(self, *stage: int) -> np.random.Generator:
        return np.random.default_rng([self.plan.seed, *stage])

    def _scaled(self, count: int, least: int) -> int:
        return max(round(count * self.plan.effort), least)

    def _report(self, phase: str, share: float, text: str) -> None:
        start, end = _PHASES[phase]
        self.on_progress(text, start + (end - start) * share)

    def _no_trees(self) -> Trees:
        aspect = np.clip(self.material.aspect, 1 / 16, 16)
        height = round(np.sqrt(_OBJECT_AREA / aspect))
        cells = max(round(height * aspect), 2), height
        recipes = plane_recipes(cells, self.plan.features == "channels")
        empty = dict.fromkeys(Trees._fields, np.empty(0))
        return trees_from_arrays(empty | {"object_cells": np.array(cells), "recipes": recipes})

    def grow_trees(self) -> Trees:
        trees = trees_from_arrays(self.state) if "floors" in self.state else self._no_trees()
        if any(name.endswith(".rounds") for name in self.state):
            return trees
        material, plan = self.material, self.plan
        pool = FeaturePool(trees.recipes, trees.window, plan.features == "channels")
        count = min(self._scaled(_WINDOWS, 2000), 2 * _WINDOWS)
        while True:
            grown = len(trees.floors)
            rng = self._rng(0, grown)
            objects, hit_rate = mining.spot_windows(
                material, material.draw_objects, trees, count, rng
            )
            others, false_alarm = mining.background_windows(material, trees, count, rng)
            if grown:
                log.info(
                    "%3d trees: hit rate %.3f, false alarms %.5f", grown, hit_rate, false_alarm
                )
            if self._finished(grown, false_alarm, len(others.sums)):
                return trees
            parts, _ = mining.spot_windows(material, material.draw_parts, trees, count // 5, rng)
            others = mining.joined([others, parts])
            booster = Booster(trees, pool, objects, others)
            stage, end = next((n, end) for n, end in enumerate(_STAGE_ENDS, 1) if end > grown)
            for tree in range(grown + 1, end + 1):
                # Misses are spent early, where rejecting a window saves the most time.
                spent = 0.9 * (1 - plan.min_hit_rate) * np.log1p(tree) / np.log1p(MAX_TREES)
                booster.add_tree(round((1 - spent) * len(objects.sums) / hit_rate), rng)
                hits = hit_rate * len(booster.alive[0]) / len(objects.sums)
                alarms = false_alarm * len(booster.alive[1]) / len(others.sums)
                text = f"stage {stage}, tree {tree}: hit rate {hits:.3f}, false alarms {alarms:.5f}"
                self._report("trees", tree / MAX_TREES, text)
                if len(booster.alive[1]) < _TOO_FEW_NEGATIVES:
                    break
            trees = booster.trees
            del booster, objects, others
            self._save(trees_to_arrays(trees))

    def _finished(self, grown: int, false_alarm: float, negatives: int) -> bool:
        goal = self.plan.max_false_alarm
        if grown and negatives < _TOO_FEW_NEGATIVES:
            log.warning(
                f"ran out of negatives after {grown} trees: only {negatives} background windows "
                "still look like the object, too few to learn from. Boosting stops here. If the "
                "cascade raises false alarms in use, add backgrounds like the scenes where it does."
            )
            return True
        if grown == MAX_TREES and false_alarm > goal:
            log.warning(
                f"{MAX_TREES} trees, the most there can be, pass {false_alarm:.5f} of background "
                f"windows, not {goal}. Scans will be slower; a lower hit rate speeds them up."
            )
        return grown == MAX_TREES or (grown > 0 and false_alarm <= goal)

    def false_alarms(self, trees: Trees) -> Spots:
        rng, scenes = self._rng(1), self._scaled(800_000, 2000)
        found = mining.background_spots(self.material, trees, scenes, rng)
        return Spots.joined([found, refiners.random_windows(self.material, scenes // 4, rng)])

    def train_network(self, name: str, recipe: refiners.Recipe, alarms: Spots) -> Network:
        done = int(self.state.get(f"{name}.rounds", 0))
        if done:
            network = Network.from_arrays(self.state, name)
        else:
            network = recipe.network(self.material.aspect, self._rng(2, recipe.side))
        steps = self._scaled(recipe.steps, 250)
        rounds = np.array_split(falling_rates(2e-3, steps), recipe.rounds)
        step = sum(len(rates) for rates in rounds[:done])

        def on_step() -> None:
            nonlocal step
            step += 1
            self._report(name, step / steps, f"{name} network, round {done + 1} of {len(rounds)}")

        while done < len(rounds):
            rng = self._rng(3, recipe.side, done)
            refiners.train_round(network, recipe, self.material, alarms, rounds[done], rng, on_step)
            done += 1
            self._save(network.to_arrays(name) | {f"{name}.rounds": np.array(done)})
        return network
