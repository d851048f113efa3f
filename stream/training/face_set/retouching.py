"""Makes more examples from the pictures that there are: without faces, with masks, in a scene."""

from collections.abc import Iterable

import cv2
import numpy as np

_FINE = 4
"""A mask is drawn this many times too large, which smooths its edge."""


def without_faces(grey: np.ndarray, outlines: Iterable[np.ndarray]) -> np.ndarray:
    """Fills from elsewhere in the picture. A flat fill would teach that a mask is no face."""
    hidden = np.zeros(grey.shape, np.uint8)
    for x, y, w, h in outlines:
        cv2.ellipse(hidden, ((x + w / 2, y + h / 2), (1.5 * w + 2, 1.4 * h + 2), 0), 1, -1)
    flat = np.where(hidden, np.uint8(grey.mean()), grey)
    return np.where(hidden, np.roll(flat, len(flat) // 2, axis=0), grey)


def in_a_scene(
    crop: np.ndarray, scene: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A tight crop with a margin of scenery or of one shade, and how far that has moved it."""
    height, width = crop.shape
    margin = max(height, width) // 3
    around = cv2.resize(scene, (width + 2 * margin, height + 2 * margin))
    if rng.random() < 0.3:
        around[:] = rng.choice([0, 128, 255, int(rng.integers(256))])
    inside = np.pad(np.ones(crop.shape, np.float32), margin)
    inside = cv2.GaussianBlur(inside, (0, 0), 0.1 + margin * rng.uniform(0, 0.15))
    blended = inside * np.pad(crop, margin, "edge") + (1 - inside) * around
    return blended.astype(np.uint8), np.array([margin, margin])


def with_a_mask(
    grey: np.ndarray, box: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A surgical or cloth mask over the nose and the mouth."""
    eyes, mouth = (complex(*pair.mean(axis=0)) for pair in (points[:2], points[3:]))
    side, middle = box[2], complex(*(box[:2] + box[2:] / 2))
    down = (mouth - eyes) / abs(mouth - eyes) * side
    across = -1j * down
    bridge = eyes + (complex(*points[2]) - eyes) * rng.uniform(0.25, 0.8)
    top, wide, chin = rng.uniform(-0.08, 0.04), rng.uniform(0.4, 0.48), rng.uniform(0.52, 0.64)
    half = [wide * across + top * down, 0.93 * wide * across + 0.3 * down]
    other_half = [-wide * across + top * down, -0.93 * wide * across + 0.3 * down]
    tip = (mouth + middle) / 2 + (chin - 0.12) * down
    outline = [
        *(bridge, middle + half[0], middle + half[1], tip + 0.2 * across - 0.05 * down, tip),
        *(tip - 0.2 * across - 0.05 * down, middle + other_half[1], middle + other_half[0]),
    ]
    cover = np.zeros(np.multiply(grey.shape, _FINE), np.uint8)
    cv2.fillPoly(cover, [_fine(outline)], 255)
    for corner, outwards in ((half[0], across), (other_half[0], -across)):
        strap = [middle + corner, middle + corner + 0.07 * outwards - 0.14 * down]
        cv2.polylines(cover, [_fine(strap)], False, 255, max(round(side * _FINE / 50), 1))
    share = cv2.resize(cover, grey.shape[::-1], interpolation=cv2.INTER_AREA) / 255

    y, x = np.indices(grey.shape)
    place = (x + 1j * y - middle) / across
    folds = np.sin(rng.uniform(25, 50) * (place.imag + rng.uniform(-0.4, 0.4) * place.real**2))
    light = cv2.GaussianBlur(grey.astype(float), (0, 0), side / 7) + 20
    light /= light[share > 0].mean()
    shade = rng.uniform(10, 60) if rng.random() < 0.25 else rng.uniform(110, 245)
    cloth = shade * light**0.6 * (1 - rng.uniform(0, 0.9) * abs(place - 0.15j) ** 2)
    cloth = cloth * (1 + rng.uniform(0, 0.07) * folds) + rng.normal(0, 2, grey.shape)
    return (share * cloth.clip(0, 255) + (1 - share) * grey).astype(np.uint8)


def _fine(corners: list[complex]) -> np.ndarray:
    return np.rint([(each.real * _FINE, each.imag * _FINE) for each in corners]).astype(np.int32)
