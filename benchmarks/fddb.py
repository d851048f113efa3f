"""The detector's accuracy on FDDB, as it is and made harder.

python -m benchmarks.fddb
"""

import runpy
from pathlib import Path

import cv2
import numpy as np

import stream
from benchmarks.shared_data import SHARED, unpacked
from cascades.cascade import WEAK
from cascades.grouping import overlap
from stream.media.photos import read_grey
from stream.training.face_set.held_back import is_held_scene
from stream.training.face_set.sources import plain_backgrounds

SMALLEST_FACE = 20


def _scorer() -> dict:
    return runpy.run_path(str(SHARED / "tools/score_fddb.py"))["score"].__globals__


def _truth() -> dict:
    return _scorer()["read_truth"](sorted(unpacked("fddb").glob("*ellipseList.txt")))


def our_detections(min_size: int = SMALLEST_FACE) -> dict:
    files, settings = unpacked("fddb").rglob("*.jpg"), stream.Settings(min_size)
    return {str(file): stream.detect(file, settings, WEAK).tolist() for file in files}


def recalls(detections: dict, false_positives=(100, 250)) -> list[float]:
    """In percent, by the shared scorer."""
    scorer = _scorer()
    scorer["FALSE_POSITIVES"] = false_positives
    found = {
        "/".join(Path(file).with_suffix("").parts[-5:]): sorted(
            ((x + w / 2, y + h / 2, w, h, score) for x, y, w, h, score in rows), key=lambda r: -r[4]
        )
        for file, rows in detections.items()
        if rows
    }
    return list(scorer["score"](_truth(), found).values())


def _changes(grey: np.ndarray, x: float, y: float, side: float):
    """Each change's name, picture, and the face's new centre and size."""
    height, width = grey.shape
    yield "unchanged", grey, (x, y, side)
    sign = 1 if int(x) % 2 else -1
    turn = cv2.getRotationMatrix2D((x, y), 20 * sign, 1)
    yield "tilted 20°", cv2.warpAffine(grey, turn, (width, height)), (x, y, side)
    lean = np.sqrt(0.5)
    swing = np.array([(lean, 0, 0), (0, 1, 0), (sign * lean / (5 * side), 0, 1)])
    there, back = (np.array([(1, 0, s * x), (0, 1, s * y), (0, 0, 1)]) for s in (-1, 1))
    swung = cv2.warpPerspective(grey, back @ swing @ there, (width, height))
    yield "the photo turned 45°", swung, (x, y, 0.9 * side)
    noise = np.random.default_rng(0).normal(0, 2, grey.shape)
    yield "a fifth of the light, noisy", (grey / 5 + noise).clip(0).astype(np.uint8), (x, y, side)
    yield "blurred by 1/25 of the face", cv2.GaussianBlur(grey, (0, 0), side / 25), (x, y, side)
    yield "a quarter out of frame", grey[:, : int(x + side / 4)], (x, y, side)
    yield "half out of frame", grey[:, : max(int(x), 1)], (x, y, side)
    close = cv2.getRectSubPix(grey, (int(side), int(side)), (x, y))
    yield "filling the frame", cv2.resize(close, (480, 480)), (240, 240, 480)


def _is_found(grey: np.ndarray, box: np.ndarray, min_size: int = 40) -> bool:
    return any(
        overlap(each, box)[0] >= 0.4 for each in stream.detect(grey, stream.Settings(min_size))
    )


def robustness() -> dict[str, float]:
    """Recall at default settings, of each photo's largest face if that is 60 px or more."""
    found: dict[str, list[bool]] = {}
    for name, faces in _truth().items():
        tall, wide, _, x, y = faces[faces[:, 1].argmax()]
        if wide >= 30:
            grey = read_grey(unpacked("fddb") / f"{name}.jpg")
            for change, picture, (cx, cy, side) in _changes(grey, x, y + tall / 6, 2 * wide):
                box = np.array([cx - side / 2, cy - side / 2, side, side], float)
                found.setdefault(change, []).append(_is_found(picture, box))
    return {change: float(np.mean(each)) for change, each in found.items()}


def false_faces() -> tuple[int, int]:
    """And the number of backgrounds, which the trainer neither learned from nor calibrated on."""
    photos = plain_backgrounds(unpacked("backgrounds").parent)
    backgrounds = [read_grey(each) for at, each in enumerate(photos) if is_held_scene(at)]
    return sum(len(stream.detect(each)) for each in backgrounds), len(backgrounds)


if __name__ == "__main__":
    for size in (SMALLEST_FACE, 40):
        print(
            f"Recall at 100 and 250 false positives, smallest face {size}:",
            recalls(our_detections(size)),
        )
    for change, recall in robustness().items():
        print(f"{change:30}{recall:.1%}")
    print("False faces: {} in {} pictures".format(*false_faces()))
