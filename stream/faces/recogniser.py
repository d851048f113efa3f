"""Turns crops into embeddings: features, PCA, LDA, levelling. Like faces get a high cosine."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cascades.fixed_point import FixedNetwork
from cascades.network import Network
from cascades.storage import read_model, write_model
from stream.core.errors import check_type, reading_a_model
from stream.core.safe_files import StrPath
from stream.faces.calibration import Bars, Calibration
from stream.faces.crops import CROP_SHAPE
from stream.faces.features import designed_features, network_input
from stream.faces.levelling import Leveller
from stream.faces.onnx_features import OnnxFeatures
from stream.faces.vectors import unit

SHIPPED_RECOGNISER = Path(__file__).with_name("models") / "recogniser.npz"
KIND = "recogniser"
FORMAT_VERSION = 2
TYPICAL_OWN_COSINE = 0.4
"""Between two photos of one person, where a model has not measured it."""
_LARGEST_VALUE = 16
"""In the filters' maps. Those of the shipped ones stay under 4."""
_BATCH = 256
"""Crops described at a time, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class Describer:
    kind: str
    network: Network | OnnxFeatures | None = None

    def __call__(self, crops: np.ndarray) -> np.ndarray:
        if crops.shape[1:] != CROP_SHAPE or crops.dtype != np.uint8:
            raise ValueError(f"expected uint8 crops of 112×92, not {crops.dtype} {crops.shape}")
        if self.network is None:
            return unit(designed_features(self.kind, crops))
        crops = np.ascontiguousarray(crops)
        if isinstance(self.network, OnnxFeatures):
            return unit(self.network(crops))
        return unit(self._filters(network_input(crops)))

    @cached_property
    def _filters(self) -> FixedNetwork:
        assert isinstance(self.network, Network)
        return FixedNetwork.of(self.network, _LARGEST_VALUE)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"features": np.array(self.kind)}
        if isinstance(self.network, OnnxFeatures):
            arrays |= {
                "onnx": self.network.model,
                "pixel_range": np.array(self.network.pixel_range),
            }
        elif self.network:
            arrays |= self.network.to_arrays("filters")
        return arrays

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> Describer:
        kind = str(arrays["features"])
        if kind == "onnx":
            black, white = arrays["pixel_range"].tolist()
            return Describer(kind, OnnxFeatures(arrays["onnx"], (black, white)))
        return Describer(
            kind, Network.from_arrays(arrays, "filters") if kind == "learned" else None
        )


@dataclass(frozen=True, eq=False)
class Embedder:
    describe: Describer
    mean: np.ndarray
    projection: np.ndarray
    """PCA and LDA as one matrix, shaped (features, dimensions)."""
    level: Leveller

    def __call__(self, crops: np.ndarray) -> np.ndarray:
        """Rows of unit length."""
        if len(crops) > _BATCH:
            return np.concatenate(
                [self(crops[at:][:_BATCH]) for at in range(0, len(crops), _BATCH)]
            )
        return self.level(unit((self.describe(crops) - self.mean) @ self.projection))

    def unlevelled(self) -> Embedder:
        return replace(self, level=Leveller.that_does_nothing(self.projection.shape[1]))

    def with_mirror(self, crops: np.ndarray) -> np.ndarray:
        """Shaped (crops, 2, dimensions): each crop, then its mirror image."""
        return np.stack([self(crops), self(crops[:, :, ::-1])], axis=1)

    def mirror_averaged(self, crops: np.ndarray) -> np.ndarray:
        """Steadier than one look, for a photo, which has no other frames to average."""
        return unit(self.with_mirror(crops).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Recogniser:
    embed: Embedder
    calibration: Calibration

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any part of the model, so that what another stored is made again."""
        digest = hashlib.sha256()
        for name, values in sorted(self._to_arrays().items()):
            digest.update(name.encode())
            digest.update(values.tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def unlevelled_fingerprint(self) -> str:
        """What marks a stored embedding from before levelling, if this projection made it."""
        return hashlib.sha256(self.embed.projection.tobytes()).hexdigest()[:16]

    def save(self, path: str | Path) -> None:
        # Training rounds the filters to half precision, so this loses nothing.
        arrays = {
            name: values.astype(np.float16) if "weights" in name else values
            for name, values in self._to_arrays().items()
        }
        write_model(path, KIND, arrays, FORMAT_VERSION)

    @staticmethod
    @reading_a_model()
    def load(path: StrPath | None = None) -> Recogniser:
        check_type("a recogniser", path, str | os.PathLike | None, "a path")
        return read_model(Path(path), KIND, _from_arrays, FORMAT_VERSION) if path else _shipped()

    def _to_arrays(self) -> dict[str, np.ndarray]:
        embed = self.embed
        arrays = embed.describe.to_arrays()
        arrays |= {
            "mean": embed.mean,
            "projection": embed.projection,
            "centres": embed.level.centres,
        }
        return arrays | {name: np.asarray(v) for name, v in self.calibration._asdict().items()}


def _from_arrays(arrays: Mapping[str, np.ndarray]) -> Recogniser:
    dimensions = arrays["projection"].shape[1]
    measures: dict[str, Any] = {
        name: arrays[name][()] for name in Calibration._fields if name != "bars"
    }
    if arrays["version"] == 1:  # It was calibrated without levelling, and holds no bars.
        level = Leveller.that_does_nothing(dimensions)
        strangers = (measures[name] for name in ("least_spread", "hard_mean", "hard_spread"))
        spread, hard_mean, hard_spread = map(float, strangers)
        bars = Bars.for_model(spread, hard_mean, hard_spread, TYPICAL_OWN_COSINE)
    else:
        centres = np.ascontiguousarray(arrays["centres"], np.float32)
        level, bars = (
            Leveller(centres.reshape(len(centres), dimensions)),
            Bars(*arrays["bars"].tolist()),
        )
    embed = Embedder(Describer.from_arrays(arrays), arrays["mean"], arrays["projection"], level)
    return Recogniser(embed, Calibration(**measures, bars=bars))


@cache
def _shipped() -> Recogniser:
    return read_model(SHIPPED_RECOGNISER, KIND, _from_arrays, FORMAT_VERSION)
