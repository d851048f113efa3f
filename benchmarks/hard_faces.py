"""Profiles, masks and people of every origin, on the pictures that training kept back.

python -m benchmarks.hard_faces
"""

import csv
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import cv2
import numpy as np

import stream
from benchmarks.shared_data import unpacked
from cascades.grouping import overlap
from stream.media.photos import read_grey
from stream.training.face_set import held_back, sources

_SAME_FACE = 0.3
"""The sets' boxes are of other shapes than ours."""
_LEAST_MASKED = 24

Labelled = Iterator[tuple[np.ndarray, np.ndarray]]


def profiles() -> Labelled:
    """Each 50 to 110 px from brow to chin, on grey, with the box about its 30 points."""
    photos = filter(held_back.is_held_profile, sorted(unpacked("profiles").glob("*.jpg")))
    for number, photo in enumerate(photos):
        points = np.loadtxt(photo.with_suffix(".txt"), delimiter=",")
        scale = (50 + number * 7 % 60) / np.ptp(points[:, 1])
        grey = cv2.resize(read_grey(photo), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        box = np.concatenate([scale * points.min(axis=0) + 40, scale * np.ptp(points, axis=0)])
        yield np.pad(grey, 40, constant_values=128), box[None]


def masks() -> Labelled:
    with open(unpacked("masks") / "boxes.csv", newline="") as file:
        kinds = iter([row["kind"] for row in csv.DictReader(file)])
    for photo, boxes in sources.mask_labels(unpacked("masks").parent):
        is_masked = np.array([next(kinds) == "with_mask" for _ in boxes])
        if held_back.is_held_mask_scene(photo):
            yield read_grey(photo), boxes[is_masked & (boxes[:, 2] >= _LEAST_MASKED)]


def share_found(labelled: Labelled) -> tuple[float, int]:
    found = []
    for grey, boxes in labelled:
        ours = stream.detect(grey)
        found += [any(overlap(each, box)[0] >= _SAME_FACE for each in ours) for box in boxes]
    return float(np.mean(found)), len(found)


def found_by_group() -> dict[str, float]:
    """Of UTKFace's crops, shrunk to 48 px and set on grey, by the set's own labels."""
    found = defaultdict(list)
    with open(unpacked("varied") / "labels.csv", newline="") as file:
        for row in csv.DictReader(file):
            if held_back.is_held_varied(photo := unpacked("varied") / row["file"]):
                small = cv2.resize(read_grey(photo), (48, 48), interpolation=cv2.INTER_AREA)
                is_found = len(stream.detect(np.pad(small, 16, constant_values=128))) > 0
                age = "under 13" if int(row["age"]) < 13 else "13 or over"
                for group in (age, row["origin"], row["sex"]):
                    found[group].append(is_found)
    return {group: round(float(np.mean(each)), 4) for group, each in found.items()}


def strangers_named(labelled: Labelled, draws: int = 10) -> float:
    """The share of such faces that get a name, when a third of them are enrolled.

    That is the worst case, since a mask or a profile is then what they have in common.
    """
    crops, rng, named = [], np.random.default_rng(0), []
    for grey, boxes in labelled:
        for x, y, w, h in boxes[boxes[:, 2] >= 32].astype(int)[:1]:
            crops.append(
                grey[max(y - h // 2, 0) : y + h * 3 // 2, max(x - w // 2, 0) :][:, : 2 * w]
            )
    for _ in range(draws):
        order = rng.permutation(len(crops))
        with tempfile.NamedTemporaryFile() as file:
            gallery = stream.Gallery(file.name)
            for at in order[::3]:
                with suppress(stream.FacestreamError):
                    stream.enrol(crops[at], name=f"p{at}", gallery=gallery)
            for at in np.setdiff1d(order, order[::3]):
                named += [each.name != "unknown" for each in stream.identify(crops[at], gallery)]
    return float(np.mean(named))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for each in (profiles, masks):
        print("{}: {:.1%} of {} found".format(each.__name__, *share_found(each())))
    # CFP has four photos of each person in a row.
    print(f"Strangers named, in profile: {strangers_named(islice(profiles(), 0, None, 4)):.1%}")
    print(f"Strangers named, in masks: {strangers_named(masks()):.1%}")
    print("Found, by group:", found_by_group())
