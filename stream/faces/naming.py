"""Names an embedding: an MLP says who, and the calibration says how sure that is."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cascades.jit import summing_kernel
from cascades.network import Network
from stream.core.results import UNKNOWN
from stream.faces.calibration import Calibration, Crowd
from stream.faces.mlp import SHARPNESS, Labelled, train_mlp
from stream.faces.vectors import templates, unit
from stream.maths.groups import sum_by_group

PANEL_SIZE = 128
"""The most people that share an MLP. A change to one person trains only that MLP again."""
_CLEAR_CHOICE = 0.6
"""With a smaller share of the MLP's vote, its doubt lowers the score."""
_ORDINARY_QUALITY = 0.7
"""At half of this, strangers are taken to match twice as often."""
_POOREST = 0.1
_LEAST_PRODUCT = -1e6
"""Below any product with a rounded template."""
_LEAST_FOR_MANY = 6
"""Three faces, with their mirror images."""


class Panel(NamedTuple):
    """What is learned of up to PANEL_SIZE people. Each array has a row for each person."""

    mlp: Network
    templates: np.ndarray
    first_faces: np.ndarray
    one_sitting: np.ndarray
    many_occasions: np.ndarray

    @staticmethod
    def train(own: Labelled, refused: Labelled | None, calibration: Calibration) -> Panel:
        """Labels count from 0. A face's mirror image, if given, is the person's next row."""
        refused = refused or Labelled(own.embeddings[:0], own.labels[:0])
        centres, counts = templates(*own), np.bincount(own.labels)
        sums = sum_by_group(own.embeddings, own.labels, len(counts))
        closeness = ((sums * sums).sum(axis=1) - counts) / np.maximum(counts * (counts - 1), 1)
        one_sitting = (closeness > calibration.bars.one_sitting) & (counts > 2)
        many_occasions = (closeness < calibration.bars.many_occasions) & (counts >= _LEAST_FOR_MANY)
        first_faces = [own.embeddings[own.labels == n][:2].sum(axis=0) for n in range(len(counts))]
        mlp = train_mlp(own, refused, calibration.strangers, calibration.bars.someone_else)
        return Panel(
            mlp, centres, unit(np.array(first_faces, np.float32)), one_sitting, many_occasions
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self._fields[1:]} | self.mlp.to_arrays("mlp")

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> Panel:
        return Panel(Network.from_arrays(arrays, "mlp"), *(arrays[n] for n in Panel._fields[1:]))


class Verdict(NamedTuple):
    candidate: str
    """The enrolled person who fits best, however badly."""
    score: float
    similarity: float


class Classifier:
    """All that is learned from a gallery. `names` are in the order of the panels' people."""

    def __init__(
        self, names: Sequence[str], panels: Sequence[Panel], calibration: Calibration
    ) -> None:
        self.names, self._calibration = list(names), calibration
        self._mlps = [panel.mlp for panel in panels]
        self._starts = np.cumsum([0, *(len(panel.templates) for panel in panels)])
        self.templates = np.concatenate([panel.templates for panel in panels])
        # A quarter of the bytes, since reading a large gallery's templates is most of the time.
        self._step = float(np.abs(self.templates).max()) / np.iinfo(np.int8).max
        self._rounded = np.rint(self.templates / self._step).astype(np.int8)
        first_faces = np.concatenate([panel.first_faces for panel in panels])
        self._many_occasions = np.concatenate([panel.many_occasions for panel in panels])
        self._everyone = Crowd.measure(self.templates, first_faces, calibration)
        # People enrolled from one sitting carry that camera in their template, and others in
        # the gallery may not, so they are measured among themselves as well.
        self._one_sitting = np.concatenate([panel.one_sitting for panel in panels])
        sitters = self.templates[self._one_sitting]
        self._sitters = Crowd.measure(sitters, sitters, calibration) if len(sitters) else None

    @staticmethod
    def train(names: Sequence[str], own: Labelled, calibration: Calibration) -> Classifier:
        """Label `n` stands for `names[n]`."""
        panels = []
        for number in range(own.labels.max() // PANEL_SIZE + 1):
            rows = own.labels // PANEL_SIZE == number
            theirs = Labelled(own.embeddings[rows], own.labels[rows] % PANEL_SIZE)
            panels.append(Panel.train(theirs, None, calibration))
        return Classifier(names, panels, calibration)

    def verdict(self, embedding: np.ndarray) -> Verdict:
        embedding = embedding.astype(np.float32)
        person, share = self._choose(embedding)
        cosine = float(self.templates[person] @ embedding)
        standing = self._everyone.standing(embedding, cosine, self._many_occasions[person])
        if self._sitters and self._one_sitting[person]:
            standing = min(standing, self._sitters.standing(embedding, cosine))
        score = self._calibration.score(standing, len(self.names))
        return Verdict(
            self.names[person], score if share >= _CLEAR_CHOICE else score * share, cosine
        )

    def _choose(self, embedding: np.ndarray) -> tuple[int, float]:
        """The choice of the MLP that knows the nearest template, and its share of the vote."""
        panel, lead = _nearest_panel(self._rounded, self._starts, embedding)
        start, end = self._starts[panel : panel + 2].tolist()
        outputs = self._mlps[panel](embedding[None])[0, : end - start + 1]
        choice = int(outputs[:-1].argmax())
        odds = float(np.exp(np.minimum(outputs - outputs[choice], 50)).sum())
        # A rival on another panel gets the vote that an MLP starts with.
        return start + choice, 1 / (odds + math.exp(-SHARPNESS * lead * self._step))


@summing_kernel
def _nearest_panel(
    rounded: np.ndarray, starts: np.ndarray, embedding: np.ndarray
) -> tuple[int, float]:
    """The panel with the largest product, and its lead over the next."""
    nearest, first, second = 0, _LEAST_PRODUCT, _LEAST_PRODUCT
    for panel in range(len(starts) - 1):
        best = _LEAST_PRODUCT
        for template in rounded[starts[panel] : starts[panel + 1]]:
            product = np.float32(0)
            for axis in range(len(embedding)):
                product += np.float32(template[axis]) * embedding[axis]
            best = max(best, float(product))
        second = max(second, min(first, best))
        if best > first:
            nearest, first = panel, best
    return nearest, first - second


class Namer(NamedTuple):
    classifier: Classifier | None
    calibration: Calibration
    false_accept: float

    @property
    def names(self) -> list[str]:
        return self.classifier.names if self.classifier else []

    def verdict(self, embedding: np.ndarray, quality: float = 1.0) -> Verdict:
        """The score was calibrated on ordinary faces, so a poorer one must match better."""
        if self.classifier is None:
            return Verdict(UNKNOWN, 0.0, 0.0)
        verdict = self.classifier.verdict(embedding)
        caution = _ORDINARY_QUALITY / max(quality, _POOREST)
        return verdict._replace(score=verdict.score**caution) if caution > 1 else verdict

    def name(self, verdict: Verdict, leeway: float = 1) -> str:
        return verdict.candidate if 1 - verdict.score <= leeway * self.false_accept else UNKNOWN
