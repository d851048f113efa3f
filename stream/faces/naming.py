"""Names an embedding: an MLP says who, and the calibration says how sure that is."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cascades.network import Network
from stream.faces.calibration import Calibration, Crowd
from stream.faces.mlp import SHARPNESS, Labelled, train_mlp
from stream.faces.vectors import templates, unit
from stream.results import UNKNOWN

PANEL_SIZE = 128
"""The most people that share an MLP. A change to one person trains only that MLP again."""
_CLEAR_CHOICE = 0.6
"""With a smaller share of the MLP's vote, its doubt lowers the score."""
_ONE_SITTING = 0.88
"""The mean cosine with their template above which a person's faces are all from one occasion."""


class Panel(NamedTuple):
    """What is learned of up to PANEL_SIZE people. Each array has a row for each person."""

    mlp: Network
    templates: np.ndarray
    first_faces: np.ndarray
    one_sitting: np.ndarray

    @staticmethod
    def train(own: Labelled, refused: Labelled | None, strangers: np.ndarray) -> Panel:
        """Labels count from 0. A face's mirror image, if given, is the person's next row."""
        refused = refused or Labelled(own.embeddings[:0], own.labels[:0])
        centres, counts = templates(*own), np.bincount(own.labels)
        closeness = np.bincount(own.labels, (own.embeddings * centres[own.labels]).sum(axis=1))
        one_sitting = (closeness / counts > _ONE_SITTING) & (counts > 2)
        first_faces = [own.embeddings[own.labels == n][:2].sum(axis=0) for n in range(len(counts))]
        mlp = train_mlp(own, refused, strangers)
        return Panel(mlp, centres, unit(np.array(first_faces, np.float32)), one_sitting)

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
        self._starts = [0, *accumulate(len(panel.templates) for panel in panels)]
        self.templates = np.concatenate([panel.templates for panel in panels])
        first_faces = np.concatenate([panel.first_faces for panel in panels])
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
            panels.append(Panel.train(theirs, None, calibration.strangers))
        return Classifier(names, panels, calibration)

    def verdict(self, embedding: np.ndarray) -> Verdict:
        embedding = embedding.astype(np.float32)
        cosines = self.templates @ embedding
        person, share = self._choose(embedding, cosines)
        cosine = float(cosines[person])
        standing = self._everyone.standing(embedding, cosine)
        if self._sitters and self._one_sitting[person]:
            standing = min(standing, self._sitters.standing(embedding, cosine))
        score = self._calibration.score(standing, len(self.names))
        return Verdict(
            self.names[person], score if share >= _CLEAR_CHOICE else score * share, cosine
        )

    def _choose(self, embedding: np.ndarray, cosines: np.ndarray) -> tuple[int, float]:
        """The choice of the MLP that knows the nearest template, and its share of the vote."""
        panel = bisect_right(self._starts, int(cosines.argmax())) - 1
        start, end = self._starts[panel : panel + 2]
        outputs = self._mlps[panel](embedding[None])[0, : end - start + 1]
        choice = int(outputs[:-1].argmax())
        odds = float(np.exp(np.minimum(outputs - outputs[choice], 50)).sum())
        if len(self._mlps) > 1:  # A rival on another panel gets the vote that an MLP starts with.
            rival = max(cosines[:start].max(initial=-1), cosines[end:].max(initial=-1))
            odds += float(np.exp(SHARPNESS * (rival - cosines[start + choice])))
        return start + choice, 1 / odds


class Namer(NamedTuple):
    classifier: Classifier | None
    calibration: Calibration
    false_accept: float

    @property
    def names(self) -> list[str]:
        return self.classifier.names if self.classifier else []

    def verdict(self, embedding: np.ndarray) -> Verdict:
        return self.classifier.verdict(embedding) if self.classifier else Verdict(UNKNOWN, 0.0, 0.0)

    def name(self, verdict: Verdict, leeway: float = 1) -> str:
        return verdict.candidate if 1 - verdict.score <= leeway * self.false_accept else UNKNOWN
