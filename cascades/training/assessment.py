"""Sets a cascade's threshold, and measures it, on examples held back from training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cascades.cascade import SMALLEST_SIZE, WEAK, Cascade, log_odds
from cascades.grouping import SCORE, overlap
from cascades.training.examples import Example
from cascades.workers import in_parallel

_ALARMS_A_PICTURE = 0.01
_LOWEST_BAR = 1.0


class Assessment(NamedTuple):
    objects: int
    found: int
    backgrounds: int
    false_alarms: int


def calibrate(cascade: Cascade, backgrounds: Sequence[np.ndarray]) -> Cascade:
    """Scans at half the usual size and in four mirrorings, for more alarms to judge by."""
    views = [view for each in backgrounds for view in _mirrorings(each)]
    alarms = np.concatenate(in_parallel(lambda view: cascade.detect(view, 20, WEAK), views))
    odds = np.sort(log_odds(alarms[:, SCORE]))[::-1] + cascade.bar
    allowed = int(_ALARMS_A_PICTURE * len(views))
    bar = odds[allowed] + 0.01 if len(odds) > allowed else _LOWEST_BAR
    return cascade._replace(bar=max(float(bar), _LOWEST_BAR))


def _mirrorings(picture: np.ndarray) -> list[np.ndarray]:
    return [picture, picture[:, ::-1], picture[::-1], picture[::-1, ::-1]]


def assess(
    cascade: Cascade, objects: Sequence[Example], backgrounds: Sequence[np.ndarray]
) -> Assessment:
    def is_found(example: Example) -> bool:
        boxes = cascade.detect(example.picture, max(0.6 * example.box[2:].min(), SMALLEST_SIZE))
        return any(overlap(box, example.box)[0] >= 0.5 for box in boxes)

    alarms = sum(len(boxes) for boxes in in_parallel(cascade.detect, backgrounds))
    return Assessment(len(objects), sum(in_parallel(is_found, objects)), len(backgrounds), alarms)
